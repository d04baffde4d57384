"""nnU-Net's plain and residual-encoder U-Nets, laid out by the tensors of a checkpoint."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from btrsuper.segmentation.nnunet.plans import Plan

Stride = tuple[int, ...] | int


class NnUNet(nn.Module):
    """Logits of the plan's outputs. Each side of the input is a multiple of the product of the strides.

    `tensors` keeps the checkpoint's names. A convolution's bias is not used, as the norm after it takes it out again.
    """

    def __init__(self, plan: Plan, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.plan = plan
        last = f"decoder.seg_layers.{len(plan.strides) - 2}."
        self.names = [name for name in state if name == own_name(name) and ("seg_layers" not in name or last in name)]
        self.names = [name for name in self.names if not name.endswith(".conv.bias")]
        self.tensors = nn.ParameterList(state[name].to(torch.float32, copy=True) for name in self.names)

    def placed(self, device: torch.device, dtype: torch.dtype = torch.float32) -> Self:
        return self.to(device, dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def named(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.tensors, strict=True))

    def forward(self, images: Tensor) -> Tensor:
        layers = _Layers(self.plan, self.named())
        features, skips = layers.stack("encoder.stem", images.contiguous(memory_format=torch.channels_last_3d)), []
        for level, stride in enumerate(self.plan.strides):
            features = layers.stack(f"encoder.stages.{level}.0", features, stride)
            for index, block in enumerate(layers.numbered(f"encoder.stages.{level}.blocks")):
                features = layers.residual(block, features, 1 if index else stride)
            skips.append(features)
        features = skips.pop()
        for level, stride in enumerate(self.plan.strides[:0:-1]):
            features = functional.conv_transpose3d(features, *layers.pair(f"decoder.transpconvs.{level}"), stride)
            features = layers.stack(f"decoder.stages.{level}", torch.cat([features, skips.pop()], 1))
        logits = functional.conv3d(features, *layers.pair(f"decoder.seg_layers.{len(self.plan.strides) - 2}"))
        if layers.unused:
            raise KeyError(min(layers.unused))  # a layer that this network lacks must not be passed over
        return logits


def own_name(name: str) -> str:
    """A checkpoint lists each layer under several names."""
    name = name.removeprefix("module.").removeprefix("_orig_mod.").replace("decoder.encoder.", "encoder.")
    return name.replace("all_modules.0.", "conv.").replace("all_modules.1.", "norm.")


class _Layers:
    """The operations of one pass, by the names of their tensors."""

    def __init__(self, plan: Plan, tensors: Mapping[str, Tensor]) -> None:
        self.plan, self.tensors, self.unused = plan, tensors, set(tensors)

    def has(self, layer: str) -> bool:
        return any(name.startswith(f"{layer}.") for name in self.tensors)

    def numbered(self, prefix: str) -> Iterator[str]:
        return takewhile(self.has, (f"{prefix}.{index}" for index in count()))

    def pair(self, layer: str) -> tuple[Tensor, Tensor | None]:
        self.unused -= {f"{layer}.weight", f"{layer}.bias"}
        return self.tensors[f"{layer}.weight"], self.tensors.get(f"{layer}.bias")

    def normalised(self, layer: str, features: Tensor, stride: Stride = 1) -> Tensor:
        kernel, _ = self.pair(f"{layer}.conv")
        features = functional.conv3d(features, kernel, None, stride, [side // 2 for side in kernel.shape[2:]])
        # One group to a channel is instance norm, without the copy out of channels-last that instance_norm makes.
        return functional.group_norm(features, len(kernel), *self.pair(f"{layer}.norm"), self.plan.epsilon)

    def activated(self, features: Tensor) -> Tensor:
        return functional.leaky_relu(features, self.plan.leak, inplace=True)

    def stack(self, prefix: str, features: Tensor, stride: Stride = 1) -> Tensor:
        for index, layer in enumerate(self.numbered(f"{prefix}.convs")):
            features = self.activated(self.normalised(layer, features, 1 if index else stride))
        return features

    def residual(self, block: str, features: Tensor, stride: Stride) -> Tensor:
        inner = self.activated(self.normalised(f"{block}.conv1", features, stride))
        inner = self.normalised(f"{block}.conv2", inner)
        if inner.shape[2:] != features.shape[2:]:
            features = functional.avg_pool3d(features.float(), stride).to(inner.dtype)  # it has no bfloat16 kernel
        for projection in filter(self.has, (f"{block}.skip.0", f"{block}.skip.1")):
            features = self.normalised(projection, features)
        return self.activated(inner.add_(features))
