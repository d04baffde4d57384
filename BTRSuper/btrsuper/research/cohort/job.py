"""What a worker does with one case: see whether its folder is up to date, and otherwise analyse into it."""

import platform
import threading
import traceback
from dataclasses import replace
from functools import cache
from importlib import import_module

from btrsuper import __version__
from btrsuper.errors import Code, InputError
from btrsuper.files import locked, staged
from btrsuper.outputs.folder import KEY_SLICES, SEGMENTATION, Folder, read_folder
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.research.cohort import fingerprints
from btrsuper.research.cohort.cases import MARKER, Case, Settings
from btrsuper.research.cohort.inputs import CaseInputs, gather
from btrsuper.research.cohort.outcome import Outcome, State
from btrsuper.research.cohort.record import CASE, CLINICAL_REPORT, THUMBNAIL, CaseRecord
from btrsuper.research.cohort.thumbnails import thumbnail
from btrsuper.schema.terms import Step
from btrsuper.workflow.redraft import redraft
from btrsuper.workflow.reword import reword
from btrsuper.workflow.updating import analyze_into

FINDING, CHECKING, WORDING = "Finding the images", "Checking the earlier result", "Wording the Findings"
LIBRARIES = {"PyTorch": "torch", "NumPy": "numpy", "SciPy": "scipy", "SimpleITK": "SimpleITK"}
_ONE_AT_A_TIME = threading.Lock()  # the threads of a worker would share one model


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
        return Outcome.failure(case.name, job.step, error)
    except OSError as error:
        message = f"{error.filename or job.path}: {error.strerror or error}; check permissions and free space."
        return Outcome(case.name, State.FAILED, job.step, message)
    except Exception as error:  # whatever one study provokes, the rest go on
        message = f"BTRSuper met an unexpected {type(error).__name__}; please report it with the case's failure.txt."
        return Outcome(case.name, State.FAILED, job.step, message, traceback.format_exc())


class _Job:
    def __init__(self, case: Case, settings: Settings) -> None:
        self.case, self.settings, self.path = case, settings, settings.out / case.name
        self.step = FINDING

    def run(self) -> Outcome:
        inputs = gather(self.case, self.settings)
        self.step = CHECKING
        earlier, folder = self._earlier(), self._folder()
        if earlier and earlier.fingerprint == inputs.record.fingerprint and _is_current(folder):
            moved = inputs.record.model_dump(include={"case", "files", "mask"})
            state, record = State.UP_TO_DATE, earlier.model_copy(update=moved)
        else:
            state, record = State.ANALYSED, self._analyse(inputs, earlier, folder)
        with locked(self.path):
            self._keep(THUMBNAIL, thumbnail(KeySlices.load(self.path / KEY_SLICES)))
            self._keep(CLINICAL_REPORT, inputs.clinical_report.encode(errors="replace"))
            self._keep(CASE, record.as_json().encode())
        return Outcome(self.case.name, state, message=self._word(record))

    def _earlier(self) -> CaseRecord | None:
        try:
            return CaseRecord.load(self.path / CASE)
        except InputError as error:
            if error.code is not Code.DAMAGED:
                raise
            return None

    def _folder(self) -> Folder | None:
        if not self.path.is_dir():
            return read_folder(self.path)
        with locked(self.path):
            return read_folder(self.path)

    def _analyse(self, inputs: CaseInputs, earlier: CaseRecord | None, folder: Folder | None) -> CaseRecord:
        _check_setup(self.settings, needs_model=inputs.record.mask is None)

        def progress(step: Step) -> None:
            if step is Step.WRITE and earlier and earlier.fingerprint:  # it would vouch for another result
                (self.path / CASE).unlink(missing_ok=True)
            self.step = step.value

        if folder and earlier:
            folder = _knowing_of_corrections(folder, earlier)
        examination = inputs.images.examination(inputs.about, self.settings.device, progress, self.path)
        analyze_into(self.path, folder, inputs.images, examination)
        return inputs.record.model_copy(update={"libraries": _libraries()})

    def _keep(self, name: str, content: bytes) -> None:
        """A file is written only if it would change, and an empty one is not kept."""
        path = self.path / name
        if not content:
            path.unlink(missing_ok=True)
        elif not path.is_file() or path.read_bytes() != content:
            with staged(self.path) as scratch:
                (scratch / name).write_bytes(content)

    def _word(self, record: CaseRecord) -> str:
        """Bring the draft into line with the LLM settings. One that fell back is tried again in the next run."""
        settings, server = self.settings, self.settings.server
        if not server and not record.wording:
            return ""
        self.step = WORDING
        folder = self._folder()
        author = folder.result.wording.author if folder and folder.result and folder.result.wording else None
        wanted = fingerprints.of_values(server.model, settings.prompt, settings.examples) if server else ""
        if author == "reader" or (author == "llm" and wanted == record.wording):
            return ""
        notice = ""
        if not server:
            redraft(self.path)
        elif (draft := reword(self.path, server, settings.examples, settings.prompt)).source != "llm":
            wanted, notice = "", draft.notice
        with locked(self.path):
            record.model_copy(update={"wording": wanted}).save(self.path)
        return notice


def _is_current(folder: Folder | None) -> bool:
    """Whether it is whole, and its result is of the mask that lies in it."""
    return bool(folder and folder.manifest and not folder.damaged and not folder.mask_corrected)


def _knowing_of_corrections(folder: Folder, record: CaseRecord) -> Folder:
    """A result of format 1 has no digest of its mask, so a slight correction shows only against the record's."""
    result = folder.result
    if not result or result.provenance.scan_digests:
        return folder
    if record.segmentation_digest in (None, folder.digests.get(SEGMENTATION)):
        return folder
    provenance = result.provenance.model_copy(update={"segmentation_edited": True})
    return replace(folder, result=result.model_copy(update={"provenance": provenance}))


@cache
def _libraries() -> dict[str, str]:
    versions = {name: str(import_module(module).__version__) for name, module in LIBRARIES.items()}
    return {"Python": platform.python_version(), **versions}


def _check_setup(settings: Settings, needs_model: bool) -> None:
    from btrsuper.devices import choose_device
    from btrsuper.segmentation.models import load_segmenter

    try:
        choose_device(settings.device)
        if needs_model:
            load_segmenter(settings.weights, settings.mirror)  # and kept, for this worker's other cases too
    except InputError as error:
        raise SetupError(*error.args) from error
