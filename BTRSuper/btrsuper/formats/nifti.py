"""NIfTI files, through nibabel."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from btrsuper.errors import InputError
from btrsuper.formats.image_file import ImageFile, check_placement, check_shape, damaged, not_grey, unoriented
from btrsuper.imaging.volume import Grid, Volume

SUFFIXES = (".nii", ".nii.gz")
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns


def count_volumes(path: Path) -> int:
    with reading(path):
        return prod(_opened(path).shape[3:])


def read_nifti(path: Path, least_slices: int, index: int | None = None) -> ImageFile:
    """`index` picks one volume of a 4D file."""
    with reading(path):
        return from_nifti(path, _opened(path), least_slices, index)


def from_nifti(path: Path, image: nib.Nifti1Pair, least_slices: int, index: int | None = None) -> ImageFile:
    header, shape = image.header, image.shape
    if image.get_data_dtype().kind not in "iuf":
        raise not_grey(path)
    check_shape(path, shape, least_slices)
    if index is None and prod(shape[3:]) != 1:
        raise InputError(f"{path} holds {prod(shape[3:])} volumes; save each as a file of its own.")
    if not (header["sform_code"] or header["qform_code"]):
        raise unoriented(path)
    affine = header.get_best_affine()
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    check_placement(path, Grid(shape[:3], affine))
    if header["sform_code"] and header["qform_code"] and np.linalg.det(affine @ header.get_qform()) < 0:
        raise InputError(f"{path} has a qform and an sform that disagree on left and right; correct its header.")
    array = np.asarray(image.dataobj if index is None else image.dataobj[..., index]).reshape(shape[:3])
    if array.dtype == bool:  # which only an image in memory can be
        array = array.astype(np.uint8)
    part = "" if index is None else f"{path.name}, volume {index + 1}"
    return ImageFile.of(
        path, Volume(array, affine), description=header["descrip"].item().decode(errors="replace"), part=part
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever nibabel raises within is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise damaged(path) from error


def _opened(path: Path) -> nib.Nifti1Image:
    image = nib.load(path, mmap=False)
    if not isinstance(image, nib.Nifti1Image):
        raise not_grey(path)
    return image
