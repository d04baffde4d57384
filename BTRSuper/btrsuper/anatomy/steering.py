"""Comparing a registration's midline with the anatomy network's, and holding it near that."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from btrsuper.anatomy.outlines import Outlines
from btrsuper.imaging.resampling import as_tensor, coordinates, gaussian_filters, sample, to_sampling
from btrsuper.imaging.volume import Grid, transform

SMOOTHING_MM = 3.0
CENTRE_MM = ((-25, 28), (-8, 28))  # the head frame's y and z around the septum and the third ventricle
OUTWARD = 0.04  # of its shift, which the network may fall short by
PUSH_REACH_MM = 14.0  # the standard deviation, from left to right, of what moves with the midline


@dataclass(frozen=True, eq=False)
class Disagreement:
    """How far the image has pulled the registration's midline from the network's. The point is in the head frame."""

    central_mm: float  # the most around the septum and third ventricle
    central_point_mm: np.ndarray
    network_blur_mm: float  # the mean of `Outlines.blur_mm` around the septum and third ventricle


def compare(registered_x_mm: np.ndarray, outlines: Outlines) -> Disagreement:
    """`registered_x_mm` lies over the (y, z) of the outlines' grid."""
    x, y, z = outlines.midline_x_mm, outlines.grid.axis_mm(1), outlines.grid.axis_mm(2)
    apart = (registered_x_mm - x) * outlines.in_brain
    apart = np.abs(ndimage.gaussian_filter(apart, SMOOTHING_MM / outlines.grid.spacing_mm[1:]))
    (back, front), (bottom, top) = CENTRE_MM
    central = np.outer((y > back) & (y < front), (z > bottom) & (z < top))
    apart *= central
    row, column = np.unravel_index(np.argmax(apart), apart.shape)
    point_mm = np.array([x[row, column], y[row], z[column]])
    return Disagreement(float(apart[row, column]), point_mm, float(outlines.blur_mm[central].mean()))


class Corridor:
    """A constraint on fields on `grid`: the template's midline stays within `slack_mm` of the network's.

    It has more room in the direction of a shift. A field that is within the corridor is returned unchanged.
    """

    def __init__(
        self, outlines: Outlines, slack_mm: float, grid: Grid, head_to_template: np.ndarray, device: torch.device
    ) -> None:
        section = np.stack([outlines.midline_x_mm, outlines.in_brain])
        indices = outlines.grid.to_index(coordinates(grid).numpy()[0])
        x_mm, known = (
            ndimage.map_coordinates(values, np.moveaxis(indices[..., 1:], -1, 0), order=1, mode="nearest")
            for values in section
        )
        y_mm, z_mm = grid.axis_mm(1)[:, None], grid.axis_mm(2)
        reaches_mm = [side * (slack_mm + OUTWARD * (side * x_mm).clip(min=0)) for side in (-1, 1)]
        walls = np.stack([np.stack(np.broadcast_arrays(x_mm + reach, y_mm, z_mm), -1) for reach in reaches_mm])
        self.walls = as_tensor(transform(to_sampling(grid), walls), device)
        self.at_rest = as_tensor(transform(head_to_template, walls)[..., 0], device)
        self.to_template_x = as_tensor(head_to_template[0, :3], device)
        self.known = as_tensor(known, device)
        self.blurs = gaussian_filters(grid.shape[1:], SMOOTHING_MM / grid.spacing_mm[1], device)
        across_mm = grid.axis_mm(0)[:, None, None] - ndimage.gaussian_filter(x_mm, 1)
        self.push = as_tensor(np.exp(-0.5 * (across_mm / PUSH_REACH_MM) ** 2) / head_to_template[0, 0], device)

    def __call__(self, field: Tensor) -> Tensor:
        left, right = self.at_rest + sample(field, self.walls, padding="border").movedim(0, -1) @ self.to_template_x
        trespass = (left.clamp(min=0) + right.clamp(max=0)) * self.known
        along_y, along_z = self.blurs
        field[0] -= self.push * (along_y @ trespass @ along_z.T)
        return field
