"""A 3D U-Net in the manner of nnU-Net's residual-encoder one, sized for two CPU cores."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.segmentation.hints import HINTS
from btrsuper.segmentation.signature import STANDARD, Signature

LEAK = 0.01


class Convolution(nn.Module):
    """Batch norm, unlike instance norm, folds into the convolution and does not depend on the size of the input."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.norm: nn.Module = nn.BatchNorm3d(outputs, momentum=0.03)

    def forward(self, features: Tensor, residual: Tensor | None = None) -> Tensor:
        features = self.norm(self.conv(features))
        return functional.leaky_relu(features if residual is None else features + residual, LEAK, inplace=True)


class EncoderLevel(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = Convolution(inputs, outputs, stride=2)
        self.first = Convolution(outputs, outputs)
        self.second = Convolution(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        features = self.down(features)
        return self.second(self.first(features), features)


class DecoderLevel(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose3d(inputs, outputs, 2, stride=2, bias=False)
        self.merge = Convolution(outputs, outputs)

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        return self.merge(self.up(features) + skip)


class UNet(nn.Module):
    """Logits of the signature's labels. Each side of the input is a multiple of `stride`."""

    def __init__(self, widths: Sequence[int], signature: Signature = STANDARD) -> None:
        super().__init__()
        self.widths, self.signature = tuple(widths), signature
        self.stride = 2 ** (len(widths) - 1)
        self.stem = Convolution(len(signature.inputs) + 1 + HINTS * signature.clicks, widths[0])
        self.encoder = nn.ModuleList(EncoderLevel(narrow, wide) for narrow, wide in pairwise(widths))
        self.decoder = nn.ModuleList(DecoderLevel(wide, narrow) for wide, narrow in pairwise(reversed(widths)))
        self.head = nn.Conv3d(widths[0], len(signature.labels), 1)

    def forward(self, images: Tensor) -> Tensor:
        """Hints that are not given are 0."""
        if missing := self.stem.conv.in_channels - images.shape[1]:
            images = functional.pad(images, (0,) * 6 + (0, missing))
        skips = [self.stem(images.contiguous(memory_format=torch.channels_last_3d))]
        for level in self.encoder:
            skips.append(level(skips[-1]))
        features = skips.pop()
        for level in self.decoder:
            features = level(features, skips.pop())
        return self.head(features)

    def placed(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "UNet":
        return self.to(device, dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def fused(self) -> "UNet":
        """Fold each norm into its convolution, for prediction only."""
        for block in self.eval().modules():
            if isinstance(block, Convolution) and isinstance(block.norm, nn.BatchNorm3d):
                block.conv, block.norm = nn.utils.fuse_conv_bn_eval(block.conv, block.norm), nn.Identity()
        return self

    def narrowed(self, signature: Signature) -> "UNet":
        """The same network with fewer labels, or without clicks. The inputs are the same."""
        state, other = self.state_dict(), UNet(self.widths, signature)
        kept = self.signature.channels_of(signature.labels)
        state["stem.conv.weight"] = state["stem.conv.weight"][:, : other.stem.conv.in_channels]
        other.load_state_dict(state | {name: state[name][kept] for name in ("head.weight", "head.bias")})
        return other
