"""What Slicer and the worker say to each other, one JSON record to a line. Neither side needs torch to read them.

The worker says `Started` once. It answers each request with any number of `Progress`, and then with `Refused`,
`Failed`, `Done` or what the job names. Volumes travel as files in the request's folder; see `exchange`.
"""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter

from btrsuper.errors import Code, InputError
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import Draft
from btrsuper.schema.finding import Row
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.quality import SelfCheck
from btrsuper.schema.result import PassedOver, Patient, Result
from btrsuper.schema.stored import Record
from btrsuper.schema.terms import Detail, Scan, Tissue

PROTOCOL = 2
FOLDER_PREFIX = "btrsuper-job-"


class Image(Record):
    """`name` is its node's, by which messages call it."""

    name: str
    file: Path
    study_uid: str | None = None
    slice_mm: float | None = None  # as DICOM states it


class Segment(Record):
    file: Path
    number: int


class Mask(Record):
    """A `file` of labels, or else `segments`. Without `meanings` the numbers are read as the command line reads them.

    `origin` is the file that it was loaded from, near which a dataset.json may lie. Only the engine's own
    segmentation has a `scheme`, which is what it told apart before the reader edited it.
    """

    name: str
    origin: Path | None = None
    file: Path | None = None
    segments: tuple[Segment, ...] = ()
    meanings: dict[int, Tissue | Detail] = {}
    scheme: LabelScheme | None = None


class Options(Record):
    """Empty `weights` are the bundled ones."""

    device: str = "auto"
    weights: str = ""
    mirror: bool = False


class MadeBy(Record):
    """The fields of a result's provenance that name the weights or the mask. They outlast the reader's edits."""

    segmentation_file: str
    weights_digest: str | None = None
    self_check: SelfCheck | None = None
    mask_digest: str | None = None
    contrast_seen: bool = True


class Stated(Record):
    """The fields of a result's provenance that only Slicer knows, since the worker never sees the original files."""

    study: str
    series: dict[Scan, str]
    passed_over: list[PassedOver] = []
    segmentation: Literal["model", "mask"]
    segmentation_edited: bool = False
    synthetic: bool = False
    made_by: MadeBy | None = None  # once the study has been segmented


class SentStudy(Record):
    """Every job carries its whole study. Without a `mask` the model segments it.

    `registration` is an earlier one of these images where they now lie.
    """

    images: dict[Scan, Image]
    mask: Mask | None = None
    patient: Patient = Patient()
    stated: Stated | None = None
    options: Options = Options()
    registration: Path | None = None


class Earlier(Record):
    """The last result, and the map of its lesions over the images where they now lie if the scene has one."""

    result: Result
    lesion_map: Path | None


class Job(Record):
    folder: Path


class Segmenting(Job):
    """Answered by `Segmented`."""

    job: Literal["segment"] = "segment"
    study: SentStudy


class Measuring(Job):
    """Answered by `Measured`, whose lesions have the ids of the `earlier` ones."""

    job: Literal["measure"] = "measure"
    study: SentStudy
    earlier: Earlier | None = None


class Exporting(Job):
    """Leaves the command line's output folder."""

    job: Literal["export"] = "export"
    study: SentStudy
    report: Earlier


class ExportingDicom(Job):
    """`series` is the reference's files, and `regularised` whether Slicer has put it on voxels of its own choice."""

    job: Literal["export-dicom"] = "export-dicom"
    study: SentStudy
    report: Earlier
    series: tuple[Path, ...]
    regularised: bool


class Rewording(Job):
    """Answered by `Worded`. `kind` names the prompt."""

    job: Literal["reword"] = "reword"
    result: Result
    server: Server
    examples: Path | None
    kind: str


class Simulating(Job):
    """Leaves the sequences of the demonstration."""

    job: Literal["simulate"] = "simulate"


class Started(Record):
    event: Literal["started"] = "started"
    protocol: int = PROTOCOL
    pid: int


class Progress(Record):
    event: Literal["progress"] = "progress"
    step: str


class Refused(Record):
    """An InputError."""

    event: Literal["refused"] = "refused"
    cause: str
    remedy: str
    code: Code
    subject: str

    @classmethod
    def of(cls, error: InputError) -> Self:
        return cls(cause=error.cause, remedy=error.remedy, code=error.code, subject=error.subject)

    @property
    def error(self) -> InputError:
        return InputError(self.cause, self.remedy, self.code, self.subject)


class Failed(Record):
    """Through no fault of the input. The message is fit to show."""

    event: Literal["failed"] = "failed"
    message: str


class Done(Record):
    event: Literal["done"] = "done"


class Motion(Record):
    """How far a sequence lies off the reference, and the matrix that brings it there."""

    mm: float
    matrix: tuple[Row, Row, Row, Row]


class Found(Record):
    """The segmentation that a job has left. `motions` has each sequence that lies visibly off the reference."""

    made_by: MadeBy
    scheme: LabelScheme
    motions: dict[Scan, Motion]


class Segmented(Found):
    event: Literal["segmented"] = "segmented"


class Measured(Found):
    """The job has also left the registration, the map of the lesions and any midlines. `result` has no edits."""

    event: Literal["measured"] = "measured"
    result: Result


class Worded(Record):
    event: Literal["worded"] = "worded"
    draft: Draft


Request = Segmenting | Measuring | Exporting | ExportingDicom | Rewording | Simulating
Answer = Done | Segmented | Measured | Worded | Refused | Failed
Reply = Started | Progress | Answer

REQUESTS: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="job")])
REPLIES: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="event")])
