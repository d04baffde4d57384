"""What a scan's appearance says of its name: nothing, that it may be wrong, or what it surely is instead."""

from collections.abc import Mapping
from math import log

import numpy as np

from btrsuper.formats.image_file import ImageFile
from btrsuper.imaging.resampling import antialiased, resample
from btrsuper.preparation.appearance import Odds, looks_like
from btrsuper.preparation.brain_mask import BONE_HU, check_brain_size, rough_brain, stripped_signal
from btrsuper.schema.terms import T1_WEIGHTED, Modality, Scan, Sequence

LOWEST_HU = -900  # a CT of a head has air around it
SURE = 0.95
# In log odds of contrast. Plain training T1s have at most -0.4, and a study's T1c has at least 0.4 more than its T1.
SHOWN, CLEAR_GAIN = 1.0, 3.0
FEWEST_GREYS = 32  # an image with fewer is a map of labels


def appearance_of(image: ImageFile) -> Odds:
    """Of an MRI as it was read, with or without its skull."""
    if stripped_signal(Sequence.T1, image.volume):
        return looks_like(image.volume)
    brain, small = rough_brain(Sequence.T1, image, None), antialiased(image.volume, 1.0)
    check_brain_size(image, brain)
    small = small.cropped(small.grid.box_around(brain.grid.corners_mm))
    return looks_like(small.with_array(small.array * (resample(brain, small.grid).array > 0.5)))


def possible_scans(image: ImageFile) -> tuple[Scan, ...]:
    """One if it is sure; T1 and T1c, the likelier first, if only the contrast is in doubt; and else none."""
    array = image.volume.array
    if array.min() <= LOWEST_HU and array.max() >= BONE_HU:
        return (Modality.CT,)
    if len(np.unique(array[::4, ::4, ::4])) < FEWEST_GREYS:
        return ()
    odds = appearance_of(image)
    return tuple(sorted(surely_among(odds), key=lambda name: -odds[name]))


def surely_among(odds: Odds) -> tuple[Sequence, ...]:
    groups = [*((name,) for name in Sequence), T1_WEIGHTED]
    return next((group for group in groups if sum(odds[name] for name in group) >= SURE), ())


def looks_plain(odds: Odds) -> bool:
    """Whether a T1-weighted scan looks more as if no contrast had been given than as if some had."""
    return odds[Sequence.T1] > odds[Sequence.T1C]


def contrast_gain(t1: Odds, t1c: Odds) -> float:
    """How much more the second looks as if contrast had been given, in log odds."""
    return _contrast_odds(t1c) - _contrast_odds(t1)


def shows_contrast(odds: Mapping[Scan, Odds]) -> bool:
    """Whether the T1c looks so much as if contrast had been given that "it does not enhance" can be said of a mass."""
    t1c = odds[Sequence.T1C]
    gains = Sequence.T1 in odds and contrast_gain(odds[Sequence.T1], t1c) >= CLEAR_GAIN
    return _contrast_odds(t1c) >= SHOWN or (gains and not looks_plain(t1c))


def true_names(odds: Mapping[Scan, Odds]) -> dict[Scan, Sequence]:
    """The scans that surely are another sequence, and which.

    A T1c is never called plain here: the network goes by the vessels, and an enhancing tumour may still prove it wrong.
    """
    names: dict[Scan, Sequence] = {}
    for name, own in odds.items():
        among = surely_among(own)
        if among and name not in among and not (name in T1_WEIGHTED and among[0] in T1_WEIGHTED):
            names[name] = among[0]
    t1, t1c = (odds.get(name) if name not in names else None for name in T1_WEIGHTED)
    if t1 and t1c and contrast_gain(t1, t1c) <= -CLEAR_GAIN:
        names |= {Sequence.T1: Sequence.T1C, Sequence.T1C: Sequence.T1}
    elif t1 and not t1c and surely_among(t1) == (Sequence.T1C,):
        names[Sequence.T1] = Sequence.T1C
    return names


def _contrast_odds(odds: Odds) -> float:
    return log((odds[Sequence.T1C] + 1e-9) / (odds[Sequence.T1] + 1e-9))
