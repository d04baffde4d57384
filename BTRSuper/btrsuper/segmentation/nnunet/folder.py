"""A model folder's folds, read without running anything that they hold, and written back after fine-tuning."""

import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.segmentation.nnunet.layout import CHECKPOINTS, DATA_SET, PLANS, find_checkpoints
from btrsuper.segmentation.nnunet.network import NnUNet, own_name
from btrsuper.segmentation.nnunet.plans import Plan, read_plan
from btrsuper.segmentation.soundness import check_tensors

SAFE_TORCH = "2.6"  # before it, a crafted file could run code in spite of weights_only (CVE-2025-32434)


@dataclass(frozen=True)
class Model:
    """One network for each of the `checkpoints`. `mirror_axes` are those along which it learnt mirror images."""

    folder: Path
    checkpoints: tuple[Path, ...]
    plan: Plan
    networks: tuple[NnUNet, ...]
    mirror_axes: tuple[int, ...]


def read_model(path: Path) -> Model:
    checkpoints = find_checkpoints(path)
    folder, saved = checkpoints[0].absolute().parents[1], [_read(checkpoint) for checkpoint in checkpoints]
    plan = read_plan(folder, saved[0]["init_args"]["configuration"])
    networks = tuple(_network(plan, one, checkpoint) for one, checkpoint in zip(saved, checkpoints, strict=True))
    return Model(folder, checkpoints, plan, networks, tuple(saved[0]["inference_allowed_mirroring_axes"] or ()))


def write_model(start: Model, network: NnUNet, folder: Path) -> None:
    """`start` with the network's tensors as fold_all, in a form that nnU-Net reads too."""
    saved, tuned = _read(start.checkpoints[0]), network.named()
    saved["network_weights"] = {
        name: tuned.get(own_name(name), tensor).detach().cpu().contiguous()
        for name, tensor in saved["network_weights"].items()
    }
    with staged(folder) as scratch:
        for name in (PLANS, DATA_SET):
            shutil.copyfile(start.folder / name, scratch / name)
    with staged(folder / "fold_all") as scratch:
        torch.save(saved, scratch / CHECKPOINTS[0])


class _Inert:
    """Stands in for every class and function that a checkpoint names, such as the NumPy scalars of its log."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _read(path: Path) -> dict[str, Any]:
    """The parts that prediction needs."""
    if torch.__version__ < SAFE_TORCH:
        raise InputError(f"{path} cannot be opened safely by PyTorch {torch.__version__}; install {SAFE_TORCH} or up.")
    try:
        named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in named]):
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        return {
            "network_weights": dict(saved["network_weights"]),
            "init_args": {"configuration": saved["init_args"]["configuration"]},
            "trainer_name": saved["trainer_name"],
            "inference_allowed_mirroring_axes": saved.get("inference_allowed_mirroring_axes"),
        }
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path} is damaged or is not an nnU-Net v2 checkpoint", "get the model again", Code.BAD_WEIGHTS
        ) from error


def _network(plan: Plan, saved: dict[str, Any], path: Path) -> NnUNet:
    """Tried on the smallest input that it takes, so that a network of another kind is refused at once."""
    sides = 2 * torch.tensor(plan.strides).prod(0)
    try:
        network = NnUNet(plan, {own_name(name): tensor for name, tensor in saved["network_weights"].items()})
        meta = {f"tensors.{index}": tensor.to("meta") for index, tensor in enumerate(network.tensors)}
        logits = torch.func.functional_call(network, meta, torch.empty(1, len(plan.sequences), *sides, device="meta"))
        if logits.shape == (1, len(plan.tissues), *sides):
            check_tensors(network.tensors, path)
            return network
    except (LookupError, RuntimeError, AttributeError):
        pass
    raise InputError(
        f"{path} has other layers than the standard network of its {PLANS}",
        "give a standard 3D model",
        Code.BAD_WEIGHTS,
    )
