"""deepbet's 3D LinkNet (Fisch 2024), which finds the brain in a whole head. Its names are those of the weights."""

from collections import OrderedDict
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.files import DATA

WEIGHTS = DATA / "extraction" / "deepbet.safetensors"
WIDTHS = (16, 16, 32, 64, 128)


def _normed(convolution: nn.Conv3d | nn.ConvTranspose3d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.InstanceNorm3d(convolution.out_channels), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        first, second = (
            nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False),
            nn.Conv3d(outputs, outputs, 3, 1, 1, bias=False),
        )
        self.double_conv = nn.Sequential(*_normed(first), second, nn.InstanceNorm3d(outputs))
        self.downsample = (
            _normed(nn.Conv3d(inputs, outputs, 1, stride, bias=False))[:2] if stride > 1 else nn.Identity()
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.double_conv(features) + self.downsample(features))


def _down(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(OrderedDict(block1=_Residual(inputs, outputs), block2=_Residual(outputs, outputs)))


def _up(inputs: int, outputs: int) -> nn.Sequential:
    narrow, stride = inputs // 4, inputs // outputs
    layers = OrderedDict[str, nn.Module](
        conv1=_normed(nn.Conv3d(inputs, narrow, 1, bias=False)),
        tp_conv=_normed(nn.ConvTranspose3d(narrow, narrow, 3, stride, 1, stride - 1, bias=False)),
        conv2=_normed(nn.Conv3d(narrow, outputs, 1, bias=False)),
    )
    return nn.Sequential(layers)


class LinkNet(nn.Module):
    """The probability of brain in a batch of one-channel cubes."""

    def __init__(self) -> None:
        super().__init__()
        self.init = nn.Sequential(*_normed(nn.Conv3d(1, WIDTHS[0], 7, 2, 3, bias=False)), nn.MaxPool3d(3, 2, 1))
        for level in range(4):
            self.add_module(f"down{level}", _down(WIDTHS[level], WIDTHS[level + 1]))
            self.add_module(f"up{level}", _up(WIDTHS[4 - level], WIDTHS[3 - level]))
        self.tp_conv1 = _normed(nn.ConvTranspose3d(16, 8, 3, 2, 1, 1))
        self.conv = _normed(nn.Conv3d(8, 8, 3, 1, 1))
        self.tp_conv2 = nn.ConvTranspose3d(8, 2, 2, 2)

    def forward(self, images: Tensor) -> Tensor:
        skips = [self.init(images)]
        for level in range(4):
            skips.append(self.get_submodule(f"down{level}")(skips[-1]))
        features = skips.pop()
        for level in range(4):
            features = self.get_submodule(f"up{level}")(features) + skips.pop()
        return torch.softmax(self.tp_conv2(self.conv(self.tp_conv1(features))), 1)[:, 1]


@cache
def extraction_network() -> LinkNet:
    network = LinkNet()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
