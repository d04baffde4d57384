"""The main job in one call, for the command line and for Python."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.outputs.folder import check_destination
from btrsuper.schema.result import Patient, Result
from btrsuper.schema.terms import SCANS, Step

Where = str | PathLike[str] | None


def analyze(
    study: Where = None,
    out: Where = None,
    *,
    t1: Where = None,
    t1c: Where = None,
    t2: Where = None,
    flair: Where = None,
    ct: Where = None,
    mask: Where = None,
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

    `study` is a folder of NIfTI, NRRD or DICOM files. `t1`, `t1c`, `t2` and `flair` name files or DICOM series
    instead of those found there, and any one is enough. A `ct` is analysed on its own. A `mask` replaces the model.
    `weights` come from `btrsuper train` or are an nnU-Net v2 model folder, whose mirroring `mirror` turns on.
    `patient` adds to what DICOM says. Bad input raises InputError.
    """
    given = zip(SCANS.values(), (t1, t1c, t2, flair, ct), strict=True)
    named = {name: path for name, where in given if (path := _path(where))}
    folder, destination, mask_path, weights_path = _path(study), _path(out), _path(mask), _path(weights)
    about = _patient(patient or {}).model_dump(exclude_none=True)
    paths = find_sequences(folder, named)
    if labels and not mask_path:
        raise InputError("--labels describes a mask and none was given; add --mask.")
    inputs = [Path(path) for path in (*paths.values(), mask_path, weights_path) if path]
    if absent := [path for path in inputs if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist; check the path.")
    if destination:
        check_destination(destination, inputs)

    progress(Step.READ)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_study, paths, mask_path, parse_label_map(labels) if labels else None, binary=True)
        from btrsuper.workflow.analysis import (
            run,  # importing torch takes as long as reading, so the two share the time
        )

    read = replace(reading.result(), name=folder.resolve().name if folder else "")
    analysis = run(read, _patient(read.patient | about), weights_path, device, progress, mirror=mirror)
    if destination:
        progress(Step.WRITE)
        analysis.save(destination)
    return analysis.measurements.result


def _path(where: Where) -> Path | None:
    return None if where is None else Path(where).expanduser()


def _patient(given: Mapping[str, Any]) -> Patient:
    try:
        return Patient.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"The patient's {fault['loc'][0]} cannot be {fault['input']!r}; give an age in years, and name, "
            "study_date, sex, idh and mgmt as text."
        ) from error
