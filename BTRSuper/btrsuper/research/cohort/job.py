"""What a worker does with one case: see whether its folder is up to date, and otherwise call `analyze`."""

import threading
import traceback
from dataclasses import dataclass
from enum import StrEnum

from btrsuper import __version__
from btrsuper.errors import Code, InputError
from btrsuper.files import finish_moving, staged
from btrsuper.outputs import folder as documents
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.research.cohort import fingerprints
from btrsuper.research.cohort.cases import MARKER, Case, Settings
from btrsuper.research.cohort.inputs import Inputs, gather
from btrsuper.research.cohort.record import CASE, CLINICAL_REPORT, THUMBNAIL, CaseRecord
from btrsuper.research.cohort.thumbnails import thumbnail
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Step
from btrsuper.workflow.analyze import analyze
from btrsuper.workflow.reword import reword

FINDING, CHECKING = "Finding the images", "Checking the earlier result"
REMEDIES = {  # in place of `analyze`'s options
    Code.SEVERAL_CANDIDATES: "choose one in a list's column `{subject}`",
    Code.NO_SCANS: "name the images in a list's columns `t1`, `t1c`, `t2`, `flair` or `ct`",
}
_ONE_AT_A_TIME = threading.Lock()  # the threads of a worker would share one model


class State(StrEnum):
    ANALYSED = "analysed"
    UP_TO_DATE = "up to date"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    """`message` can name a patient or a path; `step`, at which the case failed, never does."""

    case: str
    state: State
    step: str = ""
    message: str = ""
    trace: str = ""


class SetupError(InputError):
    """Every case would meet it, so it ends the run."""


def run_case(case: Case, settings: Settings) -> Outcome:
    if __version__ != settings.version:
        raise SetupError(f"A worker has BTRSuper {__version__}; install {settings.version} on every machine.")
    if not (settings.out / MARKER).is_file():
        raise SetupError(f"A worker cannot see {settings.out}; choose an output folder on a shared file system.")
    job = _Job(case, settings)
    try:
        with _ONE_AT_A_TIME:
            return job.run()
    except SetupError:
        raise
    except InputError as error:
        return Outcome(case.name, State.FAILED, job.step, str(error.with_remedies(REMEDIES)))
    except OSError as error:
        message = f"{error.filename or job.folder}: {error.strerror or error}; check permissions and free space."
        return Outcome(case.name, State.FAILED, job.step, message)
    except Exception as error:  # whatever one study provokes, the rest go on
        message = f"BTRSuper met an unexpected {type(error).__name__}; please report it with the case's failure.txt."
        return Outcome(case.name, State.FAILED, job.step, message, traceback.format_exc())


class _Job:
    def __init__(self, case: Case, settings: Settings) -> None:
        self.case, self.settings, self.folder = case, settings, settings.out / case.name
        self.step = FINDING

    def run(self) -> Outcome:
        inputs = gather(self.case, self.settings)
        self.step = CHECKING
        finish_moving(self.folder)
        earlier = self._earlier()
        if earlier and earlier.fingerprint == inputs.record.fingerprint and self._is_whole(earlier):
            moved = inputs.record.model_dump(include={"case", "files", "mask"})
            state, record = State.UP_TO_DATE, earlier.model_copy(update=moved)
        else:
            state, record = State.ANALYSED, self._analyse(inputs, earlier)
        self._keep_report(inputs.clinical_report)
        if record != earlier or state is State.ANALYSED:
            record.save(self.folder)
        return Outcome(self.case.name, state, message=self._word(record))

    def _earlier(self) -> CaseRecord | None:
        try:
            return CaseRecord.load(self.folder)
        except InputError as error:
            if error.code is not Code.DAMAGED:
                raise
            return None

    def _is_whole(self, record: CaseRecord) -> bool:
        return self._has_result() and all((self.folder / name).is_file() for name in (*record.written, THUMBNAIL))

    def _has_result(self) -> bool:
        try:
            Result.load(self.folder / documents.RESULT)
        except InputError:
            return False
        return True

    def _is_edited(self, record: CaseRecord | None) -> bool:
        """Whether by `redraft`, in Slicer, or with any other program."""
        now = self._digests()
        if record and any(now.get(name, digest) != digest for name, digest in record.written.items()):
            return True
        return self._has_result() and bool(Result.load(self.folder).overrides)

    def _digests(self) -> dict[str, str]:
        paths = (self.folder / name for name in documents.OUTPUTS if name != documents.RESULT)
        return {path.name: fingerprints.of_file(path) for path in paths if path.is_file()}

    def _refuse_edits(self, earlier: CaseRecord | None) -> None:
        if self._is_edited(earlier):
            self.step = "Keeping a reader's edits"
            raise InputError(
                f"{self.folder} is out of date but holds a reader's edits; move it away to analyse the case again."
            )

    def _analyse(self, inputs: Inputs, earlier: CaseRecord | None) -> CaseRecord:
        case, settings, record = self.case, self.settings, inputs.record
        self._refuse_edits(earlier)
        if earlier and not self._has_result():  # `analyze` would not know these for its own
            for name in (*earlier.written, documents.RESULT):
                (self.folder / name).unlink(missing_ok=True)
        _check_setup(settings, needs_model=record.mask is None)

        def progress(step: Step) -> None:
            if step is Step.WRITE:
                self._refuse_edits(earlier)  # someone may have been at work meanwhile
                (self.folder / CASE).unlink(missing_ok=True)
            self.step = step.value

        analyze(
            case.study,
            self.folder,
            **{scan.value: path for scan, path in case.scans.items()},
            mask=record.mask,
            labels=record.labels,
            weights=None if record.mask else settings.weights,
            mirror=settings.mirror,
            device=settings.device,
            patient=inputs.about,
            progress=progress,
        )
        with staged(self.folder) as scratch:
            (scratch / THUMBNAIL).write_bytes(thumbnail(KeySlices.load(self.folder / documents.KEY_SLICES)))
        return record.model_copy(update={"written": self._digests()})

    def _keep_report(self, text: str) -> None:
        path, content = self.folder / CLINICAL_REPORT, text.encode(errors="replace")
        if not text:
            path.unlink(missing_ok=True)
        elif not path.is_file() or path.read_bytes() != content:
            with staged(self.folder) as scratch:
                (scratch / path.name).write_bytes(content)

    def _word(self, record: CaseRecord) -> str:
        """Bring the draft into line with the LLM settings. One that fell back is tried again in the next run."""
        settings, server = self.settings, self.settings.server
        wording = fingerprints.of_values(server.model, settings.prompt, settings.examples) if server else ""
        if wording == record.wording or self._is_edited(record):
            return ""
        self.step = "Wording the Findings"
        worded, notice = {"wording": "", "llm_model": "", "llm_findings": ""}, ""
        # Until the record is saved again, a run that is killed must not leave texts that pass for a reader's.
        volumes = {name: digest for name, digest in record.written.items() if name.endswith(".nii.gz")}
        record.model_copy(update={"written": volumes, "wording": "interrupted"}).save(self.folder)
        if not server:
            documents.redraft(self.folder, {})
        elif (draft := reword(self.folder, server, settings.examples, settings.prompt)).source == "llm":
            worded = {"wording": wording, "llm_model": server.model, "llm_findings": draft.text}
        else:
            notice = draft.notice
        record.model_copy(update={**worded, "written": self._digests()}).save(self.folder)
        return notice


def _check_setup(settings: Settings, needs_model: bool) -> None:
    from btrsuper.devices import choose_device
    from btrsuper.segmentation.models import load_segmenter

    try:
        choose_device(settings.device)
        if needs_model:
            load_segmenter(settings.weights, settings.mirror)  # and kept, for this worker's other cases too
    except InputError as error:
        raise SetupError(str(error)) from error
