"""Which processor computes, in what precision, and what happens when a graphics card fails."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from btrsuper.errors import InputError

T = TypeVar("T")
CPU = torch.device("cpu")
MOST_ERROR = 0.03  # of the trial's results, against the CPU's; bfloat16 alone gives under 0.01


def choose_device(name: str = "auto") -> torch.device:
    """The named device, or for "auto" the first card, CUDA's or MPS's, that computes as the CPU does."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    cards += ["mps"] if torch.backends.mps.is_available() else []
    if name == "auto":
        return next((torch.device(card) for card in cards if _passes(card)), CPU)
    available = [*(["cuda"] if "cuda:0" in cards else []), *cards, "cpu"]
    if name not in available:
        raise InputError(f"Device {name!r} is not available here; choose auto or one of {', '.join(available)}.")
    if name != "cpu" and (fault := _fault_of(name)):
        raise InputError(f"Device {name!r} {fault}; choose cpu, or install a PyTorch that suits the card and driver.")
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
    """Run `step` on the device, and again on the CPU if that fails. A fault that is not the card's comes again."""
    if device.type != "cpu":
        try:
            return step(device)
        except InputError:
            raise
        except Exception as error:
            logging.getLogger(__name__).warning("%s failed (%s); using the CPU.", device, _gist(error))
        with suppress(RuntimeError):  # after some errors, every further call to CUDA fails too
            torch.cuda.empty_cache()
    return step(CPU)


@cache
def _passes(card: str) -> bool:
    if fault := _fault_of(card):
        logging.getLogger(__name__).warning("%s %s, and is not used.", card, fault)
    return not fault


@cache
def _fault_of(card: str) -> str | None:
    device = torch.device(card)
    try:
        results = _trial(device, network_dtype(device))
    except Exception as error:
        return f"cannot compute ({_gist(error)})"
    for result, expected in zip(results, _trial(CPU, torch.float32), strict=True):
        if not (result - expected).norm() <= MOST_ERROR * expected.norm():
            return "computes otherwise than the CPU"
    return None


def _trial(device: torch.device, dtype: torch.dtype) -> list[Tensor]:
    """The operators that the networks and the resampling rest on."""
    source = torch.Generator().manual_seed(0)
    shapes = (1, 8, 16, 16, 16), (16, 8, 3, 3, 3), (16, 8, 2, 2, 2), (1, 4, 4, 4, 3)
    image, down, up, points = (torch.randn(shape, generator=source).to(device) for shape in shapes)
    features = functional.conv3d(image.to(dtype, memory_format=torch.channels_last_3d), down.to(dtype), None, 2, 1)
    restored = functional.conv_transpose3d(features, up.to(dtype), stride=2)
    sampled = functional.grid_sample(image, points / 2, align_corners=False)
    return [result.float().cpu() for result in (features, restored, sampled)]


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
