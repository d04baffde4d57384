"""Mask-supervised training. A step's randomness comes from the seed and its number, so resuming changes nothing."""

import hashlib
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from btrsuper.devices import CPU, choose_device, network_dtype
from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.imaging.labels import LabelMap
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.weights import load_weights, save_weights
from btrsuper.training.augmentation import random_patch
from btrsuper.training.cases import Case, find_masks, load_case
from btrsuper.training.losses import mask_loss
from btrsuper.training.optimiser import optimisers

WEIGHTS = "weights.safetensors"
CHECKPOINT_FORMAT = 1
DEFAULT_STEPS = {Stage.COARSE: 4000, Stage.FINE: 8000}
WARM_UP, SETTLING = 0.03, 0.1  # shares of the steps: rising learning rate at first, frozen norm statistics at last
MAX_GRADIENT_NORM = 2.0


@dataclass(frozen=True)
class Recipe:
    """`steps` of None means the stage's DEFAULT_STEPS. `weights` are those to start from."""

    steps: int | None = None
    seed: int = 0
    batch_size: int = 3
    patch_voxels: int = 56
    learning_rate: float = 3e-3
    checkpoint_every: int = 100
    weights: Path | None = None

    def __post_init__(self) -> None:
        # On smaller patches the deepest level is so small that oneDNN's bfloat16 kernels return garbage gradients.
        if self.patch_voxels < 32 or self.patch_voxels % 8:
            raise InputError(f"A patch cannot be {self.patch_voxels} voxels wide; give a multiple of 8 from 32 up.")
        if not self.learning_rate > 0 or self.seed < 0:
            raise InputError("The learning rate must be above 0 and the seed not negative; change the one that is not.")


def train(
    root: Path,
    out: Path,
    recipe: Recipe | None = None,
    stages: Iterable[Stage] = Stage,
    labels: LabelMap | None = None,
    device: str = "auto",
    progress: Callable[[str], None] = lambda message: None,
) -> Path | None:
    """Train on the studies under `root`, carrying on from any checkpoints in `out`.

    Returns the weights file once both stages are complete, so the stages can run as two processes. When starting
    from weights, a stage that has not been trained here is taken from them.
    """
    masks, chosen_device, recipe = find_masks(root), choose_device(device), recipe or Recipe()
    if chosen_device.type == "mps":  # it lacks gradients for some 3D operators
        chosen_device = CPU
    if recipe.weights and recipe.weights.resolve() == (out / WEIGHTS).resolve():
        raise InputError(
            f"{recipe.weights} is an input and the output would overwrite it; choose another output folder."
        )
    for stage in stages:
        run = _Run(stage, recipe, [mask.parent.name for mask in masks], out, chosen_device)
        if run.step < run.steps:
            progress(f"{stage}: reading {len(masks)} studies")
            run.finish([load_case(mask, labels, stage) for mask in masks], progress)
    return _export(out, recipe.weights)


class _Run:
    """One stage's network, optimiser and checkpoint."""

    def __init__(self, stage: Stage, recipe: Recipe, names: list[str], out: Path, device: torch.device) -> None:
        self.stage, self.recipe, self.out, self.device = stage, recipe, out, device
        self.step, self.steps = 0, recipe.steps or DEFAULT_STEPS[stage]
        self.settings = asdict(recipe) | {"steps": self.steps, "studies": names}
        self.settings["weights"] = recipe.weights and hashlib.sha256(recipe.weights.read_bytes()).hexdigest()
        torch.manual_seed(recipe.seed)
        self.network = (load_weights(recipe.weights)[stage] if recipe.weights else UNet()).placed(device)
        self.optimisers = optimisers(self.network)
        if saved := _read_checkpoint(out, stage):
            if saved["settings"] != self.settings:
                raise InputError(f"{out} holds a run with other settings or studies; choose another output folder.")
            self.network.load_state_dict(saved["network"])
            for optimiser, state in zip(self.optimisers, saved["optimisers"], strict=True):
                optimiser.load_state_dict(state)
            self.step = saved["step"]

    def finish(self, cases: list[Case], progress: Callable[[str], None]) -> None:
        losses, started = [], time.monotonic()
        while self.step < self.steps:
            losses.append(self._learn(cases))
            self.step += 1
            if self.step % self.recipe.checkpoint_every == 0 or self.step == self.steps:
                self._save()
                minutes_left = (time.monotonic() - started) / len(losses) * (self.steps - self.step) / 60
                progress(
                    f"{self.stage}: step {self.step} of {self.steps}, loss {np.mean(losses):.3f}, "
                    f"{minutes_left:.0f} min left"
                )
                losses, started = [], time.monotonic()

    def _learn(self, cases: list[Case]) -> float:
        recipe, done = self.recipe, (self.step + 1) / self.steps
        rng = np.random.default_rng([recipe.seed, list(Stage).index(self.stage), self.step])
        chosen = rng.integers(len(cases), size=recipe.batch_size)
        patches = [random_patch(cases[index], self.stage, recipe.patch_voxels, rng) for index in chosen]
        images, target = (torch.stack(part).to(self.device) for part in zip(*patches, strict=True))

        rate = min(done / WARM_UP, 0.01 + 0.99 * math.cos(done * math.pi / 2) ** 2)
        self.network.train(done <= 1 - SETTLING)
        mixed = network_dtype(self.device) is torch.bfloat16
        with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
            logits = self.network(images)
        loss = mask_loss(logits, target)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM, error_if_nonfinite=True)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
            optimiser.step()
        return loss.item()

    def _save(self) -> None:
        state = {"network": self.network.state_dict(), "optimisers": [each.state_dict() for each in self.optimisers]}
        state |= {"format": CHECKPOINT_FORMAT, "settings": self.settings, "step": self.step}  # type: ignore[dict-item]
        with staged(self.out) as scratch:
            torch.save(state, scratch / f"{self.stage}.checkpoint")


def _read_checkpoint(out: Path, stage: Stage) -> dict[str, Any] | None:
    path = out / f"{stage}.checkpoint"
    saved = torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None
    if saved and saved["format"] > CHECKPOINT_FORMAT:
        raise InputError(f"{path} was written by a newer BTRSuper; upgrade to resume it.")
    return saved


def _export(out: Path, start: Path | None) -> Path | None:
    networks, training = load_weights(start) if start else {stage: UNet() for stage in Stage}, {}
    for stage in Stage:
        saved = _read_checkpoint(out, stage)
        if start and not saved:
            continue
        if not saved or saved["step"] < saved["settings"]["steps"]:
            return None
        networks[stage].load_state_dict(saved["network"])
        # Folder names can identify patients, and weights are shared: only their number goes in.
        training[stage.value] = saved["settings"] | {"studies": len(saved["settings"]["studies"])}
    save_weights(networks, training, out / WEIGHTS)
    return out / WEIGHTS
