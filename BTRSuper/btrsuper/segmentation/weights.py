"""The weights file: both stages' networks in one safetensors file, which can hold no code."""

import json
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet

FORMAT = 1


def save_weights(networks: Mapping[Stage, UNet], training: Mapping[str, object], path: Path) -> None:
    """Kernels are stored as float16, which halves the file and is finer than the bfloat16 they are run in."""
    tensors = {
        f"{stage}.{name}": (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for stage, network in networks.items()
        for name, tensor in network.state_dict().items()
    }
    widths = {stage: network.widths for stage, network in networks.items()}
    header = {"format": FORMAT, "widths": widths, "training": training}
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(save(tensors, {"btrsuper": json.dumps(header)}))


def load_weights(path: Path = BUNDLED) -> dict[Stage, UNet]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["btrsuper"])
            if header["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer BTRSuper; upgrade to use it.")
            networks = {stage: UNet(header["widths"][stage]) for stage in Stage}
            for stage, network in networks.items():
                network.load_state_dict({name: file.get_tensor(f"{stage}.{name}") for name in network.state_dict()})
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{path} is not a BTRSuper weights file", "give one that `btrsuper train` wrote", Code.BAD_WEIGHTS
        ) from error
    return networks
