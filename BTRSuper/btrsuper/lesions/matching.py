"""Which lesion is which, between two maps of one head: before and after an edit, or of two dates."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from btrsuper.imaging.shapes import VOXEL_ML, ball_radius_mm
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.schema.result import Result

NEAR_MM = 3.0  # as near as two pieces of one lesion may lie, beyond the voxels' own size
MOST_POINTS = 20_000  # of a lesion that are looked up


def match_lesions(earlier: Volume, later: Volume) -> dict[int, int]:
    """For each number of the later map that is an earlier lesion, that lesion's number. The maps share a frame.

    Each earlier lesion is matched once, so that the overlaps are greatest: of a lesion that was split the larger
    piece keeps its number, and lesions that were joined take the number of the one that gave most.
    """
    if not earlier.array.any() or not later.array.any():
        return {}
    earlier, later = earlier.tight(), later.tight()
    old_numbers, owners = np.unique(earlier.array[earlier.array > 0], return_inverse=True)
    tree, reach_mm = KDTree(earlier.points_mm(), balanced_tree=False), NEAR_MM + earlier.grid.spacing_mm.max() / 2
    points, labels = later.points_mm(), later.array[later.array > 0]
    new_numbers = np.unique(labels)

    overlaps = np.zeros((len(new_numbers), len(old_numbers)))
    for row, number in enumerate(new_numbers):
        own = points[labels == number]
        step = len(own) // MOST_POINTS + 1
        distances_mm, nearest = tree.query(own[::step], distance_upper_bound=reach_mm)
        near = np.isfinite(distances_mm)
        # What lies on the earlier lesion counts for more than what lies beside it.
        overlaps[row] = step * np.bincount(owners[nearest[near]], np.exp(-distances_mm[near]), len(old_numbers))
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    return {int(new_numbers[i]): int(old_numbers[j]) for i, j in zip(rows, columns, strict=True) if overlaps[i, j] > 0}


def map_from_centres(result: Result) -> Volume:
    """A head-frame stand-in for a result that came without its map: each lesion as a ball of its volume."""
    lesions = (result.automatic or result).lesions or []
    to_head = np.linalg.inv(result.registration.head_to_world)
    centres = [transform(to_head, lesion.centre) for lesion in lesions] or [np.zeros(3)]
    radii_mm = [max(ball_radius_mm(round(lesion.volumes_ml.focus / VOXEL_ML)), 1.0) for lesion in lesions]
    reach_mm = max(radii_mm, default=0) + 1
    grid = Grid.spanning(np.min(centres, axis=0) - reach_mm, np.max(centres, axis=0) + reach_mm, 1.0)
    ids = np.zeros(grid.shape, np.uint16)
    for lesion, centre, radius_mm in sorted(zip(lesions, centres, radii_mm, strict=False), key=lambda one: -one[2]):
        x, y, z = np.ix_(*(grid.axis_mm(axis) - centre[axis] for axis in range(3)))
        ids[x**2 + y**2 + z**2 <= radius_mm**2] = lesion.id
    return Volume(ids, grid.affine)
