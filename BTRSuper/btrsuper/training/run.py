"""One stage's training. A step's randomness comes from the seed and its number, so resuming changes nothing."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from btrsuper.errors import InputError
from btrsuper.segmentation.inputs import Stage
from btrsuper.training import team
from btrsuper.training.checkpoints import Checkpoint
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.lessons import Lessons, Network, logits_of
from btrsuper.training.losses import MaskLoss
from btrsuper.training.optimiser import optimisers
from btrsuper.training.patches import Patches
from btrsuper.training.recipe import Loss, Recipe
from btrsuper.training.scenes.specimens import Specimens
from btrsuper.training.shelf import Entry, Shelf
from btrsuper.training.validation import History, score
from btrsuper.training.views import Framed

CURVES, LABELS = "curves", "labels"
WARM_UP = 0.03  # the share of the steps in which the learning rate rises
MAX_GRADIENT_NORM = 2.0
VALIDATIONS = 6


@dataclass(frozen=True)
class Machine:
    """What changes a run's speed and not its meaning. `workers` make patches for a CPU; a GPU makes its own."""

    device: torch.device
    workers: int = 0
    compiled: bool = False


@dataclass(frozen=True)
class Material:
    training: list[Entry]
    held_out: list[Entry]
    specimens: Specimens | None = None


class Learner(nn.Module):
    """A network with its loss, so that the two are compiled and shared as one."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.loss = network, MaskLoss(network.signature)

    def forward(self, inputs: Tensor, bounds: Tensor) -> Tensor:
        return self.loss(logits_of(self.network, inputs), bounds)


class Run:
    """A network, its optimisers and their checkpoint. `settings` are what the checkpoint and the weights record."""

    def __init__(
        self, stage: Stage, recipe: Recipe, network: Network, settings: dict[str, Any], out: Path, machine: Machine
    ) -> None:
        self.stage, self.recipe, self.settings, self.out, self.machine = stage, recipe, settings, out, machine
        self.network = network.placed(machine.device)
        self.teacher, self.best = deepcopy(self.network), deepcopy(self.network)
        self.optimisers = optimisers(self.network)
        self.step, self.history = 0, History()

    def resume(self, saved: Checkpoint) -> None:
        for part, state in zip(self._parts(), saved.states, strict=True):
            part.load_state_dict(state)
        self.best.load_state_dict(saved.best)
        self.step, self.history = saved.step, History(saved.scores)

    def finish(self, material: Material, progress: Callable[[str], None]) -> None:
        recipe, device = self.recipe, self.machine.device
        learner = Learner(self.network)
        if self.machine.compiled:
            learner.compile(dynamic=False)
        shared = team.shared(learner)
        specimens = material.specimens and material.specimens.to(device)
        masked = [entry for entry in material.training if entry.masked]
        unmasked = [entry for entry in material.training if not entry.masked]
        if not self.step and recipe.weights:
            self._validate(material.held_out, Shelf(device))

        pretraining_steps = round(recipe.pretraining * recipe.steps)
        ends = np.linspace(pretraining_steps, recipe.steps, (recipe.rounds if unmasked else 1) + 1).round().astype(int)
        for first, last in pairwise([0, *ends.tolist()]):
            if self.step >= last:
                continue
            if self.step == first:
                self.teacher.load_state_dict(self.network.state_dict())
            shelf, others = Shelf(device), unmasked if first >= pretraining_steps else []
            lessons = Lessons(self.stage, recipe, shelf, self.teacher, self.out / LABELS / self.stage)
            entries, complete = masked + lessons.labelled(others), isinstance(self.network, FineTuned)
            signature = self.network.signature
            patches = Patches(entries, shelf, self.stage, recipe, signature, team.rank(), complete, specimens)
            self._learn_until(last, shared, patches, lessons, lessons.framed(others), material.held_out, progress)

    def _learn_until(
        self,
        last: int,
        learner: nn.Module,
        patches: Patches,
        lessons: Lessons,
        views: list[Framed],
        held_out: list[Entry],
        progress: Callable[[str], None],
    ) -> None:
        steps, every = self.recipe.steps, self.recipe.checkpoint_every
        workers = self.machine.workers if self.machine.device.type == "cpu" else 0
        curves, started = defaultdict(list), time.monotonic()
        for inputs, bounds in DataLoader(patches, None, sampler=range(self.step, last), num_workers=workers):
            for name, value in self._learn(learner, inputs, bounds, lessons, views).items():
                curves[name].append(value)
            self.step += 1
            if (self.step % every and self.step < last) or team.rank():
                continue
            losses = {name: float(torch.stack(values).mean()) for name, values in curves.items()}
            if not math.isfinite(losses["masks"]):
                raise InputError(f"The loss is no longer a number at step {self.step}; give a lower learning rate.")
            minutes_left = (time.monotonic() - started) / len(curves["masks"]) * (steps - self.step) / 60
            due = self.step == steps or self.step - max(self.history.scores, default=0) >= steps / VALIDATIONS
            if due:
                self._validate(held_out, lessons.shelf)
            self._save(losses)
            checked = f", held-out Dice {np.mean(self.history.scores[self.step]):.3f}" if due and held_out else ""
            loss = f"loss {losses['masks']:.3f}{checked}"
            progress(f"{self.stage}: step {self.step} of {steps}, {loss}, {minutes_left:.0f} min left")
            curves, started = defaultdict(list), time.monotonic()

    def _learn(
        self, learner: nn.Module, inputs: Tensor, bounds: Tensor, lessons: Lessons, views: list[Framed]
    ) -> dict[str, Tensor]:
        recipe, done = self.recipe, (self.step + 1) / self.recipe.steps
        self.network.zero_grad()
        # The reports go first: the team averages all that has gathered when the masks' gradient is added to it.
        rng = np.random.default_rng([recipe.seed, list(Stage).index(self.stage), self.step, team.rank(), 1])
        reports = lessons.from_report(views, self.network, rng) if views else {}
        if unmet := [recipe.losses[name] * loss for name, loss in reports.items() if loss > 0]:
            (recipe.losses[Loss.REPORT] * torch.stack(unmet).sum()).backward()
        self.network.train(done <= 1 - recipe.settling)
        masks = learner(inputs, bounds)
        masks.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
        rate = recipe.learning_rate * min(done / WARM_UP, 0.01 + 0.99 * math.cos(done * math.pi / 2) ** 2)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        return {"masks": masks.detach()} | {name.value: loss.detach() for name, loss in reports.items()}

    def _validate(self, held_out: list[Entry], shelf: Shelf) -> None:
        if held_out and not team.rank():
            self.history.scores[self.step] = [score(self.network, self.stage, shelf[one], shelf) for one in held_out]
        if not self.history.scores or self.history.best_step == self.step:
            self.best.load_state_dict(self.network.state_dict())

    def _parts(self) -> list[Any]:
        return [self.network, self.teacher, *self.optimisers]

    def _save(self, losses: dict[str, float]) -> None:
        with SummaryWriter(self.out / CURVES / self.stage, purge_step=self.step) as curves:
            for name, value in losses.items():
                curves.add_scalar(f"loss/{name}", value, self.step)
            if self.step in self.history.scores:
                curves.add_scalar("held out/dice", np.mean(self.history.scores[self.step]), self.step)
        states, signature = [part.state_dict() for part in self._parts()], self.network.signature
        saved = Checkpoint(self.settings, signature, self.step, states, self.history.scores, self.best.state_dict())
        saved.write(self.out, self.stage)
