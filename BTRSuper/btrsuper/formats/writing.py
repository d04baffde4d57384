"""From a Volume to a NIfTI file."""

from pathlib import Path

import nibabel as nib

from btrsuper.imaging.volume import Volume


def write_volume(volume: Volume, path: Path, description: str = "") -> None:
    image = nib.Nifti1Image(volume.array, volume.affine)
    image.set_qform(volume.affine, "scanner")
    image.set_sform(volume.affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    nib.save(image, path)
