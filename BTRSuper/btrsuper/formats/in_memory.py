"""A caller's own nibabel and SimpleITK images, read as the files that they would be saved as."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib

from btrsuper.formats.image_file import ImageFile
from btrsuper.formats.nifti import as_pair, from_nifti, reading
from btrsuper.formats.sources import InMemory


def read_in_memory(source: InMemory, least_slices: int) -> ImageFile:
    """The voxels are copied, so nothing that follows can change the caller's image."""
    image, path = source.image, Path(str(source))
    if isinstance(image, nib.spatialimages.SpatialImage):
        with reading(path):
            read = from_nifti(path, _as_nifti(image, path), least_slices)
        read = replace(read, volume=read.volume.with_array(read.volume.array.copy(order="K")))
    else:
        from btrsuper.formats.itk_images import from_itk

        read = from_itk(path, image, least_slices)
    return replace(read, in_memory=True)


def _as_nifti(image: nib.spatialimages.SpatialImage, path: Path) -> nib.Nifti1Pair:
    """With a header of its own, which is brought into line with the affine as saving would."""
    if isinstance(image, nib.Nifti1Pair):
        return type(image)(image.dataobj, image.affine, image.header)
    return as_pair(image, path)
