"""NRRD files and Slicer's .seg.nrrd. SimpleITK reads them, but hides the space's name and units: pynrrd has those."""

import re
from pathlib import Path
from typing import Any

import nrrd

from btrsuper.errors import InputError
from btrsuper.formats.image_file import ImageFile, damaged, unoriented
from btrsuper.formats.itk_images import check_size, executed, from_itk, itk_header, itk_voxels

MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}
# ITK turns these into its own LPS, and passes any other space through as if it were that.
_ANATOMICAL = r"(ras|las|lps|(right|left).anterior.superior|left.posterior.superior)"


def read_nrrd(path: Path, least_slices: int) -> ImageFile:
    header = _header(path)
    with itk_header(path, detached_data(path)) as reader:
        check_size(path, reader.GetSize(), reader.GetNumberOfComponents(), least_slices)
        mm_per_unit, data = _mm_per_unit(path, header), detached_data(path) or path
        encoding = header.get("encoding")
        if (
            not data.is_file()
            or encoding not in ("raw", "gz", "gzip")
            or header.get("line skip")
            or header.get("lineskip")
        ):
            return from_itk(path, executed(path, reader), least_slices, mm_per_unit)
        deflated_from = None if encoding == "raw" else _header_bytes(path) if data == path else 0
        return from_itk(path, itk_voxels(path, reader, data, deflated_from), least_slices, mm_per_unit)


def detached_data(path: Path) -> Path | None:
    """The file in which the voxels of a .nhdr lie."""
    header = _header(path)
    name = header.get("data file") or header.get("datafile")
    return path.parent / name if name else None


def _header(path: Path) -> dict[str, Any]:
    try:
        # As lines of text, since pynrrd would drop whatever in a file's name is not ASCII.
        with path.open(encoding="utf-8", errors="surrogateescape") as lines:
            return nrrd.read_header(lines)
    except (OSError, ValueError, StopIteration, nrrd.NRRDError) as error:
        raise damaged(path) from error


def _header_bytes(path: Path) -> int:
    """An empty line ends the header."""
    with path.open("rb") as file:
        while file.readline().strip():
            pass
        return file.tell()


def _mm_per_unit(path: Path, header: dict[str, Any]) -> float:
    if "space directions" not in header or not re.fullmatch(_ANATOMICAL, header.get("space", "").lower()):
        raise unoriented(path)
    units = set(header.get("space units", [""]))
    if len(units) > 1 or not units <= MM_PER_UNIT.keys():
        raise InputError(f"{path} has the space units {' '.join(header['space units'])}; save it in millimetres.")
    return MM_PER_UNIT[units.pop()]
