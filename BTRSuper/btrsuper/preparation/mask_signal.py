"""Whether the scans bear out what a mask's labels are taken to mean."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from btrsuper.formats.labels import unclear
from btrsuper.imaging.resampling import sample_at
from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import Scan, Sequence, Tissue

LEAST_ML, STEP_MM = 0.3, 2
AROUND_MM = (2, 6)  # from the mask: the brain that its signal is compared with
# Signals are multiples of that brain's median. The figures are from the 72 training gliomas with experts' masks.
DARK = 0.8  # enhancing tumour has at least 0.86 on T1c, and 1.12 on FLAIR
BRIGHTER = 1.1  # on T1c no other label has over 1.07 times its signal
BRIGHT, BRIGHT_ML = 1.4, 1.0  # the masks with no enhancing label have under 0.7 mL that is so bright
ENHANCES = 1.4  # on 25 plain T1s, what the model took for enhancing had at most 1.33
GAINS = 1.15  # 64 of 69 enhancing labels are this much brighter on T1c than on T1
_TAKEN_FOR = {Tissue.NECROSIS: "necrosis", Tissue.EDEMA: "oedema"}


class LabelledSignal:
    """The signal of each label in an image that is 0 outside the brain, as multiples of the surrounding brain's."""

    def __init__(self, labels: Volume, image: Volume) -> None:
        self.values: dict[Tissue, np.ndarray] = {}
        self.voxel_ml = 0.0
        if not labels.array.any():
            return
        labels = labels.tight(AROUND_MM[1] / labels.grid.spacing_mm)
        steps = np.maximum(np.rint(STEP_MM / labels.grid.spacing_mm), 1).astype(int)
        labels = Volume(labels.array[:: steps[0], :: steps[1], :: steps[2]], labels.affine @ np.diag([*steps, 1]))
        self.voxel_ml = labels.grid.voxel_ml
        away_mm = ndimage.distance_transform_edt(labels.array == 0, labels.grid.spacing_mm)
        around = _shown(image, labels.with_array((away_mm > AROUND_MM[0]) & (away_mm <= AROUND_MM[1])))
        for tissue in (Tissue.NECROSIS, Tissue.EDEMA, Tissue.ENHANCING):
            if around.size and (own := _shown(image, labels.with_array(labels.array == tissue))).size:
                self.values[tissue] = own / np.median(around)

    def median(self, tissue: Tissue) -> float | None:
        """None if the image shows too little of the label."""
        return float(np.median(self.values[tissue])) if tissue in self.values else None

    def bright_ml(self, tissue: Tissue) -> float:
        return np.count_nonzero(self.values[tissue] > BRIGHT) * self.voxel_ml if tissue in self.values else 0.0


def refuse_contradicted(labels: Volume, images: Mapping[Scan, Volume], source: object) -> None:
    """`labels` are as BraTS numbers them, in the frame of the `images`."""
    if not (scan := next((name for name in (Sequence.T1C, Sequence.FLAIR) if name in images), None)):
        return
    signal = LabelledSignal(labels, images[scan])
    enhancing = signal.median(Tissue.ENHANCING)
    if enhancing is not None and enhancing < DARK:
        raise unclear(
            f"{source} has BraTS' label for enhancing tumour where the {scan.title_case} is dark, "
            "as necrosis and resection cavities are"
        )
    for tissue, name in _TAKEN_FOR.items() if scan is Sequence.T1C else ():
        if enhancing is None:
            enhances = signal.bright_ml(tissue) >= BRIGHT_ML
        else:
            enhances = (signal.median(tissue) or 0) > max(1, BRIGHTER * enhancing)
        if enhances:
            raise unclear(f"{source} has label {tissue:d}, {name} in BraTS, where the T1c enhances")


def truly_enhances(labels: Volume, images: Mapping[Scan, Volume], looks_plain: bool) -> bool:
    """Whether what a model calls enhancing is no guess. Blood and fat are bright too, so a plain look asks for more."""
    after = LabelledSignal(labels, images[Sequence.T1C]).median(Tissue.ENHANCING) or 0
    before = LabelledSignal(labels, images[Sequence.T1]).median(Tissue.ENHANCING) if Sequence.T1 in images else None
    return after >= (ENHANCES if looks_plain else GAINS) or (before is not None and after >= GAINS * before)


def _shown(image: Volume, region: Volume) -> np.ndarray:
    """The region's values within the brain, or none if they are too few to judge by."""
    values = sample_at(image, region.points_mm()) if region.array.any() else np.zeros(0)
    values = values[values > 0]
    return values if values.size * region.grid.voxel_ml >= LEAST_ML else values[:0]
