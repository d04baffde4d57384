"""The hemispheres and ventricles as the anatomy network sees them, with no atlas and no tumour mask."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from btrsuper.anatomy import network
from btrsuper.anatomy.network import HALF_WIDTH_MM, SPACING_MM, STRIDE, AnatomyNetwork, levelled, load_network
from btrsuper.devices import network_dtype
from btrsuper.imaging.resampling import as_tensor, coordinates, resample
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head

LEAST_BRAIN = 0.9  # of a voxel, for the midline to be known there


@dataclass(frozen=True, eq=False)
class Outlines:
    """Shares of each voxel of a 2 mm slab of the head frame that is symmetric about x = 0."""

    grid: Grid
    right: np.ndarray
    lateral_ventricles: np.ndarray
    midline_ventricles: np.ndarray  # the third and fourth
    brain: np.ndarray

    @property
    def midline_x_mm(self) -> np.ndarray:
        """Over the grid's (y, z): the length of each left-to-right line that lies in the left hemisphere."""
        return HALF_WIDTH_MM - SPACING_MM * self.right.sum(axis=0)

    @property
    def blur_mm(self) -> np.ndarray:
        """How gradually one hemisphere turns into the other: about 1 where every scan is sure and they agree."""
        return SPACING_MM * (self.right * (1 - self.right)).sum(axis=0)

    @property
    def ventricles(self) -> Volume:
        """Two channels, in whole percent of each voxel: the lateral ventricles, and the third and fourth."""
        shares = np.stack([self.lateral_ventricles, self.midline_ventricles])
        return Volume(np.rint(100 * shares).astype(np.uint8), self.grid.affine)

    @property
    def all_ventricles(self) -> Volume:
        return Volume(self.lateral_ventricles + self.midline_ventricles, self.grid.affine)

    @property
    def in_brain(self) -> np.ndarray:
        """Where the midline has brain on both sides."""
        near = np.abs(self.grid.axis_mm(0)[:, None, None] - self.midline_x_mm) <= 2 * SPACING_MM
        return np.asarray((self.brain * near).sum(axis=0) >= LEAST_BRAIN * near.sum(axis=0))


def find_outlines(head: Head, device: torch.device) -> Outlines:
    """The mean over every scan and its mirror image, each counting only inside its own field of view."""
    grid, dtype = _slab(head), network_dtype(device)
    head_mm, model = coordinates(grid, device)[None], _bundled(device)
    total = torch.zeros((len(network.OUTPUTS), *grid.shape), device=device)
    votes = torch.zeros(grid.shape, device=device)
    for scan in head.images.values():
        image = as_tensor(levelled(scan, grid), device)
        with torch.inference_mode(), torch.autocast(device.type, dtype, enabled=dtype is not torch.float32):
            plain, mirrored = model(torch.stack([image, image.flip(0)]), head_mm).sigmoid()
        mirrored = mirrored.flip(1)
        mirrored[network.RIGHT] = 1 - mirrored[network.RIGHT]
        seen = image > 0
        total += seen * (plain + mirrored) / 2
        votes += seen
    right, lateral, midline = (total / votes.clamp(min=1)).cpu().numpy()
    brain = resample(head.brain, grid).array * (votes > 0).cpu().numpy()
    right = brain * right + (1 - brain) * (grid.axis_mm(0) > 0)[:, None, None]
    return Outlines(grid, right, brain * lateral, brain * midline, brain)


def _slab(head: Head) -> Grid:
    low, high, block_mm = head.alignment.low_mm, head.alignment.high_mm, STRIDE * SPACING_MM
    high = low + block_mm * np.ceil((high - low) / block_mm)
    return Grid.spanning([-HALF_WIDTH_MM, *low[1:]], [HALF_WIDTH_MM, *high[1:]], SPACING_MM)


@cache
def _bundled(device: torch.device) -> AnatomyNetwork:
    return load_network(network.BUNDLED).placed(device)
