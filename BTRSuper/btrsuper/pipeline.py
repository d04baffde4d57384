"""The main job in one call, for the command line and for Python."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from btrsuper.documents import check_destination
from btrsuper.errors import InputError
from btrsuper.imaging.labels import parse_label_map
from btrsuper.imaging.study import find_sequences, read_study
from btrsuper.result import Patient, Result
from btrsuper.vocabulary import Sequence, Step

Where = str | PathLike[str] | None


def analyze(
    study: Where = None,
    out: Where = None,
    *,
    t1: Where = None,
    t1c: Where = None,
    t2: Where = None,
    flair: Where = None,
    mask: Where = None,
    labels: str | None = None,
    weights: Where = None,
    device: str = "auto",
    patient: Mapping[str, Any] | None = None,
    progress: Callable[[Step], None] = lambda step: None,
) -> Result:
    """Segment and measure one study, and write the output folder if `out` is given.

    >>> result = btrsuper.analyze("study/", "out/", patient={"age": 61})
    >>> result.midline.shift_mm, result.midline.direction

    `study` is a folder of NIfTI files; `t1`, `t1c`, `t2` and `flair` name files instead of those found there. The
    model needs all four. With a `mask`, which replaces the model, a T1 is enough. Bad input raises InputError.
    """
    named = {name: path for name, where in zip(Sequence, (t1, t1c, t2, flair), strict=True) if (path := _path(where))}
    folder, destination, mask_path, weights_path = _path(study), _path(out), _path(mask), _path(weights)
    about = _patient(patient or {})
    paths = find_sequences(folder, named)
    if not mask_path and (missing := [name for name in Sequence if name not in paths]):
        raise InputError(
            f"{folder or 'The study'} has no file recognised as {missing[0].title_case}, and the model needs all four "
            f"sequences; name it with --{missing[0]}, or give a --mask."
        )
    if labels and not mask_path:
        raise InputError("--labels describes a mask and none was given; add --mask.")
    inputs = [path for path in (*paths.values(), mask_path, weights_path) if path]
    if absent := [path for path in inputs if not path.exists()]:
        raise InputError(f"{absent[0]} does not exist; check the path.")
    if destination:
        check_destination(destination, inputs)

    progress(Step.READ)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_study, paths, mask_path, parse_label_map(labels) if labels else None)
        from btrsuper.analysis import run  # importing torch takes as long as reading, so the two share the time

    analysis = run(reading.result(), about, weights_path, device, progress)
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
