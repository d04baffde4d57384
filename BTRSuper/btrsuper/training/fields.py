"""Volumes that can lie on any device, and be read at any points."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, sample, to_sampling
from btrsuper.imaging.volume import Grid, Volume

BYTE = 255  # a share of 1, in a field of bytes


@dataclass(frozen=True, eq=False)
class Field:
    """`values` are shaped (channel, x, y, z): float16, or bytes for shares from 0 to 1."""

    values: Tensor
    affine: np.ndarray

    @classmethod
    def of(cls, volume: Volume) -> "Field":
        return cls(as_tensor(volume.array).reshape(-1, *volume.grid.shape).half(), volume.affine)

    @classmethod
    def of_shares(cls, volume: Volume) -> "Field":
        return cls((as_tensor(volume.array) * BYTE).round_().clamp_(0, BYTE).byte(), volume.affine)

    @property
    def grid(self) -> Grid:
        return Grid(tuple(self.values.shape[1:]), self.affine)

    @property
    def volume(self) -> Volume:
        return Volume(_as_float(self.values).cpu().numpy(), self.affine)

    def to(self, device: torch.device) -> "Field":
        return Field(self.values.to(device), self.affine)

    def at(self, points_mm: Tensor, padding: str = "zeros") -> Tensor:
        """Interpolated values at points shaped (..., 3), with the channels first."""
        values, grid = self.values, self.grid
        if points_mm.is_cpu:  # where reading only a part pays; a GPU would have to stop to say which
            low, high = (
                np.array([float(end(axis)) for axis in points_mm.unbind(-1)]) for end in (torch.min, torch.max)
            )
            box = grid.box_around(np.stack(np.meshgrid(*zip(low, high, strict=True)), -1).reshape(-1, 3))
            values, grid = values[:, *box], grid.cropped(box)
        return sample(_as_float(values), moved(points_mm, to_sampling(grid)), padding=padding)


def moved(points: Tensor, matrix: np.ndarray) -> Tensor:
    """Points shaped (..., 3) under a 4 × 4 affine."""
    rows = as_tensor(matrix[:3], points.device)
    return functional.linear(points, rows[:, :3], rows[:, 3])


def _as_float(values: Tensor) -> Tensor:
    return values / BYTE if values.dtype is torch.uint8 else values.float()
