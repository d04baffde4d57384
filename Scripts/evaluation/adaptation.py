"""Can reports alone adapt a network to another hospital? Each arm goes on from one start, for as many steps.

    python Scripts/evaluation/adaptation.py -o OUT --start PREPARED --adapt HOSPITAL NO_TUMOUR --test HELD_OUT...

The reports are written from the masks, afresh for each seed. A study without a mask has no tumour. Running it again
carries on where it stopped.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from arms import ARMS, fit, scores, spread, written_report

from btrsuper.devices import choose_device
from btrsuper.runtime import tune_process
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.training.bounds import WHOLE
from btrsuper.training.examples import find_examples
from btrsuper.training.recipe import Recipe
from btrsuper.training.shelf import Entry, stock

STAGE, UNCHANGED, FEW = Stage.COARSE, "No adaptation", 10
PLAIN = {"batch_size": 4, "patch_voxels": 56, "simulated": 0, "corrected": 0, "checkpoint_every": 10_000}
START = Recipe.of(STAGE, **PLAIN, steps=2000, pretraining=1)
ADAPTING = Recipe.of(STAGE, **PLAIN, steps=800, learning_rate=1e-3, pretraining=0, settling=1, size_of="whole")


@dataclass(frozen=True)
class Experiment:
    masked: list[Entry]
    adapted: list[Entry]
    tests: list[Entry]
    out: Path

    def start(self, masks: int) -> tuple[UNet, list[Entry]]:
        entries = [self.masked[index] for index in np.random.default_rng(0).permutation(len(self.masked))[:masks]]
        torch.manual_seed(0)
        return fit(UNet(START.widths), entries, START, STAGE, self.out / f"{masks}", choose_device()), entries

    def trial(self, masks: int, name: str, seed: int) -> dict[str, list[float]]:
        """Whole-tumour Dice in each test study with a tumour, and the millilitres found in each without."""
        tune_process()
        folder, device = self.out / f"{masks}" / f"{name} {seed}", choose_device()
        if not (record := folder / "scores.json").exists():
            network, entries = self.start(masks)
            if arm := ARMS.get(name):
                rng = np.random.default_rng(seed)
                shown = [arm.shown(replace(one, cues=written_report(one, False, rng))) for one in self.adapted]
                fit(network, entries + shown, arm.recipe(replace(ADAPTING, seed=seed)), STAGE, folder, device)
            results = [(entry.masked, *scores(network, entry, STAGE, device)) for entry in self.tests]
            found = {
                "dice": [dices[WHOLE] for masked, dices, _ in results if masked],
                "false_ml": [volume_ml for masked, _, volume_ml in results if not masked],
            }
            folder.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps(found), encoding="utf-8")
        return json.loads(record.read_text(encoding="utf-8"))

    def run(self, seeds: int, jobs: int) -> None:
        starts = (len(self.masked), FEW)
        with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
            trials = {(masks, UNCHANGED): [pool.submit(self.trial, masks, UNCHANGED, 0)] for masks in starts}
            for [start] in trials.values():
                start.result()
            for seed, masks, name in product(range(seeds), starts, ARMS):
                trials.setdefault((masks, name), []).append(pool.submit(self.trial, masks, name, seed))
        for masks in starts:
            print(f"\n| From {masks} masks | Mean Dice | Median | Share of the masks' gain | False mL a head |")
            print("| --- " * 5 + "|")
            done = {name: [trial.result() for trial in trials[masks, name]] for name in (UNCHANGED, *ARMS)}
            means = {name: [float(np.mean(seed["dice"])) for seed in results] for name, results in done.items()}
            low, high = np.mean(means[UNCHANGED]), np.mean(means["Every mask"])
            for name, results in done.items():
                median = np.mean([np.median(seed["dice"]) for seed in results])
                false = spread([float(np.mean(seed["false_ml"] or [0])) for seed in results], 1)
                share = (np.mean(means[name]) - low) / (high - low)
                print(f"| {name} | {spread(means[name])} | {median:.3f} | {share:.0%} | {false} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--out", type=Path, required=True)
    for name in ("--start", "--adapt", "--test"):
        parser.add_argument(name, type=Path, nargs="+", required=True, metavar="ROOT")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    tune_process()
    masked, adapted, tests = (
        stock(find_examples(roots), None, options.out / "cache", STAGE, print)
        for roots in (options.start, options.adapt, options.test)
    )
    Experiment(masked, adapted, tests, options.out).run(options.seeds, options.jobs)


if __name__ == "__main__":
    main()
