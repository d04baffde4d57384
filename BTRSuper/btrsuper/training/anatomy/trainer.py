"""The anatomy network's loss and its steps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.anatomy.network import LATERAL_VENTRICLE, RIGHT, AnatomyNetwork
from btrsuper.devices import network_dtype
from btrsuper.training.anatomy.lessons import Lesson
from btrsuper.training.anatomy.samples import Sample, draw_sample
from btrsuper.training.optimiser import optimisers

BATCH = 2
LEARNING_RATE = 6e-3
WARM_UP, STEADY_UNTIL = 0.01, 0.4  # shares of the run; the rate then falls in a line to 0
NORMS_FROZEN_FROM = 0.85  # so that the last steps see the statistics that prediction uses, not those of two samples
SIDE_WEIGHT, VENTRICLE_WEIGHT, OVERLAP_WEIGHT = 10.0, 4.0, 0.3


class Trainer:
    def __init__(self, device: torch.device, seed: int = 0) -> None:
        torch.manual_seed(seed)
        self.device, self.rng = device, np.random.default_rng(seed)
        self.network = AnatomyNetwork().placed(device)
        with torch.no_grad():
            self.network.head.weight *= 0.1
            self.network.head.bias.view(-1, 8)[LATERAL_VENTRICLE:] = -4  # few voxels are ventricle
        self.optimisers = optimisers(self.network)

    def step(self, lessons: Sequence[Lesson], progress: float) -> dict[str, float]:
        """One update, with `progress` from 0 to 1. Returns the losses."""
        samples = [draw_sample(lessons[index], self.rng) for index in self.rng.integers(len(lessons), size=BATCH)]
        batch = Sample(*(torch.stack(parts).to(self.device) for parts in zip(*samples, strict=True)))
        for module in self.network.modules():
            module.training = not (isinstance(module, nn.BatchNorm3d) and progress >= NORMS_FROZEN_FROM)
        dtype = network_dtype(self.device)
        with torch.autocast(self.device.type, dtype, enabled=dtype is not torch.float32):
            logits = self.network(batch.image, batch.head_mm)
        losses = _losses(logits, batch)
        self.network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)
        rate = LEARNING_RATE * min(0.05 + progress / WARM_UP, 1, (1 - progress) / (1 - STEADY_UNTIL))
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
        return {name: loss.item() for name, loss in losses.items()}


def _losses(logits: Tensor, batch: Sample) -> dict[str, Tensor]:
    entropy = functional.binary_cross_entropy_with_logits(logits, batch.truth, reduction="none")
    found, truth = logits[:, LATERAL_VENTRICLE:].sigmoid(), batch.truth[:, LATERAL_VENTRICLE:]
    voxels = (2, 3, 4)
    dice = (2 * (found * truth).sum(voxels) + 10) / ((found.square() + truth.square()).sum(voxels) + 10)
    return {
        "side": SIDE_WEIGHT * (entropy[:, RIGHT] * batch.side_weight).mean(),
        "ventricles": VENTRICLE_WEIGHT * entropy[:, LATERAL_VENTRICLE:].mean(),
        "overlap": OVERLAP_WEIGHT * (1 - dice).mean(),
    }
