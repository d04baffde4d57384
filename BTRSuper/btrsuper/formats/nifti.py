"""NIfTI files and pairs, and FreeSurfer's MGH, through nibabel."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.freesurfer.mghformat import MGHError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError, SpatialImage

from btrsuper.errors import InputError
from btrsuper.formats.image_file import (
    ImageFile,
    check_placement,
    check_shape,
    check_stored_size,
    damaged,
    not_grey,
    unoriented,
)
from btrsuper.imaging.volume import Grid, Volume

SUFFIXES = (".nii", ".nii.gz")
OTHER_SUFFIXES = (".hdr", ".hdr.gz", ".mgh", ".mgz")  # a pair goes by its header
MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
CHUNK_BYTES = 2**22
MGH_ORIENTED = slice(28, 30)  # a flag in the header; without it nibabel makes up an orientation


def count_volumes(path: Path) -> int:
    with reading(path):
        return prod(_opened(path).shape[3:])


def nifti_grid(path: Path) -> Grid:
    with reading(path):
        return _grid(path, _opened(path), least_slices=1)


def voxel_file(path: Path) -> Path:
    """Which for a pair is not its header."""
    with reading(path):
        return Path(_opened(path).dataobj.file_like)


def read_nifti(path: Path, least_slices: int, index: int | None = None) -> ImageFile:
    """`index` picks one volume of a 4D file."""
    with reading(path):
        return from_nifti(path, _opened(path), least_slices, index)


def from_nifti(path: Path, image: nib.Nifti1Pair, least_slices: int, index: int | None = None) -> ImageFile:
    if image.get_data_dtype().kind not in "iuf":
        raise not_grey(path)
    check_shape(path, image.shape, least_slices)
    if index is None and prod(image.shape[3:]) != 1:
        raise InputError(f"{path} holds {prod(image.shape[3:])} volumes; save each as a file of its own.")
    grid = _grid(path, image, least_slices)
    array = _voxels(image.dataobj, index).reshape(grid.shape)
    if array.dtype == bool:  # which only an image in memory can be
        array = array.astype(np.uint8)
    part = "" if index is None else f"{path.name}, volume {index + 1}"
    description = image.header["descrip"].item().decode(errors="replace")
    return ImageFile.of(path, Volume(array, grid.affine), description=description, part=part)


def as_pair(image: SpatialImage, path: Path) -> nib.Nifti1Pair:
    """An image of any other format that nibabel reads."""
    if isinstance(image, nib.AnalyzeImage):  # whose header cannot say which side is left
        raise unoriented(path)
    return nib.Nifti1Image(image.dataobj, image.affine, dtype=image.get_data_dtype())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever nibabel raises within is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise damaged(path) from error


def _opened(path: Path) -> Any:
    try:
        image = nib.load(path, mmap=False)
    except (KeyError, TypeError, MGHError) as error:
        raise damaged(path) from error
    if isinstance(image, nib.Nifti1Pair):
        return image
    if isinstance(image, nib.MGHImage):
        with ImageOpener(str(path)) as file:
            if not any(file.read(MGH_ORIENTED.stop)[MGH_ORIENTED]):
                raise unoriented(path)
    elif not isinstance(image, nib.AnalyzeImage):
        raise not_grey(path)
    return as_pair(image, path)


def _grid(path: Path, image: nib.Nifti1Pair, least_slices: int) -> Grid:
    header = image.header
    check_shape(path, image.shape, least_slices)
    if not (header["sform_code"] or header["qform_code"]):
        raise unoriented(path)
    affine = header.get_best_affine()
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    grid = Grid(tuple(map(int, image.shape[:3])), affine)
    check_placement(path, grid)
    if header["sform_code"] and header["qform_code"] and np.linalg.det(affine @ header.get_qform()) < 0:
        raise InputError(f"{path} has a qform and an sform that disagree on left and right; correct its header.")
    return grid


def _voxels(stored: Any, index: int | None) -> np.ndarray:
    """gzip compares its checksum only at the end of the stream, where nibabel never arrives."""

    def read(proxy: Any) -> np.ndarray:
        return np.asarray(proxy if index is None else proxy[..., index])

    if not (nib.is_proxy(stored) and isinstance(getattr(stored, "file_like", None), str)):
        return read(stored)
    file, needed = Path(stored.file_like), int(stored.offset) + prod(map(int, stored.shape)) * stored.dtype.itemsize
    if file.suffix.lower() in (".nii", ".img", ".mgh"):
        check_stored_size(file, needed, compressed=False)
    if file.suffix.lower() not in (".gz", ".mgz"):
        return read(stored)
    _check_inflated_size(file, needed)
    with gzip.open(file) as stream:
        layout = stored.shape, stored.dtype, stored.offset, stored.slope, stored.inter
        array = read(nib.arrayproxy.ArrayProxy(stream, layout, mmap=False))
        _length_of_rest(stream)
    return array


def _check_inflated_size(file: Path, needed: int) -> None:
    """Before any memory is set aside. The trailer has the size, unless the file is in several parts or is cut."""
    check_stored_size(file, needed, compressed=True)
    with file.open("rb") as raw:
        raw.seek(-4, 2)
        stated = int.from_bytes(raw.read(4), "little")
    if stated != needed % 2**32:
        with gzip.open(file) as stream:
            if _length_of_rest(stream) < needed:
                raise damaged(file)


def _length_of_rest(stream: gzip.GzipFile) -> int:
    return sum(map(len, iter(lambda: stream.read(CHUNK_BYTES), b"")))
