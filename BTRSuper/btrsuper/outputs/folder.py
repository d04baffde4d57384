"""The output folder: its file names, its texts, and what it must never overwrite."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.files import finish_moving, staged
from btrsuper.findings.editing import override
from btrsuper.language.drafting import findings_document
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.page import report_html
from btrsuper.outputs.tables import as_csv, feature_rows, vasari_rows
from btrsuper.schema.result import Result

RESULT, KEY_SLICES, REGISTRATION = "result.json", "key_slices.json", "registration.npz"
SEGMENTATION, ANATOMY_LABELS = "segmentation.nii.gz", "anatomy_labels.csv"
ANATOMY, MIDLINE, MIDLINE_SHIFT = "anatomy.nii.gz", "midline.nii.gz", "midline_shift.nii.gz"
FINDINGS, VASARI, FEATURES, REPORT = "findings.txt", "vasari.csv", "features.csv", "report.html"
DICOM_SEGMENTATION, DICOM_REPORT = "segmentation.dcm", "measurements.dcm"
NEED_REGISTRATION = (ANATOMY, ANATOMY_LABELS, MIDLINE, MIDLINE_SHIFT)
OUTPUTS = (RESULT, KEY_SLICES, REGISTRATION, SEGMENTATION, FINDINGS, VASARI, FEATURES, REPORT, *NEED_REGISTRATION)
TEXT_EDITED = "<p><i>Text edited by the reader.</i></p>"  # in a report whose Findings were typed in Slicer


def write_documents(result: Result, key_slices: KeySlices, scratch: Path) -> None:
    """Everything that follows from the result alone."""
    texts = {
        RESULT: result.as_json(),
        KEY_SLICES: key_slices.model_dump_json(),
        FINDINGS: findings_document(result),
        VASARI: as_csv(vasari_rows(result), result),
        FEATURES: as_csv(feature_rows(result), result),
        REPORT: report_html(result, key_slices),
    }
    for name, text in texts.items():
        (scratch / name).write_text(text, encoding="utf-8")


def redraft(folder: str | PathLike[str], changes: Mapping[str, Any]) -> Result:
    """Apply a reader's overrides to the result in an output folder, and write its texts and tables again."""
    folder = Path(folder).parent if Path(folder).is_file() else Path(folder)
    finish_moving(folder)
    _refuse_typed_text(folder)
    result, key_slices = override(Result.load(folder / RESULT), changes), KeySlices.load(folder / KEY_SLICES)
    with staged(folder) as scratch:
        write_documents(result, key_slices, scratch)
    return result


def check_destination(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Only an earlier automatic result may be replaced: never an input, someone else's file or a reader's edits."""
    _refuse_file(out)
    finish_moving(out)
    present = [out / name for name in OUTPUTS if (out / name).exists()]
    for given in inputs:
        if any(given.samefile(path) for path in present):
            raise InputError(f"{given} is an input and the output would overwrite it; choose another output folder.")
    if present:
        try:
            earlier = Result.load(out / RESULT)
        except InputError as error:
            raise InputError(f"{present[0]} is not part of a BTRSuper result; choose another output folder.") from error
        if earlier.overrides:
            raise InputError(f"{out} holds a result with a reader's edits; choose another output folder.")
        _refuse_typed_text(out)


def check_dicom_destination(folder: Path) -> None:
    """An earlier export may have gone to the archive under its own identifiers, so it is never replaced."""
    _refuse_file(folder)
    if present := [name for name in (DICOM_SEGMENTATION, DICOM_REPORT) if (folder / name).exists()]:
        raise InputError(f"{folder / present[0]} exists already; choose another output folder.")


def _refuse_file(out: Path) -> None:
    if blocking := next((path for path in (out, *out.parents) if path.exists() and not path.is_dir()), None):
        raise InputError(f"{blocking} is a file; choose a folder for the output.")


def _refuse_typed_text(folder: Path) -> None:
    """Typed text is in no result.json, so writing the texts again would lose it."""
    if (folder / REPORT).is_file() and TEXT_EDITED.encode() in (folder / REPORT).read_bytes():
        raise InputError(
            f"{folder} holds Findings that a reader has edited; change them in Slicer, or choose another folder."
        )
