"""NRRD files and Slicer's .seg.nrrd. SimpleITK reads the voxels, and pynrrd their place in the world."""

import re
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.image_file import ImageFile, damaged, unoriented
from btrsuper.formats.itk_images import check_size, executed, from_itk, itk_header, itk_voxels

MM_PER_UNIT = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "microns": 0.001}
_TO_RAS = {
    r"ras|right.anterior.superior": (1, 1, 1),
    r"las|left.anterior.superior": (-1, 1, 1),
    r"lps|left.posterior.superior": (-1, -1, 1),
}


def read_nrrd(path: Path, least_slices: int) -> ImageFile:
    header = _header(path)
    detached = _detached(path, header)
    with itk_header(path, detached) as reader:
        check_size(path, reader.GetSize(), reader.GetNumberOfComponents(), least_slices)
        affine, data = _affine(path, header), detached or path
        encoding = header.get("encoding")
        if (
            not data.is_file()
            or encoding not in ("raw", "gz", "gzip")
            or header.get("line skip")
            or header.get("lineskip")
        ):
            return from_itk(path, executed(path, reader), least_slices, affine)
        deflated_from = None if encoding == "raw" else _header_bytes(path) if data == path else 0
        return from_itk(path, itk_voxels(path, reader, data, deflated_from), least_slices, affine)


def detached_data(path: Path) -> Path | None:
    """The file in which the voxels of a .nhdr lie."""
    return _detached(path, _header(path))


def _detached(path: Path, header: dict[str, Any]) -> Path | None:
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


def _affine(path: Path, header: dict[str, Any]) -> np.ndarray:
    """Not ITK's, which ignores the units, and in some versions swaps left and right in the space LAS."""
    space = header.get("space", "").lower()
    signs = next((signs for pattern, signs in _TO_RAS.items() if re.fullmatch(pattern, space)), None)
    steps = [row for row in header.get("space directions", ()) if row is not None and np.isfinite(row).all()]
    if signs is None or np.shape(steps) != (3, 3):
        raise unoriented(path)
    units = set(header.get("space units", [""]))
    if len(units) > 1 or not units <= MM_PER_UNIT.keys():
        raise InputError(f"{path} has the space units {' '.join(header['space units'])}; save it in millimetres.")
    affine = np.eye(4)
    affine[:3] = (np.vstack([*steps, header.get("space origin", np.zeros(3))]) * signs).T * MM_PER_UNIT[units.pop()]
    return affine
