"""NRRD files and Slicer's .seg.nrrd, through SimpleITK."""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from btrsuper.errors import InputError
from btrsuper.formats.image_file import (
    LPS_TO_RAS,
    ImageFile,
    Segment,
    check_placement,
    check_shape,
    damaged,
    not_grey,
    unoriented,
)
from btrsuper.imaging.volume import Grid, Volume

MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}
LONGEST_HEADER = 1 << 20
MAX_SEGMENTS = 16  # in layers that overlap; each takes one bit of a voxel
# ITK turns these into its own LPS, and passes any other space through as if it were that.
_ANATOMICAL = r"(ras|las|lps|(right|left).anterior.superior|left.posterior.superior)"


def read_nrrd(path: Path, least_slices: int) -> ImageFile:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        fields, size, layers = _fields(path), reader.GetSize(), reader.GetNumberOfComponents()
        check_shape(path, (*size, layers) if len(size) > 2 else size, least_slices)
        if np.prod(size[3:]) != 1:
            raise InputError(f"{path} holds {np.prod(size[3:])} volumes; save each as a file of its own.")
        grid = Grid(size[:3], _affine(path, reader, fields))
        check_placement(path, grid)
        array = sitk.GetArrayFromImage(reader.Execute()).reshape(*grid.shape[::-1], layers).T
    except RuntimeError as error:
        raise damaged(path) from error
    labels, segments = _segments(path, array, fields)
    return ImageFile.of(path, Volume(labels, grid.affine), segments=segments)


def _fields(path: Path) -> dict[str, str]:
    """The header as it is written: ITK hides the space's name and drops its units."""
    with path.open("rb") as file:
        header = re.split(rb"\r?\n\r?\n", file.read(LONGEST_HEADER), maxsplit=1)[0].decode(errors="replace")
    return {key.lower(): value.strip() for key, value in re.findall(r"^([^#:\n]+):=?(.*)$", header, re.MULTILINE)}


def _affine(path: Path, reader: sitk.ImageFileReader, fields: dict[str, str]) -> np.ndarray:
    if "space directions" not in fields or not re.fullmatch(_ANATOMICAL, fields.get("space", "").lower()):
        raise unoriented(path)
    units = set(re.findall(r'"(.*?)"', fields.get("space units", ""))) or {""}
    if len(units) > 1 or not units <= MM_PER_UNIT.keys():
        raise InputError(f"{path} has the space units {fields['space units']}; save it in millimetres.")
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(reader.GetDirection(), (reader.GetDimension(), -1)) * reader.GetSpacing())[:3, :3]
    affine[:3, 3] = reader.GetOrigin()[:3]
    affine[:3] *= MM_PER_UNIT[units.pop()]
    return LPS_TO_RAS @ affine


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
