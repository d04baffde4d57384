"""Simulated corrections: an outline with a fault in it, and the clicks that a reader would put on the fault."""

import torch
from torch import Tensor

from btrsuper.segmentation.hints import hint_channels
from btrsuper.training.bounds import CORE, MOST, WHOLE
from btrsuper.training.cases import FLAIR, T1C, T2
from btrsuper.training.scenes.canvas import Canvas

FAULTS = {"missed": 0.22, "part missed": 0.35, "too much": 0.2, "both": 0.15, "false lesion": 0.08}
CLICKS = (1, 1, 1, 2, 3)
LEAST_FAULT = 0.15  # of the blurred fault, for a reader to click on it


def simulate_correction(canvas: Canvas) -> Tensor:
    """The hint channels. A real lesion stands in for a false one, and its labels are then erased."""
    rng, gain = canvas.rng, canvas.gain
    region = CORE if gain[T1C] and not (gain[T2] or gain[FLAIR]) else WHOLE  # what the reader is shown
    outline, fault = canvas.bounds[region], rng.choice(list(FAULTS), p=list(FAULTS.values()))
    if fault == "false lesion":
        canvas.bounds = torch.zeros_like(canvas.bounds)
    elif fault == "missed":
        outline = torch.zeros_like(outline)
    if fault in ("too much", "both"):
        outline = torch.maximum(outline, _too_much(canvas, outline))
    if fault in ("part missed", "both"):
        outline = outline * _kept(canvas, outline)
    outline = torch.sigmoid(12 * (canvas.blurred(outline, 1) + 0.12 * canvas.noise(10)[0].clamp(-2, 2) - 0.5)).round()

    missed, extra = (
        (canvas.bounds[region] - outline).clamp(min=0),
        (outline - canvas.bounds[MOST + region]).clamp(min=0),
    )
    depth = canvas.blurred(torch.stack([missed, extra]), 3).amax(0) * torch.maximum(missed, extra).round()
    clicks = []
    for _ in range(rng.choice(CLICKS)):
        deepest, at = (depth * (1 + 0.1 * canvas.noise(8)[0])).flatten().max(0, keepdim=True)
        place_mm = canvas.points_mm.reshape(-1, 3)[at][0]
        clicks.append((place_mm, (missed - extra).flatten()[at].sign() * (deepest > LEAST_FAULT)))
        depth = depth * (canvas.distance_mm(place_mm) / 25).clamp(max=1)
    return hint_channels(outline, canvas.points_mm, clicks)


def _kept(canvas: Canvas, outline: Tensor) -> Tensor:
    """The part of a lesion that a model found: its brightest, its middle, or some of it at random."""
    rng = canvas.rng
    merit = rng.uniform(0, 1.5) * _brightness(canvas) + rng.uniform(0, 4) * canvas.blurred(outline, 5)
    merit = merit + rng.uniform(0.2, 1) * canvas.noise(rng.uniform(25, 60))[0]
    middle = (merit * outline).sum() / outline.sum().clamp(min=1)
    return (merit > middle + rng.uniform(-0.6, 0.7)).float()


def _too_much(canvas: Canvas, outline: Tensor) -> Tensor:
    """Bright tissue beside the lesion, or anywhere."""
    rng = canvas.rng
    merit = rng.uniform(0, 0.8) * _brightness(canvas).clamp(max=2) * (1 - outline) + 0.7 * canvas.noise(30)[0]
    if rng.random() < 0.6:
        return (merit + 3 * (4 * canvas.blurred(outline, 8)).clamp(max=1) > rng.uniform(2.6, 3.6)) * canvas.brain
    sites = canvas.case.head.points_mm[canvas.grid.holds(canvas.case.head.points_mm)]
    centre = rng.choice(sites if len(sites) else canvas.case.head.points_mm)
    return (canvas.distance_mm(centre) < rng.uniform(5, 22) * (1 + 0.35 * merit)) * canvas.brain


def _brightness(canvas: Canvas) -> Tensor:
    """As a z-score, on the sequence that shows a lesion best."""
    channel = next((each for each in (FLAIR, T2, T1C) if canvas.gain[each]), 0)
    return canvas.blurred(canvas.images[channel] - canvas.brain, 2) * float(canvas.gain[channel])
