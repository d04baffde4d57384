"""The anatomy network: which hemisphere each voxel is in, and whether it is ventricle, from any one scan."""

from collections.abc import Mapping
from itertools import pairwise
from json import dumps
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.files import DATA, staged
from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.volume import Grid, Volume

BUNDLED = DATA / "anatomy" / "anatomy.safetensors"
SPACING_MM = 2.0
HALF_WIDTH_MM = 48  # it sees this far to either side of the head's centre plane
WIDTHS = (32, 48, 64)  # on voxels of 4, 8 and 16 mm
STRIDE = 2 ** len(WIDTHS)
RIGHT, LATERAL_VENTRICLE, MIDLINE_VENTRICLE = OUTPUTS = range(3)
BRIGHTEST = 3.0  # times the brain's median
GAIN = 4.0  # of a second view of the scan, in which a T1's faint contrast is plain
POSITION_SCALE_MM = (24.0, 64.0, 64.0)


def levelled(image: Volume, grid: Grid) -> np.ndarray:
    """A skull-stripped scan on a grid of the network's voxels, with the brain's median at 1."""
    array = resample(shrink(image, SPACING_MM / 2, 0.3 * SPACING_MM), grid).array
    return array / np.float32(np.median(image.array[image.array > 0]))


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv3d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs, momentum=0.03), nn.ReLU(inplace=True))


class AnatomyNetwork(nn.Module):
    """A U-Net that packs each block of eight voxels into channels, so that no layer works on the finest grid."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(2, WIDTHS[0], size=4, stride=2)
        self.position = nn.Linear(3, WIDTHS[0], bias=False)
        self.first = _layer(WIDTHS[0], WIDTHS[0])
        self.down = nn.ModuleList(_layer(narrow, wide, stride=2) for narrow, wide in pairwise(WIDTHS))
        self.across = nn.ModuleList(nn.Sequential(_layer(wide, wide), _layer(wide, wide)) for wide in WIDTHS[1:])
        self.up = nn.ModuleList(nn.ConvTranspose3d(wide, narrow, 2, 2, bias=False) for narrow, wide in pairwise(WIDTHS))
        self.merge = nn.ModuleList(_layer(narrow, narrow) for narrow in WIDTHS[:-1])
        self.head = nn.Linear(WIDTHS[0], 8 * len(OUTPUTS))

    def forward(self, images: Tensor, head_mm: Tensor) -> Tensor:
        """Logits (batch, output, x, y, z) of `levelled` images (batch, x, y, z) whose voxels lie at `head_mm`."""
        blocks_mm = (head_mm[:, ::2, ::2, ::2] + SPACING_MM / 2) / head_mm.new_tensor(POSITION_SCALE_MM)
        centred = images.clamp(0, BRIGHTEST) - 1
        features = self.stem(torch.stack([centred, torch.tanh(GAIN * centred)], dim=-1).movedim(-1, 1))
        features = features + self.position(blocks_mm).movedim(-1, 1)
        skips = [features + self.first(features)]
        for down, across in zip(self.down, self.across, strict=True):
            features = down(skips[-1])
            skips.append(features + across(features))
        features = skips.pop()
        for up, merge in zip(self.up[::-1], self.merge[::-1], strict=True):
            features = up(features) + skips.pop()
            features = features + merge(features)
        blocks = self.head(features.movedim(1, -1)).float().unflatten(-1, (len(OUTPUTS), 2, 2, 2))
        logits = blocks.permute(0, 4, 1, 5, 2, 6, 3, 7).reshape(len(images), len(OUTPUTS), *images.shape[1:])
        # The network says only how this head differs from one that is divided at x = 0.
        plane = functional.pad(torch.tanh(head_mm[:, None, ..., 0] / 16) * 4, (0, 0) * 3 + (0, len(OUTPUTS) - 1))
        return logits + plane

    def placed(self, device: torch.device) -> "AnatomyNetwork":
        return self.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def save_network(network: AnatomyNetwork, training: Mapping[str, object], path: Path) -> None:
    """Kernels are stored as float16, which halves the file."""
    tensors = {name: (own.half() if own.ndim > 2 else own).contiguous() for name, own in network.state_dict().items()}
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(save(tensors, {"training": dumps(training)}))


def load_network(path: Path = BUNDLED) -> AnatomyNetwork:
    network = AnatomyNetwork()
    network.load_state_dict(load_file(path))
    return network.eval()
