"""MRI that was z-scored, or otherwise scaled to negative values, brought back to a zero that means no signal."""

from dataclasses import replace

import numpy as np

from btrsuper.formats.image_file import ImageFile

NEGATIVE_SHARE = 0.1  # of the voxels that are not zero; interpolation leaves fewer
LOWEST_SCORE = -50  # a CT's air and a phase-sensitive image lie far below
DARKEST_PERCENTILE = 0.02


def with_true_zero(image: ImageFile) -> ImageFile:
    """Any other image is returned as it is. The scale does not matter, as MRI has no unit."""
    array = image.volume.array
    thinned = array[::4, ::4, ::4]
    if array.dtype.kind != "f" or np.count_nonzero(thinned < 0) <= NEGATIVE_SHARE * np.count_nonzero(thinned):
        return image
    if (lowest := array.min()) < LOWEST_SCORE:
        return image
    background = np.median(array[:: array.shape[0] - 1, :: array.shape[1] - 1, :: array.shape[2] - 1])  # the corners
    outside = array == background
    if outside.mean() < 0.2 or outside.all():  # noise, around a head that has its skull
        return replace(image, volume=image.volume.with_array(array - lowest))
    # A background that was set to 0 afterwards says nothing. The darkest fluid is then the nearest thing to no signal.
    zero = min(background, np.percentile(array[~outside], DARKEST_PERCENTILE))
    restored = np.where(outside, 0, np.maximum(array - zero, 1e-3)).astype(np.float32)
    return replace(image, volume=image.volume.with_array(restored))
