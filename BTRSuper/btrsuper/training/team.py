"""The processes that `torchrun` starts. Alone, a process is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

PATIENCE = timedelta(hours=6)  # members read their studies at their own pace


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Join the team, if there is one, and yield this member's device."""
    if "WORLD_SIZE" not in os.environ or distributed.is_initialized():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


@torch.no_grad()
def agree(network: nn.Module) -> None:
    """Average gradients and norm statistics, so that every member holds the same network after every step."""
    if size() > 1:
        shared: list[Tensor] = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
        shared += [buffer for buffer in network.buffers() if buffer.is_floating_point()]
        flat = torch.cat([tensor.flatten() for tensor in shared])
        distributed.all_reduce(flat)
        for tensor, total in zip(shared, flat.split([tensor.numel() for tensor in shared]), strict=True):
            tensor.copy_(total.view(tensor.shape) / size())
