"""A canvas as some other hospital might have scanned it: thick, shaded, badly stripped and incomplete."""

import numpy as np
import torch
from torch import Tensor

from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.inputs import standardise
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.bounds import CORE, ENHANCING, MOST, WHOLE
from btrsuper.training.cases import FLAIR, SEQUENCES, T1, T1C
from btrsuper.training.scenes.canvas import THICK_MM, Canvas

SLICE_THICKNESS_MM = (2.5, 7)
CHANCE = {
    "thick": 0.2,
    "bias": 0.4,
    "coil": 0.08,
    "contrast": 0.6,
    "noise": 0.2,
    "blur": 0.1,
    "moved": 0.1,
    "mask": 0.15,
    "drop": 0.33,
}
SHORT_PROTOCOLS = ((T1C, FLAIR), (T1C,), (T1C,), (T1, T1C, FLAIR), (FLAIR,), (T1,))


def degrade(canvas: Canvas, inputs: tuple[Sequence, ...], complete: bool = False) -> None:
    """No sequence is left out if `complete`, and never all of the network's `inputs`."""
    rng = canvas.rng
    happens = {name: rng.random() < chance for name, chance in CHANCE.items()}
    if happens["moved"]:
        channel = int(rng.integers(len(SEQUENCES)))
        steps = np.rint(rng.normal(0, 1.2, 3) / canvas.spacing_mm).astype(int).tolist()
        canvas.images[channel] = canvas.images[channel].roll(steps, (0, 1, 2)) * canvas.brain
    if happens["mask"]:
        _spoil_brain_mask(canvas)
    if happens["bias"]:
        canvas.images = canvas.images * (rng.uniform(0.02, 0.08) * canvas.noise(70, 4)).exp()
    if happens["coil"]:
        _shade(canvas)
    if happens["contrast"]:
        _change_contrast(canvas)
    if happens["noise"]:
        grain = canvas.noise(rng.uniform(0.5, 2), 4) * canvas.each(rng.uniform(0, 0.07, 4))
        canvas.images = canvas.images + grain * canvas.brain
    if happens["blur"]:
        canvas.images = canvas.blurred(_filled(canvas), rng.uniform(0.5, 1.1)) * canvas.brain
    if happens["thick"] and canvas.case.head.slice_mm < THICK_MM:
        _thicken(canvas)
    canvas.gain = canvas.gain * [name in inputs for name in SEQUENCES]
    if happens["drop"] and not complete:
        _drop_sequences(canvas)
    if not canvas.gain[T1C]:  # then the parts of a tumour are not reported, and guessing them would only be noise
        canvas.bounds[CORE : ENHANCING + 1] = 0
        canvas.bounds[MOST + CORE : MOST + ENHANCING + 1] = canvas.bounds[MOST + WHOLE]


def network_input(canvas: Canvas, inputs: tuple[Sequence, ...]) -> Tensor:
    order = [SEQUENCES.index(name) for name in inputs]
    return standardise(torch.stack([*(canvas.images[channel] for channel in order), canvas.brain]), canvas.gain[order])


def _shade(canvas: Canvas) -> None:
    """What is left of a coil's shading after its correction: a bright rim, or one bright side."""
    rng = canvas.rng
    middle = canvas.case.head.points_mm.mean(axis=0) + rng.normal(0, 20, 3)
    typical = np.mean(np.square(canvas.case.head.points_mm - middle).sum(axis=1))
    reach = canvas.distance_mm(middle).square() / typical - 1
    canvas.images = canvas.images * (canvas.each(rng.uniform(-0.15, 0.4) * rng.uniform(0.6, 1, 4)) * reach).exp()


def _change_contrast(canvas: Canvas) -> None:
    gamma = np.exp(canvas.rng.normal(0, 0.22, 4))
    offset = canvas.rng.normal(0, 0.12, 4) / canvas.gain.clip(min=1)
    canvas.images = (_filled(canvas).clamp(min=0) ** canvas.each(gamma) + canvas.each(offset)) * canvas.brain
    canvas.gain = canvas.gain * np.exp(canvas.rng.normal(0, 0.13, 4)) / gamma


def _thicken(canvas: Canvas) -> None:
    rng, images = canvas.rng, _filled(canvas)
    usual = int(rng.choice(3, p=(0.1, 0.1, 0.8)))
    for channel in np.flatnonzero(rng.random(len(images)) < 0.85):
        axis = usual if rng.random() < 0.8 else int(rng.integers(3))
        images[channel] = thicken_slices(images[channel], axis, rng.uniform(*SLICE_THICKNESS_MM) / canvas.spacing_mm)
    canvas.images = images * canvas.brain


def _filled(canvas: Canvas) -> Tensor:
    """The images as if the voxels on the brain's edge were whole, and with an average signal around it."""
    return canvas.images + (1 - canvas.brain)


def _spoil_brain_mask(canvas: Canvas) -> None:
    """Shave the brain in some places and leave a rind of dura and scalp in others."""
    rng = canvas.rng
    level = (rng.uniform(0.2, 0.6) + 0.15 * canvas.noise(25)[0]).clamp(0.05, 0.85)
    kept = (canvas.blurred(canvas.brain, 3) > level).float()
    rind = (canvas.each(rng.uniform(0.2, 1.4, 4)) + 0.3 * canvas.noise(5, 4)).clamp(min=0)
    canvas.images = kept * (canvas.images + (1 - canvas.brain) * rind)
    canvas.brain, canvas.bounds = kept, canvas.bounds * kept  # what has been shaved off cannot be found


def _drop_sequences(canvas: Canvas) -> None:
    """Keep one of the commonest short protocols, or a random subset; never nothing."""
    rng = canvas.rng
    protocol = SHORT_PROTOCOLS[rng.integers(len(SHORT_PROTOCOLS))]
    kept = np.isin(range(len(SEQUENCES)), protocol) if rng.random() < 0.65 else rng.random(len(SEQUENCES)) < 0.5
    kept[list(canvas.needed)] = True
    if (canvas.gain * kept).any():
        canvas.gain = canvas.gain * kept
