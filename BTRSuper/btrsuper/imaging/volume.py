"""An array that never travels without its place in the world."""

import hashlib
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[slice, ...]


def transform(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply a 4 × 4 affine to points whose last axis is x, y, z."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def bounding_box(mask: np.ndarray, margin: ArrayLike = 0) -> Box:
    """The smallest box around the true voxels of a mask that has some, widened by `margin` voxels."""
    columns = np.asarray(mask.any(axis=2))
    spans = (np.flatnonzero(hit) for hit in (columns.any(axis=1), columns.any(axis=0), mask.any(axis=(0, 1))))
    margins = np.broadcast_to(np.ceil(margin).astype(int), 3)
    return tuple(
        slice(max(int(span[0] - extra), 0), min(int(span[-1] + 1 + extra), size))
        for span, extra, size in zip(spans, margins, mask.shape, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Grid:
    """Voxel centres: `affine` takes indices to millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def spanning(cls, low_mm: ArrayLike, high_mm: ArrayLike, spacing_mm: float) -> "Grid":
        """Cubic voxels along the axes that fill the box between two corners."""
        affine = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
        affine[:3, 3] = np.add(low_mm, spacing_mm / 2)
        return cls(tuple(round(side / spacing_mm) for side in np.subtract(high_mm, low_mm)), affine)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def corners_mm(self) -> np.ndarray:
        """The eight outer corners of the field of view."""
        return self.to_mm(list(product(*((-0.5, size - 0.5) for size in self.shape))))

    def to_mm(self, indices: ArrayLike) -> np.ndarray:
        return transform(self.affine, indices)

    def to_index(self, points_mm: ArrayLike) -> np.ndarray:
        return transform(np.linalg.inv(self.affine), points_mm)

    def axis_mm(self, axis: int) -> np.ndarray:
        """Coordinates along one axis of a grid that is not rotated."""
        return self.affine[axis, 3] + self.affine[axis, axis] * np.arange(self.shape[axis])

    def moved(self, matrix: np.ndarray) -> "Grid":
        return Grid(self.shape, matrix @ self.affine)

    def cropped(self, box: Box) -> "Grid":
        affine = self.affine.copy()
        affine[:3, 3] = self.to_mm([side.start for side in box])
        return Grid(tuple(side.stop - side.start for side in box), affine)

    def box_around(self, points_mm: np.ndarray) -> Box:
        """The voxels that interpolation anywhere between the points can touch; never empty."""
        indices = self.to_index(points_mm)
        low = np.clip(np.floor(indices.min(axis=0)), 0, np.subtract(self.shape, 1))
        high = np.clip(np.ceil(indices.max(axis=0)) + 1, low + 1, self.shape)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))

    def holds(self, points_mm: np.ndarray) -> np.ndarray:
        """Which points lie in the field of view."""
        indices = self.to_index(points_mm)
        return np.asarray(((indices >= -0.5) & (indices <= np.subtract(self.shape, 0.5))).all(axis=-1))

    def shares_voxels(self, other: "Grid", tolerance: float = 0.02) -> bool:
        """Whether the other grid is this one, perhaps cropped, padded or stored in another order."""
        between = (np.linalg.inv(self.affine) @ other.affine)[:3]
        whole = np.rint(between)
        return bool(np.abs(between - whole).max() <= tolerance and np.abs(whole[:, :3]).sum() == 3)

    def matches(self, other: "Grid", tolerance_mm: float = 0.05) -> bool:
        return self.shape == other.shape and bool(np.abs(self.corners_mm - other.corners_mm).max() <= tolerance_mm)


@dataclass(frozen=True, eq=False)
class Volume:
    """An array whose last three axes lie on a grid; an axis before them holds channels."""

    array: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.array.shape[-3:], self.affine)

    def with_array(self, array: np.ndarray) -> "Volume":
        return Volume(array, self.affine)

    def moved(self, matrix: np.ndarray) -> "Volume":
        """The same voxels in another frame of reference."""
        return Volume(self.array, matrix @ self.affine)

    def cropped(self, box: Box) -> "Volume":
        return Volume(self.array[..., box[0], box[1], box[2]], self.grid.cropped(box).affine)

    def tight(self, margin: ArrayLike = 0) -> "Volume":
        """Cropped to the voxels that are not zero, of which there must be some."""
        return self.cropped(bounding_box(self.array, margin))

    def digest(self, step: int = 1) -> str:
        """Of its place and of every `step`th voxel's value, whatever their type and layout in memory."""
        place = (self.affine.round(1) + 0.0).tolist(), self.array.shape
        voxels = np.ascontiguousarray(self.array[..., ::step, ::step, ::step], np.float32)
        return hashlib.sha256(repr(place).encode() + voxels.tobytes()).hexdigest()

    def points_mm(self) -> np.ndarray:
        """Centres of the voxels that are not zero, in the order of boolean indexing."""
        return self.grid.to_mm(np.argwhere(self.array))


def travel_mm(motion: np.ndarray, mask: Volume) -> float:
    """How far a matrix carries the inside of a mask, on average."""
    points = mask.grid.to_mm(3 * np.argwhere(mask.array[::3, ::3, ::3] > 0.5))
    return float(np.linalg.norm(transform(motion, points) - points, axis=1).mean())


def without_margin(labels: Volume) -> Volume:
    """A copy of just the box that holds the labels, or of one voxel if there are none."""
    cropped = labels.tight() if labels.array.any() else labels.cropped((slice(0, 1),) * 3)
    return cropped.with_array(cropped.array.copy())
