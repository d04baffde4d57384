"""Write three studies that are hard on time and memory: a 0.5 mm head with skull, 40 metastases, a 300 mL tumour."""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage

from btrsuper.formats.study import find_sequences, read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.volume import Grid
from btrsuper.preparation.template import template
from btrsuper.simulation.simulator import Mass, simulate, write_synthetic_study

FINE_MM, METASTASES, APART_MM = 0.5, 40, 24
LARGE = Mass((30, -18, 22), (27, 52, 34), rim_mm=7, edema_mm=7)


def fine_head(raw: Path, out: Path) -> None:
    out.mkdir(parents=True)
    for name, image in read_study(find_sequences(raw)).images.items():
        corners = image.volume.grid.corners_mm
        fine = resample(image.volume, Grid.spanning(corners.min(axis=0), corners.max(axis=0), FINE_MM))
        write_volume(fine.with_array(fine.array.astype(np.int16)), out / f"{name}.nii.gz")


def metastases() -> list[Mass]:
    rng, masses = np.random.default_rng(0), list[Mass]()
    deep = template().with_array(ndimage.binary_erosion(template().array > 0, iterations=12)).points_mm()
    while len(masses) < METASTASES:
        centre, radius = rng.choice(deep), rng.uniform(3, 7)
        if all(np.linalg.norm(centre - mass.centre_mm) > APART_MM for mass in masses):
            masses.append(Mass(tuple(centre), (radius, radius, radius), rim_mm=4, edema_mm=2))
    return masses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path, help="a study with its skull, to be resampled")
    parser.add_argument("-o", "--out", type=Path, required=True)
    options = parser.parse_args()
    fine_head(options.raw, options.out / "fine-head")
    write_synthetic_study(*simulate(metastases()), options.out / "metastases")
    write_synthetic_study(*simulate([LARGE], -12), options.out / "large-tumour")


if __name__ == "__main__":
    main()
