"""SimpleITK's images, with the segments that a .seg.nrrd names in their metadata."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from btrsuper.errors import InputError
from btrsuper.formats.checksums import check_deflated
from btrsuper.formats.image_file import (
    LPS_TO_RAS,
    ImageFile,
    Segment,
    check_placement,
    check_shape,
    check_stored_size,
    damaged,
    not_grey,
)
from btrsuper.formats.plain_paths import plain_path
from btrsuper.formats.sources import METAIMAGE_SUFFIXES
from btrsuper.imaging.volume import Grid, Volume

MAX_SEGMENTS = 16  # in layers that overlap; each takes one bit of a voxel


def check_size(path: Path, size: tuple[int, ...], layers: int, least_slices: int) -> None:
    check_shape(path, (*size, layers) if len(size) > 2 else size, least_slices)
    if prod(size[3:]) != 1:
        raise InputError(f"{path} holds {prod(size[3:])} volumes; save each as a file of its own.")


@contextmanager
def itk_header(path: Path, detached: Path | None) -> Iterator[sitk.ImageFileReader]:
    """A reader of a NRRD or MetaImage file that has read no voxels yet. `detached` holds them, if another file does."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO("MetaImageIO" if path.suffix.lower() in METAIMAGE_SUFFIXES else "NrrdImageIO")
    with plain_path(path, detached) as plain:
        reader.SetFileName(str(plain))
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise damaged(path) from error
        yield reader


def _claimed_bytes(reader: sitk.ImageFileReader) -> int:
    component_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    return int(prod(reader.GetSize()) * reader.GetNumberOfComponents() * component_bytes)


def itk_voxels(path: Path, reader: sitk.ImageFileReader, data: Path, deflated_from: int | None) -> sitk.Image:
    """`data` holds the voxels: plainly, or in a deflated stream that begins at that byte."""
    check_stored_size(data, _claimed_bytes(reader), compressed=deflated_from is not None)
    image = executed(path, reader)
    if deflated_from is not None:
        check_deflated(data, deflated_from, sitk.GetArrayViewFromImage(image))
    return image


def executed(path: Path, reader: sitk.ImageFileReader) -> sitk.Image:
    try:
        return reader.Execute()
    except RuntimeError as error:
        raise damaged(path) from error


def itk_grid(path: Path, image: sitk.Image | sitk.ImageFileReader, affine: np.ndarray | None = None) -> Grid:
    """An `affine` that is given replaces ITK's."""
    check_shape(path, image.GetSize(), least_slices=1)
    in_lps = np.eye(4)
    in_lps[:3, :3] = (np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing())[:3, :3]
    in_lps[:3, 3] = image.GetOrigin()[:3]
    grid = Grid(image.GetSize()[:3], LPS_TO_RAS @ in_lps if affine is None else affine)
    check_placement(path, grid)
    return grid


def from_itk(path: Path, image: sitk.Image, least_slices: int, affine: np.ndarray | None = None) -> ImageFile:
    size, layers = image.GetSize(), image.GetNumberOfComponentsPerPixel()
    check_size(path, size, layers, least_slices)
    grid = itk_grid(path, image, affine)
    array = sitk.GetArrayFromImage(image).reshape(*grid.shape[::-1], layers).T
    if array.dtype.kind not in "iuf":
        raise not_grey(path)
    fields = {key.lower(): image.GetMetaData(key).strip() for key in image.GetMetaDataKeys()}
    labels, segments = _segments(path, array, fields)
    return ImageFile.of(path, Volume(labels, grid.affine), segments=segments, description=fields.get("descrip", ""))


def _segments(path: Path, layers: np.ndarray, fields: dict[str, str]) -> tuple[np.ndarray, tuple[Segment, ...]]:
    """One array and the names of its labels. Where layers overlap, a label has the name of each segment there."""
    keys = [key.removesuffix("name") for key in fields if re.fullmatch(r"segment\d+_name", key)]
    try:
        numbers = [int(fields.get(f"{key}labelvalue", 1)) for key in keys]
        # Slicer before 4.11 named no layers, and gave each segment its own.
        own_layers = [layers[int(fields.get(f"{key}layer", index % len(layers)))] for index, key in enumerate(keys)]
    except (ValueError, IndexError) as error:
        raise damaged(path) from error
    names = [fields[f"{key}name"] for key in keys]
    if len(layers) == 1:
        return layers[0], tuple(map(Segment, numbers, names))
    if not 0 < len(keys) <= MAX_SEGMENTS:
        raise not_grey(path)
    bits = np.zeros(layers.shape[1:], np.uint16)
    for bit, (layer, number) in enumerate(zip(own_layers, numbers, strict=True)):
        bits[layer == number] |= 1 << bit
    present = map(int, np.unique(bits[bits > 0]))
    return bits, tuple(Segment(n, name) for n in present for bit, name in enumerate(names) if n >> bit & 1)
