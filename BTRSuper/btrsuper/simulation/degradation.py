"""A real head as a worse examination would show it. Its truth stays the same, so failures can be made at will."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, resample, shrink
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head

Degradation = Callable[[Volume, np.random.Generator], np.ndarray]


def thicken_slices(image: Tensor, axis: int, thickness: float) -> Tensor:
    """Average slabs of `thickness` voxels and interpolate back, as resampling a thick-slice scan does."""
    size = image.shape[axis]
    return (image.movedim(axis, -1) @ _thickening(size, round(size / thickness), image.device)).movedim(-1, axis)


@cache
def _thickening(size: int, slabs: int, device: torch.device) -> Tensor:
    averaged = functional.adaptive_avg_pool1d(torch.eye(size)[None], slabs)
    return functional.interpolate(averaged, size, mode="linear")[0].to(device)


def _thick(image: Volume, rng: np.random.Generator) -> np.ndarray:
    axis = int(rng.integers(3))
    return thicken_slices(as_tensor(image.array), axis, rng.uniform(6, 10) / image.grid.spacing_mm[axis]).numpy()


def _noisy(image: Volume, rng: np.random.Generator) -> np.ndarray:
    grain = rng.standard_normal(image.grid.shape, np.float32)
    return np.abs(image.array + rng.uniform(0.1, 0.3) * np.median(image.array[image.array > 0]) * grain)


def _shaded(image: Volume, rng: np.random.Generator) -> np.ndarray:
    """Brighter towards a coil on one side of the head."""
    coil_mm = Rotation.random(random_state=rng).apply([110, 0, 0])
    coarse = shrink(image, 8)
    points_mm = coarse.grid.to_mm(np.moveaxis(np.indices(coarse.grid.shape), 0, -1))
    gain = 1 + rng.uniform(0.4, 1.2) * np.exp(-np.square(points_mm - coil_mm).sum(axis=-1) / (2 * 60**2))
    return image.array * resample(coarse.with_array(gain), image.grid, padding="border").array


def _ghosted(image: Volume, rng: np.random.Generator) -> np.ndarray:
    """Movement during the scan lays shifted copies over it, along the direction of phase encoding."""
    axis, share = int(rng.integers(2)), rng.uniform(0.3, 0.6)
    steps = rng.uniform(-14, 14, 3) / image.grid.spacing_mm[axis]
    return (1 - share) * image.array + share * np.mean([np.roll(image.array, round(step), axis) for step in steps], 0)


def _faint(image: Volume, rng: np.random.Generator) -> np.ndarray:
    """Whatever is brighter than normal brain loses most of its contrast."""
    usual = np.percentile(image.array[image.array > 0], 60)
    return np.minimum(image.array, usual + rng.uniform(0.2, 0.5) * (image.array - usual))


def _misplaced(image: Volume, rng: np.random.Generator) -> np.ndarray:
    motion = np.eye(4)
    motion[:3, 3] = rng.normal(0, 2.5, 3)
    return resample(image, Grid(image.grid.shape, motion @ image.affine)).array


DEGRADATIONS: dict[str, Degradation] = {
    "thick slices": _thick,
    "noise": _noisy,
    "shading": _shaded,
    "ghosting": _ghosted,
    "faint": _faint,
    "misplaced": _misplaced,
}


def degraded(head: Head, name: str, rng: np.random.Generator) -> Head:
    """Each scan suffers its own share of one of the DEGRADATIONS."""
    images = {
        scan: image.with_array((DEGRADATIONS[name](image, rng) * (image.array > 0)).astype(np.float32))
        for scan, image in head.images.items()
    }
    return replace(head, images=images)
