"""From a Volume to a nibabel image, a SimpleITK image or a NIfTI file."""

from pathlib import Path
from typing import TYPE_CHECKING

import nibabel as nib
import numpy as np

from btrsuper.formats.image_file import LPS_TO_RAS
from btrsuper.imaging.volume import Volume

if TYPE_CHECKING:
    from SimpleITK import Image


def as_nifti(volume: Volume, description: str = "") -> nib.Nifti1Image:
    image = nib.Nifti1Image(volume.array, volume.affine)
    image.set_qform(volume.affine, "scanner")
    image.set_sform(volume.affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    return image


def as_itk(volume: Volume) -> "Image":
    from SimpleITK import GetImageFromArray

    image, affine = GetImageFromArray(np.ascontiguousarray(volume.array.T)), LPS_TO_RAS @ volume.affine
    image.SetSpacing(volume.grid.spacing_mm.tolist())
    image.SetDirection((affine[:3, :3] / volume.grid.spacing_mm).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    return image


def write_volume(volume: Volume, path: Path, description: str = "") -> None:
    nib.save(as_nifti(volume, description), path)
