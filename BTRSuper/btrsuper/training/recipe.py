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

BY_STAGE: dict[str, dict[str, Any]] = {
    "coarse": {"steps": 4000, "widths": (16, 32, 64, 128)},
    "fine": {"steps": 8000, "widths": (16, 32, 96, 128)},
}
# Gentle enough that a few steps on a few studies undo nothing.
FOR_FINE_TUNING: dict[str, Any] = {"steps": 1500, "learning_rate": 3e-4, "settling": 1.0, "pretraining": 0.0}
FOR_NNUNET: dict[str, Any] = {"steps": 2000, "batch_size": 2, "patch_voxels": 128, "learning_rate": 1e-4}
MOST_LEVELS, WIDEST = 6, 512


@dataclass(frozen=True)
class Recipe:
    """`weights` are those to start from, and `widths` a new network's channels, level by level.

    The first `pretraining` share of the steps learns from masks alone, and in the last `settling` share the norms'
    statistics stand still. `simulated` and `corrected` are shares of the patches, and `hold_out` of the masks.
    `size_of` is the region that the reports' sizes measure. With `report_labels` a report and the network's own
    segmentation make labels together, and with `pseudo_labels` the segmentation alone may; both do so afresh in each
    of the `rounds`.
    """

    steps: int
    widths: tuple[int, ...]
    seed: int = 0
    batch_size: int = 3
    patch_voxels: int = 56
    learning_rate: float = 3e-3
    checkpoint_every: int = 100
    weights: Path | None = None
    pretraining: float = 0.5
    settling: float = 0.1
    simulated: float = 0.35
    corrected: float = 0.2
    hold_out: float = 0.2
    losses: Mapping[Loss, float] = field(default_factory=lambda: MS_RSUPER)
    size_of: str = "core"
    report_labels: bool = False
    pseudo_labels: bool = False
    rounds: int = 3

    @classmethod
    def of(cls, stage: str, **given: Any) -> "Recipe":
        """With the defaults that suit the stage and its `weights`."""
        defaults = BY_STAGE[stage]
        if start := given.get("weights"):
            defaults = defaults | FOR_FINE_TUNING | (FOR_NNUNET if is_nnunet(start) else {})
        return cls(**defaults | given)

    def __post_init__(self) -> None:
        if not 2 <= len(self.widths) <= MOST_LEVELS or not all(1 <= width <= WIDEST for width in self.widths):
            raise InputError(f"A network has 2 to {MOST_LEVELS} levels of up to {WIDEST} channels; give such widths.")
        # On smaller patches the deepest level is so small that oneDNN's bfloat16 kernels return garbage gradients.
        block = max(2 ** (len(self.widths) - 1), 8)
        if self.patch_voxels < 4 * block or self.patch_voxels % block:
            raise InputError(
                f"A patch cannot be {self.patch_voxels} voxels wide; give a multiple of {block} from {4 * block} up."
            )
        if not 0 < self.learning_rate < math.inf or self.seed < 0:
            raise InputError("The learning rate must be above 0 and the seed not negative; change the one that is not.")
        for name in ("pretraining", "settling", "simulated", "corrected", "hold_out"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(
                    f"--{name.replace('_', '-')} cannot be {getattr(self, name)}; give a share from 0 to 1."
                )
        if not all(0 <= weight < math.inf for weight in self.losses.values()):
            raise InputError("A loss cannot have that weight; give a number from 0 up.")
