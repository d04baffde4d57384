"""A study as training holds it: in the head frame, at one stage's resolution."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.imaging.resampling import antialiased, resample
from btrsuper.imaging.volume import Grid, Volume, bounding_box, transform
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.inputs import BRAIN, Channels, Stage
from btrsuper.training.bounds import CAVITY, MOST, WHOLE
from btrsuper.training.fields import Field

SEQUENCES = (Sequence.T1, Sequence.T1C, Sequence.T2, Sequence.FLAIR)  # the order of a case's channels
T1, T1C, T2, FLAIR = range(len(SEQUENCES))
POINTS_PER_REGION = 4000
MOST_LEFT_OVER_ML = 1.5  # of tumour in a hemisphere that counts as sound
MARGIN_VOXELS = 4


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is known of a head besides its images."""

    depth_mm: Field  # below the dura
    swelling: Field  # three channels that lead into the lateral ventricles, then how freely the brain can move
    points_mm: np.ndarray  # spread over the brain, outside the ventricles
    point_depths_mm: np.ndarray
    fluid: np.ndarray  # the ventricles' signal in each sequence
    slice_mm: float  # of the thickest scan
    stacks: np.ndarray  # for each sequence: four numbers that take a point to its slice, and how many slices there are
    head_to_template: np.ndarray
    synthetic: bool

    @property
    def box_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """Opposite corners of the brain's box."""
        return self.points_mm.min(axis=0).round() - 5, self.points_mm.max(axis=0).round() + 5

    def locations_at(self, points_mm: np.ndarray) -> np.ndarray:
        """Each point's Location by its place in that enum, as the affine alignment has it."""
        return look_up(Layer.LOCATIONS, transform(self.head_to_template, points_mm)).astype(int) - 1


@dataclass(frozen=True, eq=False)
class Truth:
    """`bounds` are those of `training.bounds`, and `points_mm` lie in each of its regions.

    `sound_side` is the sign of x in a hemisphere that is known to be nearly free of tumour, or 0. That hemisphere
    alone would have the mean signal `sound_mean`, and the gain `sound_gain`.
    """

    bounds: Field
    points_mm: tuple[np.ndarray, ...]
    complete: bool  # every voxel is known
    sound_side: int
    sound_mean: np.ndarray
    sound_gain: np.ndarray

    @classmethod
    def of(cls, bounds: Volume, images: Field, gain: np.ndarray, stage: Stage) -> "Truth":
        possible = (bounds.array[MOST + WHOLE] > 0) | (bounds.array[MOST + CAVITY] > 0)
        bounds = bounds.cropped(bounding_box(possible, MARGIN_VOXELS) if possible.any() else (slice(0, 4),) * 3)
        least, most = bounds.array[:MOST], bounds.array[MOST:]
        rightward = bounds.with_array(most[WHOLE] + most[CAVITY] > 0).points_mm()[:, 0]
        fewest, side = min((np.count_nonzero(side * rightward > -1), side) for side in (-1, 1))
        return cls(
            Field.of_shares(antialiased(bounds, stage.spacing_mm)),
            tuple(spread(bounds.with_array(region > 0.5)) for region in least),
            np.array_equal(least, most),
            side if fewest * bounds.grid.voxel_ml <= MOST_LEFT_OVER_ML else 0,
            *_of_half(images, gain, side),
        )


@dataclass(frozen=True, eq=False)
class Case:
    """`images` are the SEQUENCES over their means, and the brain mask. `gain` is as in `Channels`."""

    images: Field
    gain: np.ndarray
    head: Surroundings
    truth: Truth | None = None

    @classmethod
    def of(cls, channels: Channels, head: Surroundings, bounds: Volume | None, stage: Stage) -> "Case":
        case = cls(Field.of(antialiased(channels.volume, stage.spacing_mm)), channels.gain, head)
        return case.labelled(bounds, stage) if bounds else case

    def labelled(self, bounds: Volume, stage: Stage) -> "Case":
        return replace(self, truth=Truth.of(bounds, self.images, self.gain, stage))

    def to(self, device: torch.device) -> "Case":
        head = replace(self.head, depth_mm=self.head.depth_mm.to(device), swelling=self.head.swelling.to(device))
        truth = self.truth and replace(self.truth, bounds=self.truth.bounds.to(device))
        return Case(self.images.to(device), self.gain, head, truth)

    def channels(self, inputs: tuple[Sequence, ...]) -> Channels:
        """As prediction takes them."""
        order = [SEQUENCES.index(name) for name in inputs]
        return Channels(Field(self.images.values[[*order, BRAIN]], self.images.affine).volume, self.gain[order])

    def depth_on(self, grid: Grid) -> np.ndarray:
        return resample(self.head.depth_mm.volume, grid).array[0]


def spread(region: Volume) -> np.ndarray:
    """Some of a region's points, from all over it."""
    points = region.points_mm()
    return points[:: len(points) // POINTS_PER_REGION + 1].copy()


def _of_half(images: Field, gain: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A hemisphere's mean signal, and its gain. Both are relative to the whole brain's as this stage shows it."""
    values = images.values[:, ::2, ::2, ::2].float().cpu().numpy()
    inside = values[BRAIN] > 0.99
    signal, half = values[:BRAIN, inside], side * images.grid.to_mm(2 * np.argwhere(inside))[:, 0] > 0
    mean = np.where(gain > 0, signal[:, half].mean(axis=1) / signal.mean(axis=1).clip(min=1e-6), 1)
    return mean, gain * mean * signal.std(axis=1) / signal[:, half].std(axis=1).clip(min=1e-6)
