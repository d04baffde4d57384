"""From an image file to a Volume in world RAS millimetres. Nothing after this knows how the file was stored."""

import zlib
from dataclasses import dataclass
from math import prod
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from btrsuper.errors import InputError
from btrsuper.imaging.volume import Grid, Volume

IMAGE_SUFFIXES = (".nii", ".nii.gz")
MAX_VOXELS = 300_000_000  # a 256 mm cube at 0.4 mm has 262 million
MIN_SLICES = 4
SYNTHETIC_MARK = "BTRSuper synthetic study, not a patient"  # in a header's description
MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class ImageFile:
    """An image with its axes in the order nearest to RAS, and the grid on which results go back to its owner."""

    path: Path
    volume: Volume
    stored_grid: Grid
    synthetic: bool = False


def read_image(path: Path) -> ImageFile:
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path.")
    if not path.name.lower().endswith(IMAGE_SUFFIXES):
        raise InputError(f"{path} is not a NIfTI file; convert it to .nii or .nii.gz.")
    try:
        stored, description = _read_nifti(path)
    except (OSError, EOFError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise InputError(f"{path} is truncated, damaged or unreadable; copy or export it again.") from error
    return ImageFile(path, reoriented(stored, np.eye(4)), stored.grid, description == SYNTHETIC_MARK.encode())


def reoriented(volume: Volume, like: np.ndarray) -> Volume:
    """The same voxels, with axes swapped and flipped to run as those of the affine `like` do."""
    change = nib.orientations.ornt_transform(nib.io_orientation(volume.affine), nib.io_orientation(like))
    affine = volume.affine @ nib.orientations.inv_ornt_aff(change, volume.array.shape)
    return Volume(nib.apply_orientation(volume.array, change), affine)


def _read_nifti(path: Path) -> tuple[Volume, bytes]:
    image = nib.load(path, mmap=False)
    if not isinstance(image, nib.Nifti1Image) or image.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} does not hold one grey value per voxel; export the scan as a greyscale volume.")
    header, shape = image.header, image.shape
    if prod(shape) > MAX_VOXELS:
        raise InputError(f"{path} claims {prod(shape):,} voxels; crop or resample it to at most {MAX_VOXELS:,}.")
    if len(shape) < 3 or min(shape[:3]) < MIN_SLICES:
        raise InputError(f"{path} has fewer than {MIN_SLICES} slices; export the whole volume.")
    if prod(shape[3:]) != 1:
        raise InputError(f"{path} holds {prod(shape[3:])} volumes; save each as a file of its own.")
    affine = np.array(image.affine)
    placed = header["sform_code"] or header["qform_code"]
    if not placed or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine) < 4:
        raise InputError(f"{path} has no orientation, so left and right are unknown; export it again from DICOM.")
    if header["sform_code"] and header["qform_code"] and np.linalg.det(affine) * np.linalg.det(header.get_qform()) < 0:
        raise InputError(f"{path} has a qform and an sform that disagree on left and right; correct its header.")
    affine[:3] *= MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    array = np.asarray(image.dataobj).reshape(shape[:3])
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        array = np.nan_to_num(array, posinf=0, neginf=0)
    return Volume(array.astype(array.dtype.newbyteorder("="), copy=False), affine), header["descrip"].item()
