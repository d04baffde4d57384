"""From any source to a Volume in world RAS millimetres. Nothing after this knows how the file was stored."""

from pathlib import Path

from btrsuper.formats.image_file import MIN_SLICES, SYNTHETIC_MARK, ImageFile, reoriented
from btrsuper.formats.in_memory import read_in_memory
from btrsuper.formats.nifti import nifti_grid, read_nifti, voxel_file
from btrsuper.formats.sources import METAIMAGE_SUFFIXES, NRRD_SUFFIXES, Channel, InMemory, OnDisk, Source, source_at
from btrsuper.imaging.volume import Grid

__all__ = ["SYNTHETIC_MARK", "ImageFile", "detached_voxels", "header_grid", "read_image", "reoriented"]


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
    if source.name.lower().endswith(METAIMAGE_SUFFIXES):
        from btrsuper.formats.metaimage import read_metaimage

        return read_metaimage(source, least_slices)
    return read_nifti(source, least_slices)


def header_grid(source: OnDisk) -> Grid:
    """Without reading any voxels."""
    if not isinstance(source, Path | Channel):
        from btrsuper.formats.dicom_pixels import series_grid

        return series_grid(source)
    path = Path(source)
    if path.name.lower().endswith((*NRRD_SUFFIXES, *METAIMAGE_SUFFIXES)):
        from btrsuper.formats.itk_images import itk_grid, itk_header

        with itk_header(path, detached_voxels(path)) as reader:
            return itk_grid(path, reader)
    return nifti_grid(path)


def detached_voxels(path: Path) -> Path | None:
    """The second file of a format that keeps its header apart."""
    name = path.name.lower()
    if name.endswith(".nhdr"):
        from btrsuper.formats import nrrd

        return nrrd.detached_data(path)
    if name.endswith(".mhd"):
        from btrsuper.formats import metaimage

        return metaimage.detached_data(path)
    return voxel_file(path) if name.endswith((".hdr", ".hdr.gz")) else None
