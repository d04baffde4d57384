"""Whether the scans bear out what a mask's labels are taken to mean."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from btrsuper.formats.labels import unclear
from btrsuper.imaging.resampling import sample_at
from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import Scan, Sequence, Tissue

LEAST_ML, MOST_POINTS = 0.3, 5000
AROUND_MM = (2, 6)  # from the mask: the brain that its signal is compared with
# Medians, as multiples of that brain's.
ENHANCES, DARK_ON_T1C, DARK_ON_FLAIR, CLEARLY = 1.15, 0.7, 0.6, 1.1
_TAKEN_FOR = {Tissue.NECROSIS: "necrosis", Tissue.EDEMA: "oedema"}


def refuse_contradicted(labels: Volume, images: Mapping[Scan, Volume], source: object) -> None:
    """`labels` are as BraTS numbers them, in the frame of the `images`, which are 0 outside the brain."""
    scan = next((name for name in (Sequence.T1C, Sequence.FLAIR) if name in images), None)
    if scan is None or not (levels := signal_levels(labels, images[scan])):
        return
    enhancing = levels.pop(Tissue.ENHANCING, None)
    if scan is Sequence.T1C and levels:
        brightest = max(levels, key=lambda label: levels[label])
        if levels[brightest] > (ENHANCES if enhancing is None else max(1, CLEARLY * enhancing)):
            raise unclear(f"{source} has label {brightest:d}, {_TAKEN_FOR[brightest]} in BraTS, where T1c enhances")
    if enhancing is not None and enhancing < (DARK_ON_T1C if scan is Sequence.T1C else DARK_ON_FLAIR):
        raise unclear(
            f"{source} has BraTS' label for enhancing tumour where {scan.title_case} is dark, as in a resection cavity"
        )


def truly_enhances(labels: Volume, t1c: Volume) -> bool:
    """Whether what a model calls enhancing is brighter than the brain around the lesion, and so is no guess."""
    return signal_levels(labels, t1c).get(Tissue.ENHANCING, 0) >= CLEARLY


def signal_levels(labels: Volume, image: Volume) -> dict[Tissue, float]:
    """Each label's median signal, as a multiple of the surrounding brain's."""
    if not labels.array.any():
        return {}
    labels = labels.tight(AROUND_MM[1] / labels.grid.spacing_mm)
    steps = np.maximum(np.rint(2 / labels.grid.spacing_mm), 1).astype(int)
    labels = Volume(labels.array[:: steps[0], :: steps[1], :: steps[2]], labels.affine @ np.diag([*steps, 1]))
    away_mm = ndimage.distance_transform_edt(labels.array == 0, labels.grid.spacing_mm)

    def median(voxels: np.ndarray) -> float:
        points = labels.with_array(voxels).points_mm()
        values = sample_at(image, points[:: len(points) // MOST_POINTS + 1])
        large = len(points) * labels.grid.voxel_ml >= LEAST_ML
        return float(np.median(values[values > 0])) if large and (values > 0).mean() > 0.5 else 0.0

    around = median((away_mm > AROUND_MM[0]) & (away_mm <= AROUND_MM[1]))
    medians = {label: median(labels.array == label) for label in (Tissue.NECROSIS, Tissue.EDEMA, Tissue.ENHANCING)}
    return {label: value / around for label, value in medians.items() if value and around}
