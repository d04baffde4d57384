"""What the anatomy network can correct in ventricles that were found by their darkness."""

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.structures import HORNS
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import VOXEL_ML
from btrsuper.imaging.volume import Grid, Volume, bounding_box

LIKELY_PERCENT, POSSIBLE_PERCENT = 50, 10
THINNEST_MM = 3  # a difference that is thinner is only a wall drawn otherwise
REACH_MM = 2  # of real ventricle, beyond where the network thinks it possible
OUTGROWN_ML, REFUTED_ML, DISPUTED_ML = 2.0, 0.5, 5.0  # the least bulk of each kind of error


class Witness:
    """The network's ventricles on a 1 mm grid. Without any, it corrects nothing."""

    def __init__(self, ventricles: Volume | None, grid: Grid) -> None:
        if ventricles is None:
            self.lateral, self.possible = np.zeros(grid.shape, bool), np.ones(grid.shape, bool)
            return
        lateral, midline = resample(ventricles, grid).array
        self.lateral = lateral > LIKELY_PERCENT
        self.possible = ndimage.maximum_filter(lateral + midline > POSSIBLE_PERCENT, 2 * REACH_MM + 1)

    def outgrows(self, placed: np.ndarray) -> bool:
        """Whether the lateral ventricles have swollen further than the atlas could follow."""
        return bool(_bulk(self.lateral & ~placed, OUTGROWN_ML).any())

    def widened(self, zones: np.ndarray) -> np.ndarray:
        """The zones, with all of the network's lateral ventricles given to the nearest horn."""
        elsewhere = ~np.isin(zones, list(HORNS.values()))
        nearest = ndimage.distance_transform_edt(elsewhere, return_distances=False, return_indices=True)
        return np.where(self.lateral & (zones == 0), zones[*nearest], zones)

    def refuted(self, fluid: np.ndarray) -> np.ndarray:
        """Dark voxels that are no ventricle, such as a cyst or a part of a mass that the mask has missed."""
        return _pieces_from(fluid & ~self.possible, REFUTED_ML)

    def open_within(self, abnormal: np.ndarray) -> np.ndarray:
        return _bulk(self.lateral & abnormal, DISPUTED_ML)


def _bulk(mask: np.ndarray, least_ml: float) -> np.ndarray:
    """The pieces of a mask that are neither thin nor small."""
    if not _holds(mask, least_ml):
        return np.zeros_like(mask)
    return _pieces_from(ndimage.grey_opening(mask, THINNEST_MM), least_ml)


def _pieces_from(mask: np.ndarray, least_ml: float) -> np.ndarray:
    large = np.zeros_like(mask)
    if _holds(mask, least_ml):
        box = bounding_box(mask)
        pieces, _ = ndimage.label(mask[box])
        large[box] = mask[box] & (np.bincount(pieces.ravel()) * VOXEL_ML >= least_ml)[pieces]
    return large


def _holds(mask: np.ndarray, least_ml: float) -> bool:
    return bool(np.count_nonzero(mask) * VOXEL_ML >= least_ml)
