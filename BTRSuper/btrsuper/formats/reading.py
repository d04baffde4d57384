"""From any source to a Volume in world RAS millimetres. Nothing after this knows how the file was stored."""

from pathlib import Path

from btrsuper.formats.image_file import MIN_SLICES, SYNTHETIC_MARK, ImageFile, reoriented
from btrsuper.formats.in_memory import read_in_memory
from btrsuper.formats.nifti import read_nifti
from btrsuper.formats.sources import NRRD_SUFFIXES, Channel, InMemory, Source, source_at

__all__ = ["SYNTHETIC_MARK", "ImageFile", "read_image", "reoriented"]


def read_image(source: Source, least_slices: int = MIN_SLICES) -> ImageFile:
    """SimpleITK and pydicom are imported only for the formats that need them."""
    source = source_at(source) if isinstance(source, Path) else source
    if isinstance(source, InMemory):
        return read_in_memory(source, least_slices)
    if isinstance(source, Channel):
        return read_nifti(source.path, least_slices, source.index)
    if not isinstance(source, Path):
        from btrsuper.formats.dicom_pixels import read_series

        return read_series(source)
    if source.name.lower().endswith(NRRD_SUFFIXES):
        from btrsuper.formats.nrrd import read_nrrd

        return read_nrrd(source, least_slices)
    return read_nifti(source, least_slices)
