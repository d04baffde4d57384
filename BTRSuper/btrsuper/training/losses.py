"""The loss for studies whose labels are known, in whole or in part."""

import torch
from torch import Tensor

from btrsuper.segmentation.outcome import predicted_regions
from btrsuper.segmentation.signature import Signature
from btrsuper.training.bounds import MOST

SMOOTHING_VOXELS = 20.0  # makes a region that is absent, and predicted absent, score 1
TINY = 1e-30  # any larger, and a voxel that is confidently wrong has no gradient
CROSS_ENTROPY = 2.0  # its weight against Dice's


class MaskLoss(torch.nn.Module):
    """Cross-entropy plus soft Dice on each region. Logits are (batch, label, x, y, z), with `training.bounds` alike.

    What lies between the bounds is unknown and counts for nothing. Dice is averaged between the batch as a whole,
    which is steady, and each patch, which weighs small tumours.
    """

    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.members = [signature.channels_of(labels) for labels in predicted_regions(signature.scheme).values()]

    def forward(self, logits: Tensor, bounds: Tensor) -> Tensor:
        labels = logits.float().contiguous().softmax(1).flatten(2).unbind(1)
        inside = torch.stack([_summed(labels, own) for own in self.members], 1)
        outside = torch.stack([_summed(labels, sorted({*range(len(labels))} - {*own})) for own in self.members], 1)
        count, bounds = len(self.members), bounds.flatten(2)
        true, false = bounds[:, :count], 1 - bounds[:, MOST : MOST + count]
        cross_entropy = -(true * (inside + TINY).log() + false * (outside + TINY).log()).mean()
        overlap, total = (inside * true).sum(2), (inside * (true + false) + true).sum(2)
        return CROSS_ENTROPY * cross_entropy + 1 - (_dice(overlap, total) + _dice(overlap.sum(0), total.sum(0))) / 2


def _summed(labels: tuple[Tensor, ...], chosen: list[int]) -> Tensor:
    return sum((labels[index] for index in chosen[1:]), labels[chosen[0]])


def _dice(overlap: Tensor, total: Tensor) -> Tensor:
    return ((2 * overlap + SMOOTHING_VOXELS) / (total + SMOOTHING_VOXELS)).mean()
