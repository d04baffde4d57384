"""What any model makes of a head."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from btrsuper.imaging.resampling import resample
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Tissue

TUMOUR_REGIONS = (Region.WHOLE, Region.CORE, Region.ENHANCING)


@dataclass(frozen=True)
class Prediction:
    """Tissue labels on the head's grid. `probabilities` makes volumes on that grid only when it is called."""

    labels: Segmentation
    probabilities: Callable[[], dict[Region, Volume]]


def predicted_regions(scheme: LabelScheme) -> dict[Region, tuple[Tissue, ...]]:
    """The regions whose probabilities a model gives, in the order of their channels, with the labels of each."""
    return {region: labels for region in (*TUMOUR_REGIONS, Region.CAVITY) if (labels := scheme.labels_of(region))}


def on_brain(boxes: Iterable[Volume], regions: tuple[Region, ...], brain: Volume) -> dict[Region, Volume]:
    """Boxes with a channel for each region, as whole volumes that are 0 outside the boxes and outside the brain."""
    whole = np.zeros((len(regions), *brain.grid.shape), np.float32)
    for probabilities in boxes:
        box = brain.grid.box_around(probabilities.grid.corners_mm)
        placed = resample(probabilities, brain.grid.cropped(box)).array.clip(0, 1) * brain.array[box]
        whole[:, *box] = np.maximum(whole[:, *box], placed)
    return {region: brain.with_array(array) for region, array in zip(regions, whole, strict=True)}
