"""The files in a job's folder, as both sides write and read them."""

from pathlib import Path
from typing import IO

import numpy as np

from btrsuper.imaging.volume import Volume

SEGMENTATION = "segmentation.npz"  # on the voxels of the reference as it was sent, cropped to the tumour
MIDLINES = "midlines.npz"
LESION_MAP = "lesions.npz"  # in the world, cropped
REGISTRATION = "registration.npz"
OUTPUTS, DICOM = "out", "dicom"


def put_volume(volume: Volume, path: Path, compressed: bool = False) -> Path:
    save = np.savez_compressed if compressed else np.savez
    save(path, array=volume.array, affine=volume.affine)
    return path


def get_volume(path: Path | IO[bytes]) -> Volume:
    with np.load(path) as saved:
        return Volume(saved["array"], saved["affine"])
