"""Everything that was found in a study: the only source of every table, sentence and ruler.

Points are world RAS millimetres. None means not assessed.
"""

from os import PathLike
from typing import Any, Literal, Self, cast

from pydantic import Field, PrivateAttr, model_validator

from btrsuper.errors import Code, InputError
from btrsuper.schema.finding import Assessed, Feature, Fine, Mm, Point, Row
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.lesion import Lesion, Volumes
from btrsuper.schema.migrations import Content
from btrsuper.schema.origin import Origin
from btrsuper.schema.quality import Aspect, Quality, SelfCheck
from btrsuper.schema.report import Wording
from btrsuper.schema.stored import Record, Stored
from btrsuper.schema.terms import T2_WEIGHTED, Detail, Direction, Horn, Scan, Sequence, Side, Status
from btrsuper.schema.vasari import VASARI_KEYS

Library = Literal["nibabel", "SimpleITK"]

NOTICE = "automatic draft, for research use"
LEAST_SHIFT_MM = 1.0  # below it a shift has no direction
ALARM_SHIFT_MM = 5.0
WHOLE_BRAIN = 0.95  # a scan that covers less of it is partial


class Patient(Record):
    """Passed through from DICOM or as given; nothing is inferred from it."""

    name: str | None = None
    study_date: str | None = None
    age: float | None = Field(default=None, ge=0, le=130)
    sex: str | None = None
    idh: str | None = None
    mgmt: str | None = None


class PassedOver(Record):
    """An image or a structure that was there and was not used."""

    name: str
    reason: str


class Provenance(Record):
    version: str
    study: str
    series: dict[Scan, str]
    passed_over: list[PassedOver] = []
    by_image: dict[Scan, Scan | None] = {}  # the scans that their voxels named, and what each had passed for
    contrast_seen: bool = True  # False if the T1c shows no sign of it
    segmentation: Literal["model", "mask"]
    segmentation_file: str
    segmentation_edited: bool = False
    weights_digest: str | None = None  # SHA-256 of the weights, if the model made the segmentation
    self_check: SelfCheck | None = None  # the model's, of its outline before any edit
    mask_digest: str | None = None  # of a given mask's labels
    scan_digests: dict[Scan, str] = {}  # of their voxels, by which a study is known again
    study_uid: str | None = None
    slice_mm: dict[Scan, Mm] = {}
    synthetic: bool = False
    detail: Detail = Detail.FULL
    cavity: bool = False  # whether the segmentation would outline a resection cavity
    reference: Scan = Sequence.T1  # the scan on whose grid the volumes lie
    reference_uid: str | None = None  # its DICOM series
    partial: dict[Scan, Fine] = {}  # the share of the brain in each scan that does not cover it
    moved_mm: dict[Scan, Mm] = {}  # how far co-registration moved each scan's brain, on average

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme(self.detail, self.cavity)

    @property
    def why_limited(self) -> str | None:
        """Why the segmentation has less than full detail."""
        if self.detail is Detail.FULL:
            return None
        if self.detail is Detail.NONE:
            return "no lesion was looked for" if self.reference in list(Sequence) else "no lesion was looked for on CT"
        if self.segmentation == "mask":
            return "the mask is a single outline" if self.detail is Detail.WHOLE else "the mask holds only the core"
        if not self.contrast_seen:
            return "no clear sign of contrast on the T1c"
        needed = (Sequence.T1C,) if self.detail is Detail.WHOLE else T2_WEIGHTED
        names = " or ".join(name.title_case for name in needed)
        return f"no {names} that covers the lesion" if self.series.keys() & set(needed) else f"no {names}"


class RegistrationCheck(Assessed):
    scan: Scan | None = None  # that the atlas was matched to; the reference, in an earlier release
    correlation: Fine
    min_jacobian: Fine
    head_to_world: tuple[Row, Row, Row, Row]


class SliceShift(Record):
    """The largest shift in one of the head's axial slices; positive is towards the patient's right."""

    height_mm: Mm
    shift_mm: Mm


class Displacement(Record):
    """The ruler runs from the ideal midline to the patient's."""

    shift_mm: Mm
    direction: Direction
    level: str
    ruler: tuple[Point, Point]


class Midline(Assessed):
    """The headline shift, at the septum pellucidum and third ventricle, and beside it the 3D measures."""

    shift_mm: Mm | None = None
    direction: Direction | None = None
    level: str | None = None
    ruler: tuple[Point, Point] | None = None
    maximum: Displacement | None = None
    fourth_ventricle: Displacement | None = None
    mean_mm: Mm | None = None
    median_mm: Mm | None = None
    p95_mm: Mm | None = None
    profile: list[SliceShift] = []


class HornState(Record):
    side: Side
    horn: Horn
    volume_ml: Fine
    effaced: bool | None
    borderline: bool = False  # so that `effaced` is an estimate
    dilated: bool
    point: Point


class Ventricles(Assessed):
    left_ml: Fine | None = None
    right_ml: Fine | None = None
    third_ml: Fine | None = None
    fourth_ml: Fine | None = None
    percent_of_brain: Fine | None = None
    asymmetry_index: Fine | None = None
    asymmetric: bool | None = None
    enlarged: bool | None = None
    fourth_effaced: bool | None = None
    fourth_borderline: bool = False
    horns: list[HornState] = []


def _with_lesion_ids(content: Content) -> Content:
    """Format 1 knew a lesion by its place in the list, and had the VASARI values of the first one only."""
    if content.get("automatic"):
        content = content | {"automatic": _with_lesion_ids(content["automatic"]) | {"format": 2}}
    if not content["lesions"]:
        return content
    lesions = [lesion | {"id": number} for number, lesion in enumerate(content["lesions"], start=1)]
    of_them_all = ("F5", "F6", "F7", "F14", "F15", "F22", "F23") if len(lesions) > 1 else ()
    lesions[0]["findings"] = {key: row for key, row in content["vasari"].items() if key not in ("F9", *of_them_all)}
    return content | {"lesions": lesions, "highest_lesion_id": len(lesions)}


class Result(Stored):
    """The report on one study: its values with the reader's edits resolved, and any text in place of the draft.

    After overrides, `automatic` holds the values as they were measured. The methods that give text, images and tables
    hand their job to the layers above, which are imported only then.
    """

    NAME = "result.json"
    UNREADABLE = "is missing or is not a BTRSuper result; run `btrsuper analyze` again"
    MIGRATIONS = (_with_lesion_ids,)

    format: int = 2
    notice: str = NOTICE
    patient: Patient
    provenance: Provenance
    quality: Quality | None = None  # None if an earlier release made the result
    registration: RegistrationCheck
    volumes_ml: Volumes
    lesions: list[Lesion] | None  # None if none was looked for
    highest_lesion_id: int = 0  # of all that this study has had
    looks_extra_axial: bool | None
    midline: Midline
    ventricles: Ventricles
    vasari: dict[str, Feature]  # of the leading lesion; proportions, focality and crossing cover them all
    findings: dict[str, Feature] = {}  # those of the whole study that have no other place here
    overrides: dict[str, Any] = {}
    set_aside: dict[str, Any] = {}  # edits that no longer apply, as when their lesion has been erased
    wording: Wording | None = None
    automatic: "Result | None" = None

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @model_validator(mode="after")
    def _has_every_row(self) -> Self:
        if self.vasari.keys() != set(VASARI_KEYS):
            raise ValueError("the VASARI table has F1 to F30")
        return self

    @classmethod
    def from_json(cls, text: str | bytes, source: object) -> Self:
        """Edits are resolved afresh, so that one stored by an earlier release has today's consequences."""
        result = super().from_json(text, source)
        if not result.overrides:
            return result
        from btrsuper.workflow.corrections import brought_up_to_date

        try:
            return cast(Self, brought_up_to_date(result))
        except InputError as error:
            raise cls.unreadable(source) from error

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From an output folder or its result.json, which then also gives the images."""
        return super().load(path).from_origin(Origin(folder=cls._file(path).absolute().parent))

    def from_origin(self, origin: Origin) -> Self:
        copy = self.model_copy()
        copy._origin = origin
        return copy

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def dominant(self) -> Lesion:
        """The leading lesion, of which there must be one."""
        assert self.lesions
        return self.lesions[0]

    def doubt_about(self, aspect: Aspect | None) -> str | None:
        """Why the values that rest on it are only estimates, or None if they are not."""
        if aspect is None or self.quality is None or not self.quality.waiting or aspect not in self.quality.about:
            return None
        statuses = {Aspect.SHIFT: self.midline.status, Aspect.VENTRICLES: self.ventricles.status}
        return None if statuses.get(aspect) is Status.EDITED else aspect.in_doubt

    def lesion(self, id: int) -> Lesion:
        for lesion in self.lesions or []:
            if lesion.id == id:
                return lesion
        ids = ", ".join(str(lesion.id) for lesion in self.lesions or [])
        remedy = f"choose from {ids}" if ids else "correct the segmentation first"
        raise InputError(f"There is no lesion {id}", remedy, Code.BAD_EDIT)

    @property
    def text(self) -> str:
        """The Findings: the reader's or a language model's words if there are any, and otherwise the draft."""
        from btrsuper.language.wording import findings_text

        return findings_text(self)

    def masks(self, library: Library = "nibabel") -> dict[str, Any]:
        """Images on the reference's grid: `segmentation`, `lesions` by id, and each region that is told apart."""
        from btrsuper.workflow.images import masks

        return masks(self, library)

    def scans(self, library: Library = "nibabel") -> dict[str, Any]:
        """The prepared scans on the same grid: in register, without skull or shading."""
        from btrsuper.workflow.images import scans

        return scans(self, library)

    def probabilities(self, library: Library = "nibabel") -> dict[str, Any]:
        """The model's probability of each region that is told apart, on the same grid."""
        from btrsuper.workflow.images import probabilities

        return probabilities(self, library)

    def tables(self) -> dict[str, Any]:
        """pandas DataFrames: `lesions`, `study`, `vasari`, `features`, `ventricles` and `shift_profile`."""
        from btrsuper.outputs.notebook import frames

        return frames(self)

    def figure(self) -> Any:
        """The key slices as a matplotlib Figure."""
        from btrsuper.outputs.notebook import figure

        return figure(self)

    def _repr_html_(self) -> str:
        from btrsuper.outputs.notebook import as_html

        return as_html(self)


def direction_of(rightward_mm: float) -> Direction:
    if round(abs(rightward_mm), 1) < LEAST_SHIFT_MM:
        return Direction.NONE
    return Direction.RIGHTWARD if rightward_mm > 0 else Direction.LEFTWARD
