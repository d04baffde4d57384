"""What every reader returns, and the limits that each checks before it allocates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np

from btrsuper.errors import InputError
from btrsuper.imaging.volume import Grid, Volume

MAX_VOXELS = 300_000_000  # a 256 mm cube at 0.4 mm has 262 million
MIN_SLICES = 4
DEFLATE_RATIO = 1032  # the most that the format allows
MAX_FIELD_MM = 2500  # longer than a scanner's table
SYNTHETIC_MARK = "BTRSuper synthetic study, not a patient"  # in a header's description
LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


class Segment(NamedTuple):
    """One named label of a .seg.nrrd."""

    number: int
    name: str


@dataclass(frozen=True)
class ImageFile:
    """An image with its axes in the order nearest to RAS, and the grid on which results go back to its owner."""

    path: Path
    volume: Volume
    stored_grid: Grid
    description: str = ""  # the header's own
    part: str = ""  # which series or volume it is, where the path does not say
    patient: Mapping[str, Any] = field(default_factory=dict)  # in the fields of the result's Patient
    series_uid: str | None = None
    study_uid: str | None = None
    frame_uid: str | None = None  # of DICOM's frame of reference
    segments: tuple[Segment, ...] = ()
    stated_slice_mm: float | None = None
    in_memory: bool = False  # then `path` only names it

    @classmethod
    def of(cls, path: Path, stored: Volume, **about: Any) -> "ImageFile":
        array = stored.array
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            array = np.nan_to_num(array, posinf=0, neginf=0)
        stored = stored.with_array(array.astype(array.dtype.newbyteorder("="), copy=False))
        return cls(path, reoriented(stored, np.eye(4)), stored.grid, **about)

    @property
    def slice_mm(self) -> float:
        """DICOM's slice thickness, or else the longest side of a voxel."""
        return self.stated_slice_mm or float(self.stored_grid.spacing_mm.max())

    @property
    def synthetic(self) -> bool:
        return self.description == SYNTHETIC_MARK

    @property
    def name(self) -> str:
        return self.part or self.path.name

    def __str__(self) -> str:
        return f"{self.path} ({self.part})" if self.part else str(self.path)


def reoriented(volume: Volume, like: np.ndarray) -> Volume:
    """The same voxels, with axes swapped and flipped to run as those of the affine `like` do."""
    change = nib.orientations.ornt_transform(nib.io_orientation(volume.affine), nib.io_orientation(like))
    affine = volume.affine @ nib.orientations.inv_ornt_aff(change, volume.array.shape)
    return Volume(nib.apply_orientation(volume.array, change), affine)


def check_shape(source: object, shape: tuple[int, ...], least_slices: int = MIN_SLICES) -> None:
    if prod(shape) > MAX_VOXELS:
        raise InputError(f"{source} claims {prod(shape):,} voxels; crop or resample it to at most {MAX_VOXELS:,}.")
    if len(shape) < 3 or min(shape[:3]) < least_slices:
        raise InputError(f"{source} has fewer than {MIN_SLICES} slices; export the whole volume.")


def check_stored_size(file: Path, claimed_bytes: int, compressed: bool) -> None:
    """A header may claim more than its file can hold."""
    if claimed_bytes > file.stat().st_size * (DEFLATE_RATIO if compressed else 1):
        raise damaged(file)


def check_placement(source: object, grid: Grid) -> None:
    if not np.isfinite(grid.affine).all() or np.linalg.matrix_rank(grid.affine[:3, :3]) < 3:
        raise unoriented(source)
    if (side_mm := max(grid.spacing_mm * grid.shape)) > MAX_FIELD_MM:
        raise InputError(f"{source} claims to be {side_mm:,.0f} mm across; correct its voxel size or units.")


def unoriented(source: object) -> InputError:
    return InputError(f"{source} has no orientation, so left and right are unknown; export it again from the scanner.")


def damaged(source: object) -> InputError:
    return InputError(f"{source} is truncated, damaged or unreadable; copy or export it again.")


def not_grey(source: object) -> InputError:
    return InputError(f"{source} does not hold one grey value per voxel; export the scan as a greyscale volume.")
