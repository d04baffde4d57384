"""Tensors that no training leaves, and that would pass for a model that finds nothing."""

from collections.abc import Iterable
from pathlib import Path

from torch import Tensor

from btrsuper.errors import Code, InputError

MOST_ZEROS = 0.25  # of a kernel; a trained one has next to none


def check_tensors(tensors: Iterable[Tensor], path: Path) -> None:
    for tensor in tensors:
        if not tensor.isfinite().all():
            raise InputError(
                f"{path} holds weights that are not numbers", "get the file again, or train again", Code.BAD_WEIGHTS
            )
        if tensor.ndim > 1 and tensor.count_nonzero() < (1 - MOST_ZEROS) * tensor.numel():
            raise InputError(
                f"{path} is partly zeros, as an unfinished download or copy is", "get the file again", Code.BAD_WEIGHTS
            )
