"""NRRD files and Slicer's .seg.nrrd, through SimpleITK."""

import re
from pathlib import Path

import SimpleITK as sitk

from btrsuper.errors import InputError
from btrsuper.formats.image_file import ImageFile, damaged, unoriented
from btrsuper.formats.itk_images import check_size, from_itk

MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}
LONGEST_HEADER = 1 << 20
# ITK turns these into its own LPS, and passes any other space through as if it were that.
_ANATOMICAL = r"(ras|las|lps|(right|left).anterior.superior|left.posterior.superior)"


def read_nrrd(path: Path, least_slices: int) -> ImageFile:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size(path, reader.GetSize(), reader.GetNumberOfComponents(), least_slices)
        mm_per_unit = _mm_per_unit(path, _fields(path))
        return from_itk(path, reader.Execute(), least_slices, mm_per_unit)
    except RuntimeError as error:
        raise damaged(path) from error


def _fields(path: Path) -> dict[str, str]:
    """The header as it is written: ITK hides the space's name and drops its units."""
    with path.open("rb") as file:
        header = re.split(rb"\r?\n\r?\n", file.read(LONGEST_HEADER), maxsplit=1)[0].decode(errors="replace")
    return {key.lower(): value.strip() for key, value in re.findall(r"^([^#:\n]+):=?(.*)$", header, re.MULTILINE)}


def _mm_per_unit(path: Path, fields: dict[str, str]) -> float:
    if "space directions" not in fields or not re.fullmatch(_ANATOMICAL, fields.get("space", "").lower()):
        raise unoriented(path)
    units = set(re.findall(r'"(.*?)"', fields.get("space units", ""))) or {""}
    if len(units) > 1 or not units <= MM_PER_UNIT.keys():
        raise InputError(f"{path} has the space units {fields['space units']}; save it in millimetres.")
    return MM_PER_UNIT[units.pop()]
