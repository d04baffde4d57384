"""The batch of each step. It follows from the seed and the step's number, whoever makes it and whenever."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torch.utils.data import Dataset

from btrsuper.segmentation.hints import HINTS
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.signature import Signature
from btrsuper.training.augmentation import degrade, network_input
from btrsuper.training.corrections import simulate_correction
from btrsuper.training.recipe import Recipe
from btrsuper.training.scenes.choice import fade, plain, simulated
from btrsuper.training.scenes.specimens import Specimens
from btrsuper.training.scenes.studio import Studio
from btrsuper.training.shelf import Entry, Shelf

MOST_SYNTHETIC = 0.25  # the share of draws that studies made by `btrsuper simulate` may take from real ones
# The chance that a lesion is made fainter, and by how much at most. Only a click shows up the faintest.
FADED, FADED_FOR_CLICKS = (0.12, 0.5), (0.5, 0.8)


@dataclass(frozen=True, eq=False)
class Patches(Dataset[tuple[Tensor, Tensor]]):
    """Inputs and their bounds. `complete` means that no patch may leave a sequence out."""

    entries: list[Entry]
    shelf: Shelf
    stage: Stage
    recipe: Recipe
    signature: Signature
    rank: int = 0
    complete: bool = False
    specimens: Specimens | None = None

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([self.recipe.seed, list(Stage).index(self.stage), step, self.rank])
        inputs, bounds = zip(*(self.patch(rng) for _ in range(self.recipe.batch_size)), strict=True)
        return torch.stack(inputs), torch.stack(bounds)

    def patch(self, rng: Generator) -> tuple[Tensor, Tensor]:
        entry = self.entries[rng.choice(len(self.entries), p=self._chances)]
        studio = Studio(self.shelf[entry], self.stage, self.recipe.patch_voxels, rng)
        if rng.random() < self.recipe.simulated:
            donor = (lambda: self.shelf[self._donors[rng.integers(len(self._donors))]]) if self._donors else None
            canvas = simulated(studio, donor, self.specimens)
        else:
            canvas = plain(studio)
        corrected = self.signature.clicks and rng.random() < self.recipe.corrected
        chance, most = FADED_FOR_CLICKS if corrected else FADED
        if canvas.untouched and rng.random() < chance:
            fade(canvas, most * rng.uniform(0.5, 1))
        degrade(canvas, self.signature.inputs, self.complete)
        inputs = network_input(canvas, self.signature.inputs)
        if corrected:
            inputs = torch.cat([inputs, simulate_correction(canvas)])
        elif self.signature.clicks:
            inputs = functional.pad(inputs, (0,) * 6 + (0, HINTS))
        return inputs, canvas.bounds.clamp(0, 1)

    @cached_property
    def _donors(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.donor]

    @cached_property
    def _chances(self) -> np.ndarray:
        return chances(self.entries)


def chances(entries: list[Entry]) -> np.ndarray:
    weights, synthetic = np.array([(entry.weight, entry.synthetic) for entry in entries], float).T
    made, real = (weights * synthetic).sum(), (weights * (1 - synthetic)).sum()
    if real and made > MOST_SYNTHETIC * (made + real):
        weights = np.where(synthetic, weights * MOST_SYNTHETIC / (1 - MOST_SYNTHETIC) * real / made, weights)
    return weights / weights.sum()
