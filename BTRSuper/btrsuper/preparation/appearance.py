"""Which sequence a brain looks like, by a small network on a few of its axial slices."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from btrsuper.imaging.resampling import as_tensor, resample
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.schema.terms import Sequence

WEIGHTS = Path(__file__).parents[1] / "data" / "appearance" / "appearance.safetensors"
SHAPE, SPACING_MM = (112, 136, 12), (1.4, 1.4, 8.0)
LEAST_BRAIN_PIXELS = 2000  # a slice with fewer shows too little
BRIGHTEST = 3.0  # times the brain's median

Odds = dict[Sequence, float]  # probabilities that sum to 1


class AppearanceNetwork(nn.Module):
    """From slices to a score for each sequence. The maximum finds a few bright vessels, which a mean would lose."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, size, stride in ((1, 16, 5, 2), (16, 24, 3, 2), (24, 32, 3, 2), (32, 48, 3, 1)):
            convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.features, self.scores = nn.Sequential(*layers), nn.Linear(2 * 48, len(Sequence))

    def forward(self, slices: Tensor) -> Tensor:
        found = self.features(slices[:, None].contiguous(memory_format=torch.channels_last))
        return self.scores(torch.cat([found.mean(dim=(2, 3)), found.amax(dim=(2, 3))], dim=1))


def axial_slices(brain: Volume, pose: np.ndarray | None = None) -> Tensor:
    """Of an image that is 0 outside the brain, in units of the brain's median. `pose` moves them about its centre."""
    thinned = brain.array[::3, ::3, ::3]
    if not (thinned > 0).any():
        return torch.zeros(0, *SHAPE[:2])
    centred, placement = np.diag([*SPACING_MM, 1.0]), np.eye(4) if pose is None else pose.copy()
    centred[:3, 3] = -np.multiply(SPACING_MM, np.subtract(SHAPE, 1)) / 2
    placement[:3, 3] += brain.grid.to_mm(3 * np.argwhere(thinned > 0).mean(axis=0))
    slices = as_tensor(resample(brain, Grid(SHAPE, placement @ centred)).array).movedim(-1, 0)
    slices = (slices / float(np.median(thinned[thinned > 0]))).clamp(0, BRIGHTEST)
    return slices[(slices > 0).sum(dim=(1, 2)) >= LEAST_BRAIN_PIXELS]


def odds_from(slices: Tensor, network: AppearanceNetwork) -> Odds:
    """Each slice counts with its mirror image, so that a mirrored head gets the same answer."""
    if not len(slices):
        return dict.fromkeys(Sequence, 1 / len(Sequence))
    with torch.inference_mode():
        scores = network(torch.cat([slices, slices.flip(1)])).mean(dim=0)
    return dict(zip(Sequence, scores.softmax(dim=0).tolist(), strict=True))


def looks_like(brain: Volume) -> Odds:
    """`brain` is 0 outside the brain, and lies roughly as a head does in a scanner."""
    return odds_from(axial_slices(brain), _network())


@cache
def _network() -> AppearanceNetwork:
    with torch.random.fork_rng(devices=[]):  # making it draws numbers that a training run would miss
        network = AppearanceNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
