"""What the network sees, the same in training and in prediction."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import torch
from torch import Tensor

from btrsuper.imaging.resampling import as_tensor
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Sequence

BRAIN = -1  # the last channel holds the brain mask
CLIP_PERCENTILE = 99.9


class Stage(StrEnum):
    """The coarse network searches the whole brain; the fine one redraws what it found."""

    COARSE = "coarse"
    FINE = "fine"

    @property
    def spacing_mm(self) -> float:
        return 2.0 if self is Stage.COARSE else 1.0


@dataclass(frozen=True)
class Channels:
    """Each of a network's inputs divided by its mean in the brain, then the brain mask.

    `gain` is each sequence's mean over its standard deviation, and 0 for a sequence that is missing.
    """

    volume: Volume
    gain: np.ndarray

    @classmethod
    def of(cls, head: Head, inputs: tuple[Sequence, ...]) -> "Channels":
        stack = np.zeros((len(inputs) + 1, *head.brain.grid.shape), np.float32)
        stack[BRAIN] = head.brain.array
        gain = np.zeros(len(inputs), np.float32)
        for channel, name in enumerate(inputs):
            if name in head.images:
                image = head.images[name].array
                signal = image[image > 0]
                signal = np.minimum(signal, np.percentile(signal, CLIP_PERCENTILE))
                mean = signal.mean(dtype=np.float64)
                np.divide(image, mean, out=stack[channel], casting="same_kind")
                gain[channel] = mean / max(signal.std(dtype=np.float64), 0.01 * mean)
        return cls(head.brain.with_array(stack), gain)


def standardise(channels: Tensor, gain: np.ndarray) -> Tensor:
    """Z-scores inside the brain, and 0 outside it and for missing sequences."""
    scores = (channels[:BRAIN] - channels[BRAIN]) * as_tensor(gain, channels.device).view(-1, 1, 1, 1)
    return torch.cat([scores.clamp_(-6, 10), channels[BRAIN:]])
