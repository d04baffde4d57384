"""Muon (Jordan et al. 2024) for 3D kernels. `torch.optim.Muon` takes matrices only."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from btrsuper.devices import network_dtype

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.7750, 2.0315), 5
UPDATE_RMS = 0.2  # that of AdamW, so that one learning rate serves both (Liu et al. 2025)


def optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the spatial kernels, and AdamW for the norms and the last layer."""
    kernels: list[Tensor] = []
    others: list[Tensor] = []
    for parameter in network.parameters():
        (kernels if parameter.shape[2:].numel() > 1 else others).append(parameter)
    return [Muon(kernels, WEIGHT_DECAY), torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0)]


class Muon(torch.optim.Optimizer):
    """Momentum whose singular values are levelled, so that rare features are learnt as fast as common ones."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
            velocity.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonalise(kernel.grad.lerp(velocity, MOMENTUM).flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update.view(kernel.shape), alpha=group["lr"] * UPDATE_RMS * max(update.shape) ** 0.5)


def orthogonalise(wide: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1."""
    linear, cubic, quintic = NEWTON_SCHULZ
    wide = (wide / wide.norm().clamp(min=1e-12)).to(network_dtype(wide.device))
    for _ in range(ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide
