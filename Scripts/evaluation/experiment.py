"""MS-RSuper's Tables 1 and 2: a few masks, the rest reports only, and equal steps for every arm.

Each seed draws its own masks and pre-trains on them; every arm then goes on from that network. A study whose report is
missing gets one written from its mask. Running it again carries on where it stopped.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from btrsuper.devices import choose_device
from btrsuper.imaging.resampling import resample
from btrsuper.language.parsing import parse_report, read_cues
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import REGIONS
from btrsuper.segmentation.inputs import Channels, Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.prediction import Pass
from btrsuper.segmentation.weights import Weights, save_weights
from btrsuper.training.cases import Case, Example, as_case, find_examples, read_example
from btrsuper.training.dictation import dictate
from btrsuper.training.losses import dice
from btrsuper.training.recipe import MS_RSUPER, R_SUPER, Loss, Recipe
from btrsuper.training.run import Run

NO_LOSS = MS_RSUPER | {Loss.REPORT: 0.0}


@dataclass(frozen=True)
class Arm:
    losses: dict[Loss, float]
    reports: bool = True
    pseudo_labels: bool = False
    all_masks: bool = False
    main: bool = True  # the others get the first seed only


ARMS = {
    "Masks only": Arm(NO_LOSS, reports=False),
    "Self-training": Arm(NO_LOSS, reports=False, pseudo_labels=True),
    "R-Super": Arm(R_SUPER),
    "Existence": Arm(MS_RSUPER | {Loss.SIZE: 0.0, Loss.COUNT: 0.0, Loss.PRIOR: 0.0}, main=False),
    "Existence, size and count": Arm(MS_RSUPER | {Loss.PRIOR: 0.0}, main=False),
    "MS-RSuper": Arm(MS_RSUPER),
    "MS-RSuper, five times the weight": Arm(MS_RSUPER | {Loss.REPORT: 1.0}),
    "MS-RSuper and R-Super": Arm(MS_RSUPER | {Loss.VOLUME: 1.0}),
    "Pseudo-labels corrected by reports": Arm(NO_LOSS, pseudo_labels=True),
    "MS-RSuper and corrected pseudo-labels": Arm(MS_RSUPER, pseudo_labels=True, main=False),
    "Every mask": Arm(NO_LOSS, reports=False, all_masks=True),
}
Studies = dict[str, list[tuple[Example, Case]]]


def load(options: argparse.Namespace) -> tuple[Studies, Studies]:
    """Each cohort's studies for training, all with cues, and those held out."""
    cues = read_cues(options.reports) if options.reports else {}
    training: Studies = {}
    held_out: Studies = {}
    for name, *folders in options.cohort:
        rng, written = np.random.default_rng(0), 0
        parts: list[list[tuple[Example, Case]]] = []
        for folder in folders:
            parts.append([])
            for example in find_examples([Path(folder)], cues):
                head, tissue, synthetic = read_example(example, None)
                if example.cues is None and len(parts) == 1:
                    text = dictate(head.brain.with_array(tissue), name.lower().startswith("men"), rng)
                    example, written = replace(example, cues=parse_report(text)), written + 1
                parts[-1].append((example, as_case(example, head, tissue, synthetic, options.stage)))
        if len(parts) == 1:
            shuffled = [parts[0][index] for index in rng.permutation(len(parts[0]))]
            parts = [shuffled[options.hold_out :], shuffled[: options.hold_out]]
        training[name], held_out[name] = parts
        print(f"{name}: {len(parts[0])} to train on, {len(parts[1])} held out, {written} reports written from masks")
    return training, held_out


def hide_masks(training: Studies, kept: int, seed: int) -> list[tuple[Example, Case]]:
    rng, studies = np.random.default_rng(seed), []
    for cohort in training.values():
        for place, index in enumerate(rng.permutation(len(cohort))):
            example, case = cohort[index]
            if place >= kept:
                example, case = replace(example, mask=None), replace(case, shares=None, region_points_mm=())
            studies.append((example, case))
    return studies


def fit(studies: list[tuple[Example, Case]], recipe: Recipe, stage: Stage, out: Path, device: torch.device) -> UNet:
    run = Run(stage, recipe, [example for example, _ in studies], out, device)
    run.finish([case for _, case in studies], lambda message: None)
    assert isinstance(run.network, UNet)
    return run.network


def score(network: UNet, studies: list[tuple[Example, Case]], stage: Stage, device: torch.device) -> list[float]:
    """Mean Dice at the stage's resolution, thresholded at 0.5 with no clean-up."""
    scores = []
    for _, case in studies:
        assert case.shares is not None
        found = Pass(network, stage, Channels(case.images, case.gain), device)(*case.bounds_mm)
        shares = resample(case.shares, found.grid).array
        true = [shares[case.signature.channels_of(members)].sum(0) > 0.5 for members in REGIONS.values()]
        scores.append([dice(probability > 0.5, mask) for probability, mask in zip(found.array, true, strict=True)])
    return np.mean(scores, axis=0).tolist()


def print_tables(scores: dict[str, dict[str, list[list[float]]]]) -> None:
    """Mean ± standard deviation over the seeds; then the first seed alone, which every arm has."""
    for cohort, arms in scores.items():
        print(f"\n| {cohort} | Seeds | {' | '.join(REGIONS)} | first seed |\n{'| --- ' * 6}|")
        for arm, seeds in arms.items():
            cells = [
                f"{np.mean(region):.3f}" + (f" ± {np.std(region, ddof=1):.3f}" if len(seeds) > 1 else "")
                for region in zip(*seeds, strict=True)
            ]
            print(f"| {arm} | {len(seeds)} | {' | '.join(cells)} | {' / '.join(f'{each:.3f}' for each in seeds[0])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--cohort", nargs="+", action="append", required=True, help="NAME TRAINING [HELD_OUT]")
    parser.add_argument("--hold-out", type=int, default=50, help="studies of a cohort that has one folder")
    parser.add_argument("--masks", type=int, default=3, help="kept in each cohort")
    parser.add_argument("--reports", type=Path, help="with folder names as their ids; sizes are of the whole tumour")
    parser.add_argument("--weights", type=Path, help="to pre-train from")
    parser.add_argument("--stage", type=Stage, default=Stage.COARSE, help="coarse is 2 mm, fine 1 mm")
    parser.add_argument("--steps", type=int, default=300, help="of pre-training, and again of each arm")
    parser.add_argument("--patch-voxels", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if any(len(cohort) not in (2, 3) for cohort in options.cohort):
        parser.error("--cohort takes a name and one or two folders")
    tune_process()

    (training, held_out), stage, device = load(options), options.stage, choose_device()
    scores: dict[str, Any] = defaultdict(lambda: defaultdict(list))
    for seed in range(options.seeds):
        studies, out = hide_masks(training, options.masks, seed), options.out / f"seed-{seed}"
        recipe = Recipe(options.steps, seed, patch_voxels=options.patch_voxels, size_of="whole")
        network = fit(studies, replace(recipe, weights=options.weights, pretraining=1), stage, out / "start", device)
        save_weights(
            Weights({each: UNet() for each in Stage} | {stage: network}), {}, start := out / "start.safetensors"
        )
        for name, arm in ARMS.items():
            if arm.main or seed == 0:
                seen = [study for cohort in training.values() for study in cohort] if arm.all_masks else studies
                seen = [(example, case if arm.reports else replace(case, cues=None)) for example, case in seen]
                tuning = replace(recipe, weights=start, losses=arm.losses, pseudo_labels=arm.pseudo_labels)
                network = fit(seen, tuning, stage, out / name, device)
                for cohort, tests in held_out.items():
                    scores[cohort][name].append(score(network, tests, stage, device))
                print(
                    seed,
                    name,
                    json.dumps({cohort: np.round(scores[cohort][name][-1], 3).tolist() for cohort in scores}),
                    flush=True,
                )
    print_tables(scores)


if __name__ == "__main__":
    main()
