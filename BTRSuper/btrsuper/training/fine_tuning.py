"""An nnU-Net made to look like our own network, so that the same lessons teach it."""

from pathlib import Path
from typing import Self

import nibabel as nib
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.errors import InputError
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import BRAIN, Stage
from btrsuper.segmentation.nnunet.folder import read_model
from btrsuper.segmentation.signature import Signature

SPACING_TOLERANCE = 0.25  # about what the patches' scale varies by anyway
LEAST_DEEPEST_VOXELS = 4  # on fewer, oneDNN's bfloat16 kernels return garbage gradients


class FineTuned(nn.Module):
    """Takes its signature's inputs along RAS axes, of any size, and gives log-probabilities of its labels."""

    stride = 1

    def __init__(self, weights: Path) -> None:
        super().__init__()
        model = read_model(weights)
        plan, (self.network, *others) = model.plan, model.networks
        if others:
            raise InputError(f"{weights} has {len(model.networks)} folds; give one, as {model.checkpoints[0].parent}.")
        if np.abs(plan.spacing_mm - Stage.FINE.spacing_mm).max() > SPACING_TOLERANCE or not all(plan.in_brain):
            raise InputError(f"{weights} was not made for stripped brains at 1 mm; fine-tune a model that was.")
        self.signature = Signature(inputs=plan.sequences, labels=(Tissue.BACKGROUND, *sorted(plan.scheme.names)))
        turns = nib.io_orientation(plan.axes).astype(int)
        self.order = [0, 1, *(turns[:, 0] + 2).tolist()]
        self.flipped = [axis + 2 for axis, sign in turns.tolist() if sign < 0]

    def placed(self, device: torch.device, dtype: torch.dtype = torch.float32) -> Self:
        self.network.placed(device, dtype)
        return self

    def fused(self) -> Self:
        return self

    def forward(self, images: Tensor) -> Tensor:
        plan = self.network.plan
        images = images[:, :BRAIN].flip(self.flipped).permute(self.order)
        own, stride = np.array(images.shape[2:]), np.prod(plan.strides, axis=0)
        extra = np.maximum(-(-own // stride), LEAST_DEEPEST_VOXELS) * stride - own
        padding = [int(side) for more in extra[::-1] for side in (more // 2, more - more // 2)]
        logits = functional.pad(self.network(functional.pad(images, padding)), [-side for side in padding]).float()
        logits = logits.permute(np.argsort(self.order).tolist()).flip(self.flipped)
        tissues = plan.tissues
        if plan.regions:  # a region counts where no later one paints over it
            not_later = functional.logsigmoid(-logits).flip(1).cumsum(1).flip(1)
            painted = functional.pad(functional.logsigmoid(logits), (0,) * 6 + (1, 0))
            logits, tissues = painted + functional.pad(not_later, (0,) * 6 + (0, 1)), (Tissue.BACKGROUND, *tissues)
        outputs = ([index for index, one in enumerate(tissues) if one is tissue] for tissue in self.signature.labels)
        return torch.stack([logits[:, indices].logsumexp(1) for indices in outputs], 1)
