"""MS-RSuper's Tables 1 and 2: a few masks, the rest reports only, and equal steps for every arm.

Each seed draws its own masks and pre-trains on them; every arm then goes on from that network. A study whose report is
missing gets one written from its mask. Running it again carries on where it stopped.
"""

import argparse
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from arms import ARMS, NO_LOSS, Arm, fit, scores, spread, written_report

from btrsuper.devices import choose_device
from btrsuper.language.parsing import read_cues
from btrsuper.runtime import tune_process
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.weights import load_weights
from btrsuper.training.examples import find_examples
from btrsuper.training.recipe import MS_RSUPER, Loss, Recipe
from btrsuper.training.shelf import Entry, stock

WITH_ABLATIONS = {
    "Masks only": Arm(NO_LOSS, reports=False),
    "Existence": Arm(MS_RSUPER | {Loss.SIZE: 0.0, Loss.COUNT: 0.0, Loss.PRIOR: 0.0}),
    "Existence, size and count": Arm(MS_RSUPER | {Loss.PRIOR: 0.0}),
    **ARMS,
}
Studies = dict[str, list[Entry]]


def load(options: argparse.Namespace) -> tuple[Studies, Studies]:
    """Each cohort's studies for training, all with cues, and those held out."""
    cues = read_cues(options.reports) if options.reports else {}
    training: Studies = {}
    held_out: Studies = {}
    for name, *folders in options.cohort:
        rng, examples = np.random.default_rng(0), (find_examples([Path(folder)], cues) for folder in folders)
        parts = [stock(each, None, options.out / "cache", options.stage, print) for each in examples]
        if len(parts) == 1:
            shuffled = [parts[0][index] for index in rng.permutation(len(parts[0]))]
            parts = [shuffled[options.hold_out :], shuffled[: options.hold_out]]
        own, held_out[name] = parts
        extra_axial, written = name.lower().startswith("men"), sum(entry.cues is None for entry in own)
        training[name] = [replace(entry, cues=entry.cues or written_report(entry, extra_axial, rng)) for entry in own]
        print(f"{name}: {len(own)} to train on, {len(held_out[name])} held out, {written} reports written from masks")
    return training, held_out


def split(training: Studies, kept: int, seed: int) -> tuple[list[Entry], list[Entry]]:
    """The studies that keep their masks, and the others."""
    rng, masked, others = np.random.default_rng(seed), [], []
    for cohort in training.values():
        shuffled = [cohort[index] for index in rng.permutation(len(cohort))]
        masked += [replace(entry, cues=None) for entry in shuffled[:kept]]
        others += shuffled[kept:]
    return masked, others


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
    results = defaultdict(list)
    for seed in range(options.seeds):
        (masked, others), out = split(training, options.masks, seed), options.out / f"seed-{seed}"
        plain = {"simulated": 0, "corrected": 0, "pretraining": 0, "size_of": "whole"}
        recipe = Recipe.of(stage, steps=options.steps, seed=seed, patch_voxels=options.patch_voxels, **plain)
        first = load_weights(options.weights).networks[stage] if options.weights else UNet(recipe.widths)
        start = fit(first, masked, recipe, stage, out / "start", device)
        for name, arm in WITH_ABLATIONS.items():
            shown = masked + [arm.shown(entry) for entry in others]
            network = fit(deepcopy(start), shown, arm.recipe(recipe), stage, out / name, device)
            for cohort, tests in held_out.items():
                results[cohort, name].append(np.mean([scores(network, one, stage, device)[0] for one in tests], 0))
                print(seed, name, cohort, results[cohort, name][-1].round(3), flush=True)
    for cohort in held_out:
        print(f"\n| {cohort} | Whole | Core | Enhancing |\n{'| --- ' * 4}|")
        for name in WITH_ABLATIONS:
            print(f"| {name} | {' | '.join(map(spread, np.transpose(results[cohort, name]).tolist()))} |")


if __name__ == "__main__":
    main()
