"""Random patches that look like what hospitals scan: tilted, thick, shaded, badly stripped and incomplete."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters, resample
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import Sequence, Tissue
from btrsuper.segmentation.inputs import BRAIN, Stage, standardise
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.cases import Case

ON_TUMOUR = {Stage.COARSE: 0.5, Stage.FINE: 0.85}  # the share of patches centred near the tumour
ROTATION_SD_DEGREES = 9
SCALES = (0.75, 1.3)
SLICE_THICKNESS_MM = (2.5, 6.5)
CHANCE = {"thick": 0.15, "bias": 0.4, "contrast": 0.5, "noise": 0.2, "mask": 0.15, "drop": 0.3}
SHORT_PROTOCOLS = ((Sequence.T1C, Sequence.FLAIR), (Sequence.T1C,))


def random_patch(case: Case, stage: Stage, size: int, rng: Generator) -> tuple[Tensor, Tensor]:
    """The network's input, and each voxel's share of the labels; they sum to less than 1 where it is unknown."""
    assert case.shares is not None
    grid = random_grid(case, stage, size, rng)
    images, shares = degraded(case, grid, stage, rng), as_tensor(resample(case.shares, grid).array)
    shares *= images[BRAIN] > 0  # what a bad brain mask has shaved off cannot be found
    shares[case.signature.labels.index(Tissue.BACKGROUND)] = 1 - shares.sum(0)
    return images, shares


def degraded(case: Case, grid: Grid, stage: Stage, rng: Generator) -> Tensor:
    """The network's input on a grid, as some other scanner and protocol might have given it."""
    patch, gain = as_tensor(resample(case.images, grid).array), case.gain.copy()
    happens = {name: rng.random() < chance for name, chance in CHANCE.items()}
    if happens["mask"]:
        patch = spoil_brain_mask(patch, stage.spacing_mm, rng)
    for channel in range(len(gain)):
        image = patch[channel]
        if happens["bias"]:
            image *= smooth_noise(grid.shape, 3, rng).mul(0.08).exp()
        if happens["contrast"]:
            gamma = np.exp(rng.normal(0, 0.2))
            image.clamp_(min=0).pow_(gamma)
            image += rng.normal(0, 0.12) / max(gain[channel], 1) * patch[BRAIN]
            gain[channel] *= np.exp(rng.normal(0, 0.12)) / gamma
        if happens["noise"]:
            image += as_tensor(rng.standard_normal(image.shape, np.float32)) * patch[BRAIN] * rng.uniform(0, 0.05)
        if happens["thick"] and rng.random() < 0.75:
            axis = rng.choice(3, p=(0.15, 0.15, 0.7))
            image[:] = thicken_slices(image, axis, rng.uniform(*SLICE_THICKNESS_MM) / stage.spacing_mm)
    if happens["drop"] and not case.complete:
        gain = drop_sequences(gain, case.signature.inputs, rng)
    return standardise(patch, gain)


def random_grid(case: Case, stage: Stage, size: int, rng: Generator) -> Grid:
    """A cube in the head frame: turned, scaled, and mirrored half of the time."""
    half_mm = size * stage.spacing_mm / 2
    if case.region_points_mm and rng.random() < ON_TUMOUR[stage]:
        region = case.region_points_mm[rng.integers(len(case.region_points_mm))]
        centre = rng.choice(region) + rng.uniform(-0.5, 0.5, 3) * half_mm
    else:
        centre = rng.choice(case.brain_points_mm)
    if stage is Stage.COARSE:
        centre = 0.65 * centre + 0.35 * case.brain_points_mm.mean(axis=0)  # so that little of it is empty space
    scales = np.exp(rng.uniform(*np.log(SCALES)) + rng.normal(0, 0.04, 3)) * [rng.choice([-1, 1]), 1, 1]
    placement = np.eye(4)
    placement[:3, :3] = Rotation.from_rotvec(np.radians(rng.normal(0, ROTATION_SD_DEGREES, 3))).as_matrix() * scales
    placement[:3, 3] = centre
    return Grid.spanning([-half_mm] * 3, [half_mm] * 3, stage.spacing_mm).moved(placement)


def smooth_noise(shape: tuple[int, ...], knots: ArrayLike, rng: Generator) -> Tensor:
    noise = as_tensor(rng.standard_normal((1, 1, *np.broadcast_to(knots, 3))))
    return functional.interpolate(noise, shape, mode="trilinear", align_corners=True)[0, 0]


def spoil_brain_mask(patch: Tensor, spacing_mm: float, rng: Generator) -> Tensor:
    """Shave the brain in some places and leave a rind of dura and scalp in others."""
    shape, brain = patch.shape[1:], patch[BRAIN]
    depth = filter_axes(brain, gaussian_filters(brain.shape, 3 / spacing_mm))
    kept = (depth > (rng.uniform(0.2, 0.6) + 0.25 * smooth_noise(shape, 5, rng)).clamp(0.05, 0.85)).float()
    rind = kept * (1 - brain)
    spoiled = patch * kept
    for channel in range(len(patch) - 1):
        spoiled[channel] += rind * (rng.uniform(0.2, 1.4) + 0.5 * smooth_noise(shape, max(shape) // 4, rng)).clamp(
            min=0
        )
    spoiled[BRAIN] = kept
    return spoiled


def drop_sequences(gain: np.ndarray, inputs: tuple[Sequence, ...], rng: Generator) -> np.ndarray:
    """Keep one of the commonest short protocols, or a random subset; never nothing."""
    subsets = [[name in protocol for name in inputs] for protocol in SHORT_PROTOCOLS]
    kept = gain * rng.choice(np.array([*subsets, rng.random(len(inputs)) < 0.6]))
    return kept if kept.any() else gain
