"""What any model makes of a head."""

from dataclasses import dataclass

import numpy as np

from btrsuper.imaging.resampling import resample
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Tissue

TUMOUR_REGIONS = (Region.WHOLE, Region.CORE, Region.ENHANCING)

Boxes = list[Volume]  # of probabilities, with a channel for each of the `predicted_regions`


@dataclass(frozen=True)
class Prediction:
    """Labels on the head's grid, and their probabilities. `opinions` has each network's own, if there are two."""

    labels: Segmentation
    boxes: Boxes
    opinions: tuple[Boxes, Boxes] | None = None

    def on_brain(self, region: Region, brain: Volume, boxes: Boxes | None = None) -> Volume:
        """A region's probability on the grid of a brain mask; 0 outside the boxes and outside the brain."""
        channel = list(predicted_regions(self.labels.scheme)).index(region)
        whole = np.zeros(brain.grid.shape, np.float32)
        for probabilities in self.boxes if boxes is None else boxes:
            box = brain.grid.box_around(probabilities.grid.corners_mm)
            placed = resample(probabilities.with_array(probabilities.array[channel]), brain.grid.cropped(box))
            whole[box] = np.maximum(whole[box], placed.array.clip(0, 1) * brain.array[box])
        return brain.with_array(whole)


def predicted_regions(scheme: LabelScheme) -> dict[Region, tuple[Tissue, ...]]:
    """The regions whose probabilities a model gives, in the order of their channels, with the labels of each."""
    return {region: labels for region in (*TUMOUR_REGIONS, Region.CAVITY) if (labels := scheme.labels_of(region))}
