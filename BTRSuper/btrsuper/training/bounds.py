"""What a mask says of each voxel: the least and the most of it that lies in each region.

A full mask makes the two equal. A partial one, or a report, leaves room between them, and that room teaches nothing.
The channels are the least of each of the REGIONS, and then the most.
"""

from enum import StrEnum

import numpy as np
from scipy import ndimage

from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.outcome import TUMOUR_REGIONS

REGIONS = (*TUMOUR_REGIONS, Region.CAVITY)
WHOLE, CORE, ENHANCING, CAVITY = range(len(REGIONS))
MOST = len(REGIONS)  # added to a region's channel
# T1c signal, as a share of the brain's mean
LEAST_ENHANCING, MOST_FLUID = 0.95, 0.85
CORE_REACH_MM = 12.0  # from the enhancing tumour


class Drawn(StrEnum):
    """What a collection's masks outline."""

    ALL = "all"
    WHOLE = "whole"
    ENHANCING = "enhancing"


def bounds_of_tissue(tissue: Tissue) -> np.ndarray:
    members = [tissue in (LabelScheme(cavity=True).labels_of(region) or ()) for region in REGIONS]
    return np.array(members * 2, np.float32)


def bounds_of_mask(labels: Volume, drawn: Drawn, t1c: np.ndarray | None = None, margin_mm: float = 0) -> Volume:
    """`t1c` is as a share of the brain's mean. Whole tumour is unknown within `margin_mm` of its outline."""
    table = np.stack([bounds_of_tissue(Tissue(label)) for label in range(max(Tissue) + 1)], axis=1).astype(bool)
    bounds, spacing_mm = table[:, labels.array], labels.grid.spacing_mm
    least, most = bounds[:MOST], bounds[MOST:]
    tumour = least[WHOLE].copy()
    if drawn is Drawn.WHOLE:
        least[CORE] = least[ENHANCING] = False
        most[CORE] = tumour
        most[ENHANCING] = tumour if t1c is None else tumour & (t1c > LEAST_ENHANCING)
    elif drawn is Drawn.ENHANCING:
        least[CORE] = least[ENHANCING] = most[ENHANCING] = tumour
        brain = np.ones(tumour.shape, bool) if t1c is None else t1c > 0
        most[WHOLE] = brain | tumour
        most[CORE] = _within(tumour, CORE_REACH_MM, spacing_mm)
        most[CAVITY] |= brain & ~tumour & (True if t1c is None else t1c < MOST_FLUID)
    if margin_mm and drawn is not Drawn.ENHANCING:
        most[WHOLE] = _within(tumour, margin_mm, spacing_mm)
        least[WHOLE] = least[CORE] | ~_within(~tumour, margin_mm, spacing_mm)
    return labels.with_array(bounds)


def _within(mask: np.ndarray, reach_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~mask, spacing_mm) <= reach_mm if mask.any() else mask
