"""Greedy compositive registration on local correlation: the optimiser, which knows nothing of heads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from btrsuper.imaging.resampling import (
    as_tensor,
    coordinates,
    filter_axes,
    gaussian_filters,
    resample,
    sample,
    shrink,
    to_sampling,
)
from btrsuper.imaging.volume import Grid, Volume, bounding_box

WINDOW = 1.6  # the correlation window's standard deviation, in voxels of the level
FLAT_VARIANCE = 4e-4  # of images whose white matter is 1: a window with less is noise, and pulls little
MIN_JACOBIAN = 0.05
UNFOLDING_REACH = 10  # in voxels: smoothing a fold changes and reads nothing further off


@dataclass(frozen=True)
class Level:
    """One resolution. `step`, and the blurs of each update (`fluid`) and of their sum (`elastic`), are in voxels."""

    grid: Grid
    iterations: int
    fluid: float = 2.0
    elastic: float = 0.5
    step: float = 0.5
    flat_variance: float = FLAT_VARIANCE
    constraint: Callable[[Tensor], Tensor] = lambda field: field  # corrects the field before and after every step


def deform(
    fixed: Volume,
    weight: Volume,
    moving: Volume,
    levels: Sequence[Level],
    device: torch.device,
) -> tuple[Volume, Volume]:
    """The displacement d, in mm and free of folds, for which moving(x + d(x)) matches fixed(x) where `weight` is 1.

    Also returns the local correlation that it reaches. Both are on the last level's grid.
    """
    displacement = Volume(np.zeros((3, *levels[0].grid.shape), np.float32), levels[0].grid.affine)
    for level in levels:
        match = _Match(fixed, weight, moving, level.grid, level.flat_variance, device)
        field = as_tensor(resample(displacement, level.grid, padding="border").array, device)
        field = _descend(field, match, level)
        displacement = Volume(field.cpu().numpy(), level.grid.affine)
    if level.flat_variance != FLAT_VARIANCE:  # so that correlations can be compared
        match = _Match(fixed, weight, moving, level.grid, FLAT_VARIANCE, device)
    return displacement, displacement.with_array(match.correlation(field).cpu().numpy())


def jacobian(field: Tensor, spacing_mm: float) -> Tensor:
    """The determinant of x + field(x) by forward and by backward differences, whichever is less."""
    steps = [field.diff(dim=axis + 1) / spacing_mm for axis in range(3)]
    for axis, step in enumerate(steps):
        step[axis] += 1
    determinants = []
    for own in (slice(1, None), slice(None, -1)):
        inner = slice(1, -1)
        a, b, c = steps[0][:, own, inner, inner], steps[1][:, inner, own, inner], steps[2][:, inner, inner, own]
        terms = [a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3)]
        determinants.append(terms[0] + terms[1] + terms[2])
    return torch.nn.functional.pad(torch.minimum(determinants[0], determinants[1]), [1] * 6, value=1.0)


class _Match:
    """The two images at one resolution, and which way each voxel should move to raise their local correlation."""

    def __init__(
        self, fixed: Volume, weight: Volume, moving: Volume, grid: Grid, flat: float, device: torch.device
    ) -> None:
        self.flat = flat
        spacing_mm = float(grid.spacing_mm[0])
        self.fixed = as_tensor(resample(shrink(fixed, spacing_mm / 2, 0.35 * spacing_mm), grid).array, device)
        self.weight = as_tensor(resample(shrink(weight, spacing_mm), grid, padding="border").array, device)
        moving = shrink(moving, spacing_mm / 2, 0.3 * spacing_mm)
        self.moving = as_tensor(moving.array[None], device)
        self.home = coordinates(grid.moved(to_sampling(moving.grid)), device)
        self.to_moving = as_tensor(to_sampling(moving.grid)[:3, :3].T, device)
        self.window = gaussian_filters(grid.shape, WINDOW, device)
        self.coverage = filter_axes(self.weight, self.window).clamp_(min=1e-2)
        self.fixed_mean = self._mean(self.fixed)
        self.fixed_variance = (self._mean(self.fixed**2) - self.fixed_mean**2).clamp_(min=0) + flat

    def _mean(self, image: Tensor) -> Tensor:
        return filter_axes(image * self.weight, self.window).div_(self.coverage)

    def _moments(self, field: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        where = torch.addmm(self.home.view(-1, 3), field.flatten(1).T, self.to_moving).view(self.home.shape)
        warped = sample(self.moving, where)[0]
        mean = self._mean(warped)
        variance = self._mean(warped**2).addcmul_(mean, mean, value=-1).clamp_(min=0).add_(self.flat)
        return warped, mean, variance, self._mean(warped * self.fixed).addcmul_(mean, self.fixed_mean, value=-1)

    def correlation(self, field: Tensor) -> Tensor:
        _, _, variance, covariance = self._moments(field)
        return covariance / (variance * self.fixed_variance).sqrt()

    def force(self, field: Tensor) -> Tensor:
        warped, mean, variance, covariance = self._moments(field)
        unexplained = self.fixed - self.fixed_mean - covariance / variance * (warped - mean)
        pull = unexplained.mul_(self.weight).mul_((variance * self.fixed_variance).rsqrt_())
        force = torch.zeros_like(field)
        for axis, size in enumerate(warped.shape):
            ahead, behind = warped.narrow(axis, 2, size - 2), warped.narrow(axis, 0, size - 2)
            torch.sub(ahead, behind, out=force[axis].narrow(axis, 1, size - 2))
        return force.mul_(pull)


def _descend(field: Tensor, match: _Match, level: Level) -> Tensor:
    grid, device = level.grid, field.device
    spacing_mm = float(grid.spacing_mm[0])
    fluid, elastic = (gaussian_filters(grid.shape, sigma, device) for sigma in (level.fluid, level.elastic))
    home = coordinates(grid.moved(to_sampling(grid)), device)
    to_field = as_tensor(to_sampling(grid)[:3, :3].T, device)
    field = level.constraint(field)
    for iteration in range(level.iterations):
        update = filter_axes(match.force(field), fluid)
        # Steps level off softly at `step`, so that the strongest edges do not set everyone's pace, and shrink
        # towards the end, so that the field settles.
        squared = update.square().sum(0)
        typical = 2 * (squared.square().sum() / squared.sum().clamp(min=1e-20))
        length_mm = level.step * spacing_mm * min(1.0, 2 * (1 - iteration / level.iterations))
        update *= squared.add_(typical / 4 + 1e-20).rsqrt_().mul_(length_mm)
        where = torch.addmm(home.view(-1, 3), update.flatten(1).T, to_field).view(home.shape)
        field = level.constraint(filter_axes(update.add_(sample(field, where, padding="border")), elastic))
    return _unfold(field, spacing_mm)


def _unfold(field: Tensor, spacing_mm: float) -> Tensor:
    """Smooth the field wherever it folds, or nearly does, until it no longer does."""
    region = field  # a view, which closes in on the folds that are left
    for _ in range(50):
        folded = jacobian(region, spacing_mm) < MIN_JACOBIAN
        if not folded.any():
            break
        box = bounding_box(folded.cpu().numpy(), UNFOLDING_REACH)
        region, blur = region[:, *box], gaussian_filters(folded[box].shape, 1.0, field.device)
        near = filter_axes(folded[box].float(), blur).mul_(30).clamp_(max=1)
        region.lerp_(filter_axes(region, blur), near)
    return field
