"""The loss and the score for studies that have masks."""

import numpy as np
import torch
from torch import Tensor

from btrsuper.segmentation.outcome import predicted_regions
from btrsuper.segmentation.signature import STANDARD, Signature

SMOOTHING_VOXELS = 20.0  # makes a region that is absent, and predicted absent, score 1


def mask_loss(logits: Tensor, target: Tensor, signature: Signature = STANDARD) -> Tensor:
    """Cross-entropy over the labels plus soft Dice over the BraTS regions; both are (batch, label, x, y, z).

    A voxel whose target sums to 0 is unknown and counts for nothing. Dice is averaged between the batch as a whole,
    which is steady, and each patch, which weighs small tumours.
    """
    log_probability = logits.float().contiguous().log_softmax(1).flatten(2)
    target = target.flatten(2)
    cross_entropy = -(target * log_probability).sum(1).mean()
    regions = predicted_regions(signature.scheme).values()
    membership = torch.tensor([[label in members for label in signature.labels] for members in regions]).to(target)
    predicted, true = membership @ log_probability.exp() * target.sum(1, keepdim=True), membership @ target
    overlap, total = (predicted * true).sum(2), (predicted + true).sum(2)
    return cross_entropy + 1 - (_dice(overlap, total) + _dice(overlap.sum(0), total.sum(0))) / 2


def _dice(overlap: Tensor, total: Tensor) -> Tensor:
    return ((2 * overlap + SMOOTHING_VOXELS) / (total + SMOOTHING_VOXELS)).mean()


def dice(found: np.ndarray, true: np.ndarray) -> float:
    """Of two masks; 1 where both are empty, as BraTS scores it."""
    total = np.count_nonzero(found) + np.count_nonzero(true)
    return 2 * np.count_nonzero(found & true) / total if total else 1.0
