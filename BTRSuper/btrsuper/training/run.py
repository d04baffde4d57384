"""One stage's training. A step's randomness comes from the seed and its number, so resuming changes nothing."""

import hashlib
import json
import math
import pickle
import time
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.schema.migrations import Step, migrated, newest_format
from btrsuper.segmentation.digest import weight_files
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.soundness import check_tensors
from btrsuper.segmentation.weights import load_weights
from btrsuper.training import team
from btrsuper.training.cases import Case, Example
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.lessons import Lessons, Network
from btrsuper.training.optimiser import optimisers
from btrsuper.training.recipe import Loss, Recipe

MIGRATIONS: tuple[Step, ...] = ()  # of checkpoints
CURVES = "curves"
DEFAULT_STEPS = {Stage.COARSE: 4000, Stage.FINE: 8000}
WARM_UP, SETTLING = 0.03, 0.1  # shares of the steps: rising learning rate at first, frozen norm statistics at last
MAX_GRADIENT_NORM = 2.0


class Run:
    """A network, its optimisers and their checkpoint."""

    def __init__(self, stage: Stage, recipe: Recipe, examples: list[Example], out: Path, device: torch.device) -> None:
        self.stage, self.recipe, self.out, self.device = stage, recipe, out, device
        self.step, self.steps = 0, recipe.steps or DEFAULT_STEPS[stage]
        share = (0 if recipe.weights else 0.5) if recipe.pretraining is None else recipe.pretraining
        self.pretraining_steps = round(share * self.steps)
        torch.manual_seed(recipe.seed)
        self.network = _start(recipe.weights, stage).placed(device)
        self.settings = _settings(recipe, examples) | {"steps": self.steps}
        self.teacher, self.optimisers = deepcopy(self.network), optimisers(self.network)
        if saved := read_checkpoint(out, stage):
            if saved["settings"] != self.settings:
                raise InputError(f"{out} holds a run with other settings or studies; choose another output folder.")
            for part, state in zip(self._parts(), saved["states"], strict=True):
                part.load_state_dict(state)
            self.step = saved["step"]

    def finish(self, cases: list[Case], progress: Callable[[str], None]) -> None:
        lessons = Lessons(self.stage, self.recipe, self.device, [case for case in cases if case.shares])
        self._learn_until(self.pretraining_steps, lessons, progress)
        if self.step < self.steps:
            if self.step == self.pretraining_steps:
                self.teacher = deepcopy(self.network)
            self._learn_until(self.steps, lessons.mixed(cases, self.teacher), progress)

    def _learn_until(self, last: int, lessons: Lessons, progress: Callable[[str], None]) -> None:
        curves, started = defaultdict(list), time.monotonic()
        while self.step < last:
            for name, value in self._learn(lessons).items():
                curves[name].append(value)
            self.step += 1
            if (self.step % self.recipe.checkpoint_every == 0 or self.step == last) and team.rank() == 0:
                self._save({name: float(np.mean(values)) for name, values in curves.items()})
                minutes_left = (time.monotonic() - started) / len(curves["masks"]) * (self.steps - self.step) / 60
                progress(
                    f"{self.stage}: step {self.step} of {self.steps}, loss {np.mean(curves['masks']):.3f}, "
                    f"{minutes_left:.0f} min left"
                )
                curves, started = defaultdict(list), time.monotonic()

    def _learn(self, lessons: Lessons) -> dict[str, float]:
        recipe, done = self.recipe, (self.step + 1) / self.steps
        rng = np.random.default_rng([recipe.seed, list(Stage).index(self.stage), self.step, team.rank()])
        self.network.train(done <= 1 - SETTLING).zero_grad()
        masks = lessons.from_masks(self.network, rng)
        masks.backward()
        reports = lessons.from_report(self.network, rng)
        if unmet := [recipe.losses[name] * loss for name, loss in reports.items() if loss > 0]:
            (recipe.losses[Loss.REPORT] * torch.stack(unmet).sum()).backward()
        team.agree(self.network)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=True)
        rate = recipe.learning_rate * min(done / WARM_UP, 0.01 + 0.99 * math.cos(done * math.pi / 2) ** 2)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return {"masks": masks.item()} | {name.value: loss.item() for name, loss in reports.items()}

    def _parts(self) -> list[Any]:
        return [self.network, self.teacher, *self.optimisers]

    def _save(self, losses: dict[str, float]) -> None:
        with SummaryWriter(self.out / CURVES / self.stage, purge_step=self.step) as curves:
            for name, value in losses.items():
                curves.add_scalar(f"loss/{name}", value, self.step)
        checkpoint = {"format": newest_format(MIGRATIONS), "settings": self.settings, "step": self.step}
        with staged(self.out) as scratch:
            states = [part.state_dict() for part in self._parts()]
            torch.save(checkpoint | {"states": states}, scratch / f"{self.stage}.checkpoint")


def _start(weights: Path | None, stage: Stage) -> Network:
    if weights is None:
        return UNet()
    return FineTuned(weights) if is_nnunet(weights) else load_weights(weights).networks[stage]


def read_checkpoint(out: Path, stage: Stage) -> dict[str, Any] | None:
    """Its `states` begin with the network's."""
    path = out / f"{stage}.checkpoint"
    if not path.exists():
        return None
    try:
        saved = migrated(torch.load(path, map_location="cpu", weights_only=True), MIGRATIONS, path)
        check_tensors(saved["states"][0].values(), path)
        return {key: saved[key] for key in ("settings", "step", "states")}
    except (OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, pickle.UnpicklingError) as error:
        if isinstance(error, InputError) and error.code is Code.NEWER_FORMAT:
            raise
        raise InputError(
            f"{path} is cut short or damaged", "remove it to train that stage again", Code.DAMAGED
        ) from error


def _settings(recipe: Recipe, examples: list[Example]) -> dict[str, Any]:
    """These go into the weights, which are shared, so they count the studies and do not name them."""
    studies = [(each.folder.name, bool(each.mask), each.cues and each.cues.model_dump_json()) for each in examples]
    return asdict(recipe) | {
        "weights": recipe.weights and hashlib.sha256(weight_files(recipe.weights)[0].read_bytes()).hexdigest(),
        "losses": {name.value: weight for name, weight in recipe.losses.items()},
        "studies": len(examples),
        "masks": sum(each.mask is not None for each in examples),
        "reports": sum(each.cues is not None for each in examples),
        "fingerprint": hashlib.sha256(json.dumps(studies).encode()).hexdigest(),
    }
