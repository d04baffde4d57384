"""The main job in one call, for the command line and for Python."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.formats.recognition import MASK
from btrsuper.formats.sources import Given, as_source
from btrsuper.outputs.folder import read_folder
from btrsuper.schema.result import Result
from btrsuper.schema.terms import SCANS, Step
from btrsuper.workflow.inputs import Inputs
from btrsuper.workflow.updating import analyze_into

Where = str | PathLike[str] | None


def analyze(
    study: Where = None,
    out: Where = None,
    *,
    t1: "Given | None" = None,
    t1c: "Given | None" = None,
    t2: "Given | None" = None,
    flair: "Given | None" = None,
    ct: "Given | None" = None,
    mask: "Given | None" = None,
    labels: str | None = None,
    weights: Where = None,
    mirror: bool = False,
    device: str = "auto",
    patient: Mapping[str, Any] | None = None,
    progress: Callable[[Step], None] = lambda step: None,
) -> Result:
    """Segment and measure one study, and write the output folder if `out` is given.

    >>> result = btrsuper.analyze("study/", "out/", patient={"age": 61})
    >>> result.midline.shift_mm, result.midline.direction

    `study` is a folder of NIfTI, NRRD or DICOM files. `t1`, `t1c`, `t2` and `flair` are files, DICOM series, or nibabel
    or SimpleITK images instead of those found there, and any one is enough. A `ct` is analysed on its own. A `mask`
    replaces the model. `weights` come from `btrsuper train` or are an nnU-Net v2 model folder, whose mirroring `mirror`
    turns on. `patient` adds to what DICOM says. Bad input raises InputError.

    If `out` holds this study, its reader's edits, text and corrected mask are kept.
    """
    scans = {"t1": t1, "t1c": t1c, "t2": t2, "flair": flair, "ct": ct}
    inputs, destination = inputs_of(study, scans, mask, labels, weights, mirror), as_path(out)
    before = read_folder(destination) if destination else None
    examination = inputs.examination(patient, device, progress, destination)
    analysis = analyze_into(destination, before, inputs, examination) if destination else examination.analysis()

    from btrsuper.workflow.images import with_images  # which needs torch, and so waits for the examination

    return with_images(analysis, inputs, device)


def inputs_of(
    study: Where,
    scans: "Mapping[str, Given | None]",
    mask: "Given | None",
    labels: str | None,
    weights: Where,
    mirror: bool,
) -> Inputs:
    if unknown := scans.keys() - SCANS.keys():
        raise InputError(f"{min(unknown)} is not a scan; name each one of {', '.join(SCANS)}.")
    sources = {SCANS[name]: as_source(value, SCANS[name]) for name, value in scans.items() if value is not None}
    outline = None if mask is None else as_source(mask, MASK)
    return Inputs(as_path(study), sources, outline, labels, as_path(weights), mirror)


def as_path(where: Where) -> Path | None:
    if where is not None and not isinstance(where, str | PathLike):
        raise InputError(f"A {type(where).__name__} is not a path; give images by name, as in analyze(t1c=image).")
    return None if where is None else Path(where).expanduser()
