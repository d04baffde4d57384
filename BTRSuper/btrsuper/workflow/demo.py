"""The whole job on a synthetic study whose answers are known."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from btrsuper.outputs.folder import read_folder
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Step
from btrsuper.simulation.simulator import Mass, simulate, write_synthetic_study
from btrsuper.workflow.analyze import analyze

MASS = Mass(centre_mm=(32, 22, 26), radii_mm=(16, 20, 14))  # in the right frontal lobe
SHIFT_MM = -7.0
STUDY = "synthetic-study"


def demo(out: Path, device: str, progress: Callable[[Step], None]) -> tuple[Result, list[tuple[str, str, str]]]:
    """The result, and rows of what was built into the study beside what was found."""
    read_folder(out)  # which refuses a folder of someone else's files before anything is written there
    images, truth = simulate([MASS], SHIFT_MM)
    write_synthetic_study(images, truth, out / STUDY)
    result = analyze(out / STUDY, out, device=device, progress=progress)

    tv, ap, cc = (2 * radius for radius in MASS.radii_mm)
    whole_ml = np.count_nonzero(truth.array) * truth.grid.voxel_ml
    rows = [
        ("Midline shift", f"{-SHIFT_MM} mm leftward", f"{result.midline.shift_mm} mm {result.midline.direction}"),
        ("Whole tumour", f"{whole_ml:.1f} mL", f"{result.volumes_ml.whole:.1f} mL"),
        ("Lesions", "1", str(len(result.lesions or []))),
    ]
    if result.lesions and (size := result.lesions[0].size_mm):
        rows.append(("Location", "right frontal", f"{result.lesions[0].side} {result.lesions[0].location}"))
        rows.append(("AP x TV x CC", f"{ap} x {tv} x {cc} mm", f"{size.ap:.0f} x {size.tv:.0f} x {size.cc:.0f} mm"))
    return result, rows
