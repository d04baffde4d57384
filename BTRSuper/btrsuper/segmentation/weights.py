"""The weights file: both stages' networks in one safetensors file, which can hold no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.schema.migrations import Content, migrated, newest_format
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.signature import Signature, Thresholds
from btrsuper.segmentation.soundness import check_tensors

HEADER_KEY = "btrsuper"  # in the file's metadata

Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=512)], ...], Field(min_length=1, max_length=6)]


def _declare_channels(header: Content) -> Content:
    """Format 1 left these to the code, and had no digest."""
    thresholds = {"candidate": 0.2, "whole": 0.4, "core": 0.5, "enhancing": 0.6, "solid": 0.3}
    thresholds |= {"sure_whole": 0.97, "sure_core": 0.85, "likely_core": 0.7, "likely_enhancing": 0.65}
    channels = {"inputs": ["t1", "t1c", "t2", "flair"], "labels": [0, 1, 2, 3]}
    return header | channels | {"thresholds": thresholds | {"large_core_ml": None}, "digest": None}


MIGRATIONS = (_declare_channels,)


class Header(Signature):
    """`digest` is of the tensors, and shows whether they are still as they were saved."""

    format: int = newest_format(MIGRATIONS)
    widths: dict[Stage, Widths]
    thresholds: Thresholds
    digest: str | None
    training: dict[str, Any] = {}


@dataclass(frozen=True)
class Weights:
    """A network for each stage. They have one signature."""

    networks: Mapping[Stage, UNet]
    thresholds: Thresholds = field(default_factory=Thresholds)

    @property
    def signature(self) -> Signature:
        [shared] = {network.signature for network in self.networks.values()}
        return shared


def save_weights(weights: Weights, training: Mapping[str, object], path: Path) -> None:
    """Kernels are stored as float16, which halves the file and is finer than the bfloat16 they are run in."""
    tensors = {
        f"{stage}.{name}": (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for stage, network in weights.networks.items()
        for name, tensor in network.state_dict().items()
    }
    header = Header(
        inputs=weights.signature.inputs,
        labels=weights.signature.labels,
        clicks=weights.signature.clicks,
        widths={stage: network.widths for stage, network in weights.networks.items()},
        thresholds=weights.thresholds,
        digest=_digest(tensors),
        training=dict(training),
    )
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(save(tensors, {HEADER_KEY: header.model_dump_json()}))


def load_weights(path: Path = BUNDLED) -> Weights:
    try:
        with safe_open(path, "pt") as file:
            header = Header.model_validate(migrated(json.loads(file.metadata()[HEADER_KEY]), MIGRATIONS, path))
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        check_tensors(tensors.values(), path)
        if header.digest not in (None, _digest(tensors)):
            raise InputError(f"{path} has changed since it was saved", "get the file again", Code.BAD_WEIGHTS)
        signature = Signature(inputs=header.inputs, labels=header.labels, clicks=header.clicks)
        networks = {stage: UNet(header.widths[stage], signature) for stage in Stage}
        for stage, network in networks.items():
            network.load_state_dict({name: tensors[f"{stage}.{name}"] for name in network.state_dict()})
    except InputError:
        raise
    except (OSError, LookupError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{path} is not a BTRSuper weights file", "give one that `btrsuper train` wrote", Code.BAD_WEIGHTS
        ) from error
    return Weights(networks, header.thresholds)


def _digest(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()
