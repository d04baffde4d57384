"""What a step learns from: patches of the studies with masks, and a view of one with a report."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from btrsuper.devices import network_dtype
from btrsuper.schema.labels import Region
from btrsuper.segmentation.inputs import Channels, Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.outcome import TUMOUR_REGIONS
from btrsuper.segmentation.prediction import Pass
from btrsuper.training.augmentation import random_patch
from btrsuper.training.cases import UNKNOWN, Case
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.losses import mask_loss
from btrsuper.training.pseudo_labels import pseudo_label
from btrsuper.training.recipe import Loss, Recipe
from btrsuper.training.report_losses import LOSSES
from btrsuper.training.views import Framed

MOST_SYNTHETIC = 0.25  # the share of draws that simulated studies may take from real ones
PSEUDO_LABELLED = 0.6  # the share of patches

Network = UNet | FineTuned


@dataclass(frozen=True)
class Lessons:
    stage: Stage
    recipe: Recipe
    device: torch.device
    masked: list[Case]
    pseudo_labelled: list[Case] = field(default_factory=list)
    reported: list[Framed] = field(default_factory=list)

    def mixed(self, cases: list[Case], teacher: Network) -> "Lessons":
        """With the reports, and the studies without masks. `teacher` is the network as pre-training left it."""
        stage, recipe, pseudo_labelled, reported = self.stage, self.recipe, [], []
        whole = stage is Stage.COARSE or isinstance(teacher, FineTuned)  # instance norm sees a crop otherwise
        for case in cases:
            to_frame = case.cues is not None and recipe.losses[Loss.REPORT] > 0
            to_label = case.shares is None and recipe.pseudo_labels
            tumour = case.shares.with_array(case.shares.array.sum(0) > 0.5) if case.shares else None
            if tumour is None and (to_label or (to_frame and not whole)):
                run = Pass(teacher, stage, Channels(case.images, case.gain), self.device)
                found = run(*case.bounds_mm)
                likely = dict(zip(run.regions, found.array, strict=True))
                tumour = found.with_array(likely[Region.WHOLE] > 0.5)
                regions = found.with_array(np.stack([likely[region] for region in TUMOUR_REGIONS]))
                if to_label and (labels := pseudo_label(regions, case.depth_mm, case.cues, recipe.size_of)):
                    if Region.CAVITY in likely:  # of which the cues say nothing
                        labels.array[likely[Region.CAVITY] > 0.5] = UNKNOWN
                    pseudo_labelled.append(case.labelled(labels, stage))
            if to_frame and whole:
                reported.append(Framed.whole(case))
            elif to_frame and tumour and (framed := Framed.around(case, tumour)):
                reported.append(framed)
        return Lessons(stage, recipe, self.device, self.masked, pseudo_labelled, reported)

    def from_masks(self, network: Network, rng: Generator) -> Tensor:
        patches = []
        for _ in range(self.recipe.batch_size):
            cases = self.pseudo_labelled if self.pseudo_labelled and rng.random() < PSEUDO_LABELLED else self.masked
            patches.append(random_patch(cases[_draw(cases, rng)], self.stage, self.recipe.patch_voxels, rng))
        images, target = (torch.stack(part).to(self.device) for part in zip(*patches, strict=True))
        return mask_loss(self._logits(network, images), target, network.signature)

    def from_report(self, network: Network, rng: Generator) -> dict[Loss, Tensor]:
        """Each loss that has a weight, without that weight."""
        if not self.reported:
            return {}
        framed = self.reported[_draw([each.case for each in self.reported], rng)]
        images, grid = framed.shown(self.stage, rng)
        # With the norms as prediction has them: one view's statistics are not those of a batch of patches.
        view = framed.view(self._logits(network.eval(), images[None].to(self.device))[0], grid, self.recipe.size_of)
        return {name: loss(view, framed.cues) for name, loss in LOSSES.items() if self.recipe.losses[name]}

    def _logits(self, network: Network, images: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=network_dtype(self.device) is torch.bfloat16):
            return network(images)


def _draw(cases: list[Case], rng: Generator) -> int:
    synthetic = np.array([case.synthetic for case in cases])
    share = 1 if synthetic.all() else min(synthetic.mean(), MOST_SYNTHETIC)
    return int(rng.choice(np.flatnonzero(synthetic == (rng.random() < share))))
