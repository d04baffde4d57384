"""The separate lesions of a mask, as a report counts and measures them."""

import numpy as np
from scipy import ndimage

from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Volume, bounding_box

LEAST_ML = 0.03  # about 4 mm across; anything smaller is a stray voxel and meets no report


def find_pieces(mask: np.ndarray, voxel_ml: float) -> tuple[np.ndarray, int]:
    """The pieces of at least LEAST_ML, numbered from the largest, and how many there are."""
    numbered = np.zeros(mask.shape, np.int32)
    if not mask.any():
        return numbered, 0
    box = bounding_box(mask)
    pieces, _ = ndimage.label(mask[box], NEIGHBOURS_26)
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    count = np.count_nonzero(sizes * voxel_ml >= LEAST_ML)
    rank = np.zeros(len(sizes), np.int32)
    rank[np.argsort(-sizes, kind="stable")[:count]] = np.arange(1, count + 1)
    numbered[box] = rank[pieces]
    return numbered, int(count)


def extents_mm(piece: Volume) -> np.ndarray:
    """Along the axes of the frame."""
    return np.ptp(piece.points_mm(), axis=0) + piece.grid.spacing_mm.mean()
