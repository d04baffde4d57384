"""Geometry of masks on a grid of 1 mm voxels, where indices are millimetres."""

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array, csgraph
from scipy.spatial import ConvexHull, KDTree

NEIGHBOURS_26 = np.ones((3, 3, 3), bool)
VOXEL_ML = 0.001


def volume_ml(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) * VOXEL_ML


def ball_radius_mm(voxels: int) -> float:
    return float(np.cbrt(voxels * 3 / (4 * np.pi)))


def surface(mask: np.ndarray) -> np.ndarray:
    """The voxels of a mask that have a face on the outside."""
    padded, inner = np.pad(mask, 1), mask.copy()
    for axis in range(mask.ndim):
        for side in (slice(2, None), slice(None, -2)):
            inner &= padded[tuple(side if other == axis else slice(1, -1) for other in range(mask.ndim))]
    return mask & ~inner


def outer_surface(mask: np.ndarray) -> np.ndarray:
    """The voxels outside a mask that have a face on it."""
    return np.pad(surface(~mask)[1:-1, 1:-1, 1:-1], 1)


def distances_mm(points: np.ndarray, targets: np.ndarray, limit_mm: float = np.inf) -> np.ndarray:
    """From each point to the nearest target; infinite beyond the limit."""
    if not len(points) or not len(targets):
        return np.full(len(points), np.inf)
    return KDTree(targets, balanced_tree=False).query(points, distance_upper_bound=limit_mm)[0]


def most_central(points: np.ndarray) -> np.ndarray:
    """The point nearest the centroid, which unlike the centroid is always one of them."""
    return points[np.argmin(np.square(points - points.mean(axis=0)).sum(axis=1))]


def near_groups(pieces: np.ndarray, count: int, gap_mm: float, apart: np.ndarray | None = None) -> np.ndarray:
    """For background and each numbered piece, the number of its group: pieces at most `gap_mm` apart share one.

    Two pieces that are both marked in `apart` are never joined directly.
    """
    if count < 2 or not pieces.any():
        return np.arange(count + 1)
    edge = surface(pieces > 0)
    points, owners = np.argwhere(edge), pieces[edge]
    minor = owners != np.bincount(owners).argmax() if apart is None else ~apart[owners]
    pairs = KDTree(points[minor]).sparse_distance_matrix(KDTree(points), gap_mm + 1.25, output_type="ndarray")
    links = np.ones(len(pairs), bool), (owners[minor][pairs["i"]], owners[pairs["j"]])
    return csgraph.connected_components(coo_array(links, shape=(count + 1, count + 1)), directed=False)[1]


def enclosed_by(wall: np.ndarray, least_sides: int) -> np.ndarray:
    """Voxels from which the wall is met along at least so many of the six axis directions."""
    hits = np.zeros(wall.shape, np.uint8)
    for axis in range(3):
        hits += np.logical_or.accumulate(wall, axis)
        hits += np.flip(np.logical_or.accumulate(np.flip(wall, axis), axis), axis)
    return hits >= least_sides


def perpendicular_diameters(section: np.ndarray) -> np.ndarray:
    """End points, shaped (2, 2, 2), of a 2D mask's longest diameter and of its longest chord at right angles to it.

    They lie half a voxel beyond the outermost voxel centres. Equally long diameters are decided by their chords.
    """
    points = np.argwhere(section).astype(float)
    flat = len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2
    corners = points[[0, -1]] if flat else points[ConvexHull(points).vertices]
    squared = np.square(corners[:, None] - corners).sum(axis=-1)
    candidates = []
    for start, end in corners[np.argwhere(np.triu(squared == squared.max()))]:
        along = (end - start) / np.sqrt(squared.max()) if squared.max() else np.array([0.0, 1.0])
        across, middle = np.array([-along[1], along[0]]), (start + end) / 2
        strips, offsets = np.rint(((points - middle) @ along).round(6) * 0.999).astype(int), (points - middle) @ across
        first = strips.min()
        low, high = np.full(np.ptp(strips) + 1, np.inf), np.full(np.ptp(strips) + 1, -np.inf)
        np.minimum.at(low, strips - first, offsets)
        np.maximum.at(high, strips - first, offsets)
        best = np.argmax(high - low)
        chord = middle + (best + first) * along + np.outer([low[best] - 0.5, high[best] + 0.5], across)
        candidates.append([[start - along / 2, end + along / 2], chord])
    return np.array(max(candidates, key=lambda pair: np.linalg.norm(pair[1][1] - pair[1][0])))


def largest_piece(section: np.ndarray, counting: np.ndarray) -> np.ndarray:
    """The connected piece of a 2D mask that holds most of `counting`."""
    pieces, _ = ndimage.label(section, NEIGHBOURS_26[0])
    return pieces == np.bincount(pieces[counting]).argmax()
