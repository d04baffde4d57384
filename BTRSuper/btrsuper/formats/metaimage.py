"""MetaImage files, through SimpleITK, which takes a missing orientation for LPS."""

from pathlib import Path

from btrsuper.formats.image_file import ImageFile, damaged, unoriented
from btrsuper.formats.itk_images import check_size, executed, from_itk, itk_header, itk_voxels

LONGEST_HEADER_LINES, LONGEST_LINE_BYTES = 2000, 2**14
_DIRECTIONS = {"TransformMatrix", "Orientation", "Rotation"}


def read_metaimage(path: Path, least_slices: int) -> ImageFile:
    fields, start = _header(path)
    detached = _detached(path, fields)
    with itk_header(path, detached) as reader:
        check_size(path, reader.GetSize(), reader.GetNumberOfComponents(), least_slices)
        if not fields.keys() & _DIRECTIONS:
            raise unoriented(path)
        data, compressed = detached or path, fields.get("CompressedData", "").lower() == "true"
        if not data.is_file():  # but a list of slices
            return from_itk(path, executed(path, reader), least_slices)
        deflated_from = (start if data == path else 0) if compressed else None
        return from_itk(path, itk_voxels(path, reader, data, deflated_from), least_slices)


def detached_data(path: Path) -> Path | None:
    """The file in which the voxels of a .mhd lie."""
    return _detached(path, _header(path)[0])


def _detached(path: Path, fields: dict[str, str]) -> Path | None:
    name = fields["ElementDataFile"]
    return None if name.upper() == "LOCAL" else path.parent / name


def _header(path: Path) -> tuple[dict[str, str], int]:
    """Its fields, and its length in bytes."""
    fields = {}
    with path.open("rb") as file:
        for _line in range(LONGEST_HEADER_LINES):
            key, _, value = file.readline(LONGEST_LINE_BYTES).decode(errors="surrogateescape").partition("=")
            fields[key.strip()] = value.strip()
            if "ElementDataFile" in fields:
                return fields, file.tell()
    raise damaged(path)
