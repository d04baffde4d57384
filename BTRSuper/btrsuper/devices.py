"""Which processor computes, in what precision, and what happens when a GPU runs out of memory."""

import logging
from collections.abc import Callable
from typing import TypeVar

import torch

from btrsuper.errors import InputError

T = TypeVar("T")
CPU = torch.device("cpu")


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for "auto" the first of CUDA, MPS and the CPU that is present."""
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cuda"] * bool(available) + available + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise InputError(f"Device {name!r} is not available here; choose auto or one of {', '.join(available)}.")
    return torch.device(name)


def network_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it; emulating it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        native = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # not if ONEDNN_MAX_CPU_ISA rules it out
    return torch.bfloat16 if native else torch.float32


def with_cpu_fallback(step: Callable[[torch.device], T], device: torch.device) -> T:
    """Run `step` on the device, and again on the CPU if the device lacks the memory or, as MPS can, an operator."""
    if device.type != "cpu":
        try:
            return step(device)
        except RuntimeError as error:
            unable = ("out of memory", "alloc_failed", "not supported", "not currently implemented", "unsupported")
            if not any(words in str(error).lower() for words in unable):
                raise
            logging.getLogger(__name__).warning("%s cannot run this step; using the CPU.", device)
        torch.cuda.empty_cache()
    return step(CPU)
