"""Whether a scan still has its skull, and where its brain is either way."""

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.image_file import ImageFile
from btrsuper.imaging.resampling import shrink
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.extraction import find_brain, find_cranial_cavity
from btrsuper.schema.terms import Modality, Scan

BRAIN_ML = (600, 2300)  # adult brains, with room for a generous mask; a head with its scalp has over 2,500
SURELY_STRIPPED_ML = 1900  # 83 real stripped brains have at most 1,830; more may be a small head, closely cropped
SCALP_SHARE = 0.25  # of the signal, outside the brain that is found in it
AIR_HU, BONE_HU = -500, 300


def stripped_signal(scan: Scan, image: Volume) -> Volume | None:
    """Where an MRI whose skull is off has signal, on its own grid; None if the skull is on."""
    if scan is Modality.CT:
        return None
    signal = image.with_array(image.array != 0)
    signal_ml = np.count_nonzero(signal.array) * signal.grid.voxel_ml
    if signal_ml > BRAIN_ML[1]:
        return None
    if signal_ml > SURELY_STRIPPED_ML and _volume_ml(find_brain(image)) < (1 - SCALP_SHARE) * signal_ml:
        return None
    return signal


def rough_brain(scan: Scan, image: ImageFile, signal: Volume | None) -> Volume:
    """The share of brain in voxels of about 2 mm, found without knowing how the head lies."""
    if scan is not Modality.CT:
        return shrink(signal, 2.0) if signal else find_brain(image.volume)
    if image.volume.array.min() > AIR_HU or image.volume.array.max() < BONE_HU:
        raise InputError(f"{image} is not a CT in Hounsfield units with its skull; give the scan as it was taken.")
    return find_cranial_cavity(image.volume)


def check_brain_size(image: ImageFile, brain: Volume, least_ml: float = BRAIN_ML[0]) -> None:
    if not least_ml <= (volume_ml := _volume_ml(brain)) <= BRAIN_ML[1]:
        raise InputError(
            f"{image} does not look like a whole adult head, as {volume_ml:,.0f} mL of brain was found in it; "
            "check the file and its voxel size."
        )


def refuse_normalised(image: ImageFile, inside: np.ndarray) -> None:
    """`inside` holds the brain's values, among any number of zeros."""
    if np.count_nonzero(inside < 0) > 0.1 * np.count_nonzero(inside):
        raise InputError(f"{image} has been normalised to negative values; give the scanner's intensities.")


def _volume_ml(brain: Volume) -> float:
    solid = brain.array if brain.array.dtype == bool else brain.array > 0.5
    return np.count_nonzero(solid) * brain.grid.voxel_ml
