"""A study on coarse voxels, which are ample for a sign that is meant to be gross."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.outlines import Outlines
from btrsuper.imaging.resampling import resample, resample_labels
from btrsuper.imaging.shapes import most_central
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head

SPACING_MM = 2.0
MARGIN = 2  # voxels. At the brain's surface, stripping leaves dura and fat; around a mask, signal fades


class Blob(NamedTuple):
    volume_ml: float
    centre_mm: np.ndarray


@dataclass(frozen=True, eq=False)
class Overview:
    """Its arrays lie on a head-frame grid that is symmetric about x = 0."""

    head: Head
    segmentation: Volume
    outlines: Outlines

    @cached_property
    def grid(self) -> Grid:
        return self.head.alignment.grid(SPACING_MM)

    @cached_property
    def brain(self) -> Volume:
        return Volume(self.placed(self.head.brain) > 0.5, self.grid.affine)

    @cached_property
    def marked(self) -> np.ndarray:
        return resample_labels(self.segmentation, self.grid).array > 0

    @cached_property
    def ventricle_shares(self) -> np.ndarray:
        return self.placed(self.outlines.all_ventricles)

    @cached_property
    def unmarked(self) -> np.ndarray:
        """Brain that lies clear of its own surface, the ventricles and the segmentation."""
        near = ndimage.binary_dilation(self.marked | (self.ventricle_shares > 0.5), iterations=MARGIN)
        return ndimage.binary_erosion(self.brain.array, iterations=MARGIN) & ~near

    def placed(self, volume: Volume) -> np.ndarray:
        return resample(volume, self.grid).array

    def largest(self, mask: np.ndarray, thickness: int = 1) -> Blob:
        """The largest piece of what is at least so many voxels thick. With none, its volume is 0."""
        pieces, count = ndimage.label(ndimage.grey_opening(mask, thickness))
        if not count:
            return Blob(0.0, np.zeros(3))
        points_mm = self.grid.to_mm(np.argwhere(pieces == np.bincount(pieces[pieces > 0]).argmax()))
        return Blob(len(points_mm) * self.grid.voxel_ml, most_central(points_mm))
