"""Which sequence a given mask was drawn on, which matters where the patient moved between them."""

import numpy as np
from scipy import ndimage

from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import sample_at
from btrsuper.imaging.volume import Volume, transform
from btrsuper.preparation.head import Head

AROUND_MM = 5
MOST_POINTS = 50_000


def mask_to_head(mask: Volume, study: Study, head: Head) -> np.ndarray:
    """A mask moves as the sequence whose voxels it shares. If several have them, the images decide."""
    to_head = head.alignment.world_to_head
    owners = [name for name in head.motions if study.images[name].volume.grid.shares_voxels(mask.grid)]
    if study.mask_on_reference or not owners or not mask.array.any():
        return to_head
    choices = [to_head @ head.motions[name] for name in owners]
    if len(choices) == 1:
        return choices[0]
    reach = np.ceil(AROUND_MM / mask.grid.spacing_mm).astype(int)
    mask = mask.tight(reach)
    near = ndimage.maximum_filter(mask.array > 0, 2 * reach + 1)
    step = np.count_nonzero(near) // MOST_POINTS + 1
    points, labels = mask.with_array(near).points_mm()[::step], mask.array[near][::step]
    return max(choices, key=lambda matrix: _explained(labels, transform(matrix, points), head))


def _explained(labels: np.ndarray, points: np.ndarray, head: Head) -> float:
    """The share of the signal's variance that the labels account for, summed over the sequences."""
    total = 0.0
    for image in head.images.values():
        values = sample_at(image, points)
        values, own = values[values > 0], labels[values > 0]
        if values.size and values.var():
            means = np.bincount(own, values) / np.bincount(own).clip(min=1)
            total += float(means[own].var() / values.var())
    return total
