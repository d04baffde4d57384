"""The settings of a training run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.segmentation.nnunet import is_nnunet


class Loss(StrEnum):
    REPORT = "report"  # all of the next five together, against the masks' loss
    EXISTENCE = "existence"
    SIZE = "size"
    COUNT = "count"
    PRIOR = "prior"
    VOLUME = "volume"  # the R-Super baseline's


MS_RSUPER = {Loss.REPORT: 0.2, Loss.EXISTENCE: 1.0, Loss.SIZE: 1.0, Loss.COUNT: 0.5, Loss.PRIOR: 0.2, Loss.VOLUME: 0.0}
R_SUPER = MS_RSUPER | {Loss.EXISTENCE: 0.0, Loss.SIZE: 0.0, Loss.PRIOR: 0.0, Loss.VOLUME: 1.0}
FOR_NNUNET: dict[str, Any] = {"steps": 2000, "batch_size": 2, "patch_voxels": 128, "learning_rate": 1e-4}


@dataclass(frozen=True)
class Recipe:
    """`steps` of None means the stage's default. `weights` are those to start from.

    The first `pretraining` share of the steps learns from masks alone; None means half without `weights` and none with
    them. `size_of` is the region that the reports' sizes measure.
    """

    steps: int | None = None
    seed: int = 0
    batch_size: int = 3
    patch_voxels: int = 56
    learning_rate: float = 3e-3
    checkpoint_every: int = 100
    weights: Path | None = None
    pretraining: float | None = None
    losses: Mapping[Loss, float] = field(default_factory=lambda: MS_RSUPER)
    size_of: str = "core"
    pseudo_labels: bool = False

    @classmethod
    def of(cls, **given: Any) -> "Recipe":
        """With the defaults that suit its `weights`."""
        return cls(**(FOR_NNUNET if is_nnunet(given.get("weights")) else {}) | given)

    def __post_init__(self) -> None:
        # On smaller patches the deepest level is so small that oneDNN's bfloat16 kernels return garbage gradients.
        if self.patch_voxels < 32 or self.patch_voxels % 8:
            raise InputError(f"A patch cannot be {self.patch_voxels} voxels wide; give a multiple of 8 from 32 up.")
        if not 0 < self.learning_rate < math.inf or self.seed < 0:
            raise InputError("The learning rate must be above 0 and the seed not negative; change the one that is not.")
        if not 0 <= (self.pretraining or 0) <= 1:
            raise InputError(f"Pre-training cannot take {self.pretraining} of the steps; give a share from 0 to 1.")
        if not all(0 <= weight < math.inf for weight in self.losses.values()):
            raise InputError("A loss cannot have that weight; give a number from 0 up.")
