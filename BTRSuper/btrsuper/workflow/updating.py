"""Analysing into an output folder that may already hold this study, with all that a reader has done to it.

The long steps run without the lock. What the folder holds is read again under it, just before writing.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.files import locked
from btrsuper.imaging.volume import travel_mm, without_margin
from btrsuper.language.wording import with_draft
from btrsuper.outputs.folder import SEGMENTATION, Folder, read_folder, refuse_readers_work
from btrsuper.schema.result import Provenance, Result
from btrsuper.schema.terms import Step
from btrsuper.workflow.inputs import Inputs

if TYPE_CHECKING:
    from btrsuper.workflow.analysis import Analysis
    from btrsuper.workflow.examination import Examination

# How far two runs may place one head apart: on one computer; and on two, which the folder's name must bear out.
SAME_HEAD_MM, SAME_NAMED_HEAD_MM = 0.05, 1.0


def analyze_into(out: Path, before: Folder | None, inputs: Inputs, examination: "Examination") -> "Analysis":
    """`before` is what `out` held at the start."""
    stated = None
    if before and before.result and is_of(before.result, examination):
        if before.has_readers_mask:
            _refuse_another_source(before, before.result, examination)
            examination, stated = _with_readers_mask(before, before.result, examination)
    else:
        refuse_readers_work(before)
    analysis = examination.analysis(stated=stated)

    examination.progress(Step.WRITE)
    with locked(out):
        now = read_folder(out)
        if now and now.result and is_of(now.result, examination):
            if now.has_readers_mask and (not stated or before is None or _mask_of(now) != _mask_of(before)):
                cause = f"{out / SEGMENTATION} was corrected during the analysis"
                raise InputError(cause, "run the command again to measure it", Code.CORRECTED_MASK)
            lesion_map = now.lesion_map()
            in_head = lesion_map and lesion_map.moved(analysis.head.alignment.world_to_head)
            analysis = analysis.following(without_llm(now.result), in_head)
        else:
            if now and now.result and (not before or _scans_of(now) != _scans_of(before)):
                cause = f"Another study was written to {out} during the analysis"
                raise InputError(cause, "choose another output folder", Code.IN_USE)
            refuse_readers_work(now)
        keep_mask = bool(stated and now and SEGMENTATION in now.digests)
        analysis.write(out, now, inputs.recipe, keep_mask)
    return analysis


def is_of(result: Result, examination: "Examination") -> bool:
    """Whether the result is of these scans, or of some of them. An earlier release kept no digests of them."""
    provenance = result.provenance
    if provenance.scan_digests:
        return not set(provenance.scan_digests.values()).isdisjoint(examination.scan_digests.values())
    study, head = examination.study, examination.head
    if {name: image.name for name, image in study.images.items()} != provenance.series:
        return False
    apart_mm = travel_mm(head.alignment.world_to_head @ np.array(result.registration.head_to_world), head.brain)
    return apart_mm <= (SAME_NAMED_HEAD_MM if examination.name == provenance.study else SAME_HEAD_MM)


def without_llm(result: Result) -> Result:
    """A model's words were checked against the values as they were, and are not kept when those may change."""
    return with_draft(result) if result.wording and result.wording.author == "llm" else result


def _with_readers_mask(folder: Folder, earlier: Result, examination: "Examination") -> tuple["Examination", dict]:
    """With it, the provenance of the mask that the reader began from."""
    provenance, path = earlier.provenance, folder.path / SEGMENTATION
    on_reference = provenance.reference == examination.study.reference_sequence
    return examination.with_mask(folder.labels(provenance.scheme), path, on_reference), as_edited(provenance)


def as_edited(provenance: Provenance) -> dict[str, Any]:
    """What stays true of a segmentation's origin once a reader has changed it."""
    origin = {"segmentation", "segmentation_file", "weights_digest", "self_check", "mask_digest", "contrast_seen"}
    return provenance.model_dump(include=origin) | {"segmentation_edited": True}


def _refuse_another_source(folder: Folder, earlier: Result, examination: "Examination") -> None:
    """The same command keeps the reader's mask. One that names another mask or model is asking for something else."""
    provenance, mask = earlier.provenance, examination.study.mask
    if mask is not None:
        known, digest, kind = provenance.mask_digest, without_margin(mask).digest(), "mask"
    elif examination.weights and examination.model:
        known, digest, kind = provenance.weights_digest, examination.model.digest, "model"
    else:
        return
    if provenance.segmentation != kind or known not in (None, digest):
        cause = f"{folder.path / SEGMENTATION} holds a reader's edits, which another {kind} would replace"
        raise InputError(cause, "choose another output folder, or delete that file", Code.READERS_WORK)


def _mask_of(folder: Folder) -> str | None:
    return folder.digests.get(SEGMENTATION)


def _scans_of(folder: Folder) -> object:
    return folder.result and (folder.result.provenance.scan_digests, folder.result.registration.head_to_world)
