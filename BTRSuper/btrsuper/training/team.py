"""The processes that `torchrun` starts. Alone, a process is a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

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


def wait() -> None:
    if size() > 1:
        distributed.barrier()


def shared(module: nn.Module) -> nn.Module:
    """The module, with its gradients averaged over the team."""
    return DistributedDataParallel(module) if size() > 1 else module
