"""Smooth random fields."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_matrix


def smooth_noise(rng: np.random.Generator, shape: Sequence[int], voxels: float, channels: int = 1) -> Tensor:
    """Noise of standard deviation about 1, shaped (channels, *shape), whose bumps are about `voxels` wide."""
    knots = [int(size / voxels) + 2 for size in shape]
    matrices = [
        as_tensor(gaussian_matrix(count, 0.6, np.linspace(0, count - 1, size)))
        for count, size in zip(knots, shape, strict=True)
    ]
    return filter_axes(as_tensor(2.5 * rng.standard_normal((channels, *knots), np.float32)), matrices)
