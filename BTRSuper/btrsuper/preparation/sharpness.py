"""How sharp a scan is along its worst axis. A prepared study's header no longer tells how thick its slices were."""

import numpy as np

from btrsuper.imaging.resampling import resample
from btrsuper.imaging.volume import Grid, Volume

CENTRE = Grid.spanning((-32, -40, -16), (32, 24, 40), 1.0)  # of the head frame, around the ventricles
STEP_MM = 4
BLURRED, SHARPER_BY = 0.3, 0.07  # contrast agent alone adds up to 0.05


def is_far_sharper(image: Volume, than: Volume) -> bool:
    own = sharpness(than)
    return own < BLURRED and sharpness(image) >= own + SHARPER_BY


def sharpness(image: Volume) -> float:
    """The change of signal over 1 mm as a share of that over STEP_MM: about 0.28 on thick slices, 0.4 on thin."""
    centre = resample(image, CENTRE).array
    shares = []
    for axis in range(3):
        along = np.moveaxis(centre, axis, 0)
        near, far = (np.abs(along[step:] - along[:-step]).mean() for step in (1, STEP_MM))
        shares.append(near / max(far, 1e-9))
    return float(min(shares))
