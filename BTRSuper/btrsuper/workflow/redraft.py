"""Taking in what a reader has done to an output folder, and writing its texts and tables again."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from btrsuper.errors import Code, InputError
from btrsuper.files import locked
from btrsuper.findings.editing import for_same_lesions
from btrsuper.language.wording import settled, with_draft
from btrsuper.outputs.folder import SEGMENTATION, Folder, open_folder
from btrsuper.outputs.writing import write_documents
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Step
from btrsuper.workflow.corrections import override
from btrsuper.workflow.inputs import Inputs
from btrsuper.workflow.updating import analyze_into, without_llm


def redraft(
    folder: str | PathLike[str],
    changes: Mapping[str, Any] | None = None,
    *,
    text: Literal["keep", "checked", "discard"] = "keep",
    device: str = "auto",
    progress: Callable[[Step], None] = lambda step: None,
) -> Result:
    """Apply a reader's overrides to the result in an output folder, and write its texts and tables again.

    A corrected segmentation.nii.gz is measured first. What was typed into findings.txt is kept, unless `text` is
    "discard"; "checked" says that the reader has looked at the sentences under which a measurement has changed.
    """
    if text not in ("keep", "checked", "discard"):
        raise InputError(f"{text!r} is not a choice for the text; choose keep, checked or discard.")
    found = open_folder(Path(folder).expanduser())
    if not found.mask_corrected:
        return _update(found.path, changes or {}, text)
    assert found.result
    # A bare key means the lesion that led when the reader last saw the report.
    changes = for_same_lesions(changes or {}, found.result)
    _measure_again(found, device, progress)
    return _update(found.path, changes, "keep" if text == "checked" else text)


def _update(path: Path, changes: Mapping[str, Any], text: str) -> Result:
    with locked(path):
        folder = open_folder(path)
        result = without_llm(folder.current_result())
        if text == "checked":  # of the conflicts that the reader has been shown, and not of any that the changes bring
            result = settled(result, insert=False)
        result = override(with_draft(result) if text == "discard" else result, changes)
        write_documents(folder, result)
    return result


def _measure_again(folder: Folder, device: str, progress: Callable[[Step], None]) -> None:
    assert folder.result
    lost = InputError(
        f"{folder.path / SEGMENTATION} has been corrected, and its scans are not where they were analysed",
        f"run `btrsuper analyze STUDY -o {folder.path}`, which keeps the correction",
        Code.CORRECTED_MASK,
    )
    if folder.recipe is None:
        raise lost
    inputs = Inputs.of(folder.recipe)
    try:
        examination = replace(inputs, weights=None).examination(folder.result.patient.model_dump(), device, progress)
    except InputError as error:
        raise lost from error
    if examination.scan_digests != folder.result.provenance.scan_digests:
        raise lost
    analyze_into(folder.path, folder, inputs, examination)
