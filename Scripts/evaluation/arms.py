"""The ways to learn from studies without masks that the experiments compare."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from btrsuper.imaging.resampling import resample
from btrsuper.language.parsing import Cues, parse_report
from btrsuper.lesions.scoring import dice
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.prediction import Pass
from btrsuper.training.bounds import CAVITY, CORE, ENHANCING, WHOLE
from btrsuper.training.checkpoints import read_checkpoint
from btrsuper.training.dictation import dictate
from btrsuper.training.recipe import MS_RSUPER, R_SUPER, Loss, Recipe
from btrsuper.training.run import Machine, Material, Run
from btrsuper.training.shelf import Entry, load

NO_LOSS = MS_RSUPER | {Loss.REPORT: 0.0}


@dataclass(frozen=True)
class Arm:
    losses: dict[Loss, float]
    reports: bool = True
    report_labels: bool = False
    pseudo_labels: bool = False
    all_masks: bool = False

    def recipe(self, common: Recipe) -> Recipe:
        return replace(common, losses=self.losses, report_labels=self.report_labels, pseudo_labels=self.pseudo_labels)

    def shown(self, entry: Entry) -> Entry:
        """A study with a mask and a report, as this arm may see it."""
        masked = self.all_masks and entry.masked
        cues = entry.cues if self.reports and not masked else None
        return replace(entry, masked=masked, donor=masked and entry.donor, cues=cues)


ARMS = {
    "Self-training": Arm(NO_LOSS, reports=False, pseudo_labels=True),
    "R-Super": Arm(R_SUPER),
    "MS-RSuper": Arm(MS_RSUPER),
    "Labels from reports": Arm(NO_LOSS, report_labels=True),
    "Labels from reports, and MS-RSuper": Arm(MS_RSUPER, report_labels=True),
    "Every mask": Arm(NO_LOSS, report_labels=True, all_masks=True),
}


def written_report(entry: Entry, extra_axial: bool, rng: np.random.Generator) -> Cues:
    """Dictated from the mask, and read back by the parser. A study without a mask is taken to have no tumour."""
    case = load(entry.path)
    bounds = case.truth.bounds.volume if case.truth else case.images.volume.with_array(np.zeros((CAVITY, 2, 2, 2)))
    inside = list(bounds.array[[ENHANCING, CORE, WHOLE]] > 0.5)
    labels = bounds.with_array(np.select(inside, [Tissue.ENHANCING, Tissue.NECROSIS, Tissue.EDEMA]))
    return parse_report(dictate(labels, case.head, extra_axial, rng, bool(case.truth and case.truth.complete)))


def fit(network: UNet, entries: list[Entry], recipe: Recipe, stage: Stage, out: Path, device: torch.device) -> UNet:
    """Carries on from any checkpoint in `out`."""
    run = Run(stage, recipe, network, {}, out, Machine(device))
    if saved := read_checkpoint(out, stage):
        run.resume(saved)
    run.finish(Material(entries, []), lambda message: None)
    return network


def scores(network: UNet, entry: Entry, stage: Stage, device: torch.device) -> tuple[list[float], float]:
    """Dice of whole, core and enhancing, and the millilitres found; cut at 0.5 with no clean-up."""
    case = load(entry.path)
    found = Pass(network, stage, case.channels(network.signature.inputs), device)(*case.head.box_mm)
    masks = found.array[:CAVITY] > 0.5
    true = resample(case.truth.bounds.volume, found.grid).array[:CAVITY] > 0.5 if case.truth else np.zeros_like(masks)
    return [dice(*pair) for pair in zip(masks, true, strict=True)], float(masks[WHOLE].sum() * found.grid.voxel_ml)


def spread(values: list[float], digits: int = 3) -> str:
    """Mean ± standard deviation."""
    return f"{np.mean(values):.{digits}f}" + (f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else "")
