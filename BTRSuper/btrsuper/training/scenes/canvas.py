"""A piece of a head that can be painted on."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import Tissue
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.bounds import MOST, WHOLE, bounds_of_tissue
from btrsuper.training.cases import FLAIR, T1, T1C, Case

THICK_MM = 2.5


@dataclass
class Canvas:
    """`images` are the case's four sequences, `bounds` its labels, and `points_mm` the voxels' places in the head.

    `source_mm` is where in the case each voxel came from. `needed` are the sequences without which the labels would
    be guesswork.
    """

    case: Case
    grid: Grid
    rng: Generator
    points_mm: Tensor
    source_mm: Tensor
    images: Tensor
    brain: Tensor
    bounds: Tensor
    gain: np.ndarray
    needed: set[int] = field(default_factory=set)
    untouched: bool = True  # by paint

    @cached_property
    def spacing_mm(self) -> float:
        return float(self.grid.spacing_mm.mean())

    @cached_property
    def depth_mm(self) -> Tensor:
        return self.case.head.depth_mm.at(self.points_mm)[0]

    @cached_property
    def grain(self) -> Tensor:
        """What painted tissue is multiplied by, to be as uneven as the real."""
        slow, fast = self.noise(self.rng.uniform(4, 12), 4), self.noise(self.rng.uniform(1, 2.5), 4)
        return 1 + self.rng.uniform(0.01, 0.06) * slow + self.rng.uniform(0.01, 0.04) * fast

    def tensor(self, values: ArrayLike) -> Tensor:
        return as_tensor(np.asarray(values), self.images.device)

    def each(self, values: ArrayLike) -> Tensor:
        """A value for each channel."""
        return self.tensor(values).view(-1, 1, 1, 1)

    def noise(self, wavelength_mm: float, channels: int = 1) -> Tensor:
        knots = [min(int(size * self.spacing_mm / wavelength_mm) + 2, size) for size in self.grid.shape]
        return smooth_noise(self.grid.shape, knots, channels, self.rng, self.images.device)

    def blurred(self, image: Tensor, sigma_mm: float) -> Tensor:
        sigma = max(round(4 * sigma_mm / self.spacing_mm) / 4, 0.25)
        return filter_axes(image, _filters(self.grid.shape, sigma, image.device))

    def distance_mm(self, centre_mm: ArrayLike | Tensor) -> Tensor:
        centre = centre_mm if isinstance(centre_mm, Tensor) else self.tensor(centre_mm)
        return (self.points_mm - centre).norm(dim=-1)

    def inside(self, outside_mm: Tensor, softness_mm: float = 0.2) -> Tensor:
        """Each voxel's share of a shape in the brain, given how far outside the shape it is."""
        return torch.sigmoid(outside_mm * (-1 / (softness_mm + 0.2 * self.spacing_mm))) * self.brain

    def paint(self, share: Tensor, signal: Tensor | np.ndarray, label: Tissue | ArrayLike | None) -> None:
        """`label` is a tissue or its bounds, and None leaves the labels as they are."""
        signal = signal if isinstance(signal, Tensor) else self.each(signal)
        change = share * (signal * self.grain - self.images)
        if (slice_mm := self.case.head.slice_mm) > THICK_MM:
            change = thicken_slices(change, 3, slice_mm / self.spacing_mm) * self.brain
        self.images, self.untouched = self.images + change, False
        if label is not None:
            self.label(share, label)

    def label(self, share: Tensor, label: Tissue | ArrayLike) -> None:
        bounds = bounds_of_tissue(label) if isinstance(label, Tissue) else label
        self.bounds = self.bounds.lerp(self.each(bounds), share)

    def paint_oedema(self, outside_mm: Tensor, reach_mm: float | Tensor) -> None:
        """It runs furthest in white matter, and spares fluid and any lesion that is there already."""
        rng, seen = self.rng, next((channel for channel in (T1, T1C, FLAIR) if self.gain[channel]), None)
        solid = white = self.brain
        if seen is not None:
            anatomy = self.blurred(self.images[seen], 1)
            solid = torch.sigmoid((anatomy - 0.75) * 25)
            white = solid if seen == FLAIR else torch.sigmoid((anatomy - 1.0) * 16)
        reach = reach_mm * (0.2 + 0.8 * white) * (1 + 0.3 * self.noise(14)[0])
        share = self.inside(outside_mm - reach, rng.uniform(0.2, 0.8)) * solid * (1 - self.bounds[MOST + WHOLE])
        strength = rng.uniform(0.5, 1.2)
        signal = 1 + strength * np.array([-0.1, -0.1, 0.55, 0.65]) * rng.uniform(0.7, 1.3, 4)
        self.paint(share, self.each(signal) * self.images.clamp(0.6, 1.4) ** 0.25, Tissue.EDEMA)


def smooth_noise(
    shape: tuple[int, ...], knots: list[int], channels: int, rng: Generator, device: torch.device
) -> Tensor:
    """Of standard deviation about 1, shaped (channels, *shape)."""
    source = torch.Generator(device).manual_seed(int(rng.integers(1 << 62)))
    noise = torch.randn((1, channels, *knots), generator=source, device=device)
    if tuple(knots) == tuple(shape):
        return noise[0]
    return functional.interpolate(1.8 * noise, shape, mode="trilinear", align_corners=True)[0]


@lru_cache(maxsize=256)
def _filters(shape: tuple[int, ...], sigma: float, device: torch.device) -> list[Tensor]:
    return gaussian_filters(shape, sigma, device)
