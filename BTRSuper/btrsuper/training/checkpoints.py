"""A stage's state on disk, from which training carries on."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.schema.migrations import Content, migrated, newest_format
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.signature import Signature
from btrsuper.segmentation.soundness import check_tensors


def _with_validation(saved: Content) -> Content:
    """Format 1 had one network, held nothing out, simulated nothing, and made labels once if at all."""
    settings = saved["settings"]
    pretraining = settings["pretraining"]
    return saved | {
        "settings": settings
        | {"widths": (16, 32, 64, 96), "settling": 0.1, "simulated": 0.0, "corrected": 0.0, "hold_out": 0.0}
        | {"pretraining": (0.0 if settings["weights"] else 0.5) if pretraining is None else pretraining}
        | {"report_labels": False, "rounds": 1},
        "signature": {"inputs": ["t1", "t1c", "t2", "flair"], "labels": [0, 1, 2, 3]},
        "scores": {},
        "best": saved["states"][0],
    }


MIGRATIONS = (_with_validation,)


@dataclass(frozen=True)
class Checkpoint:
    """`states` are those of the network, its teacher and its optimisers. `best` is the state that is to be kept."""

    settings: dict[str, Any]
    signature: Signature
    step: int
    states: list[Any]
    scores: dict[int, list[float]]
    best: dict[str, Any]

    @property
    def finished(self) -> bool:
        return bool(self.step >= self.settings["steps"])

    def best_network(self) -> UNet:
        network = UNet(self.settings["widths"], self.signature)
        network.load_state_dict(self.best)
        return network

    def write(self, out: Path, stage: Stage) -> None:
        content = vars(self) | {
            "format": newest_format(MIGRATIONS),
            "signature": self.signature.model_dump(mode="json"),
        }
        with staged(out) as scratch:
            torch.save(content, scratch / f"{stage}.checkpoint")


def read_checkpoint(out: Path, stage: Stage) -> Checkpoint | None:
    path = out / f"{stage}.checkpoint"
    if not path.exists():
        return None
    try:
        saved = migrated(torch.load(path, map_location="cpu", weights_only=True), MIGRATIONS, path)
        check_tensors(saved["states"][0].values(), path)
        signature = Signature.model_validate(saved["signature"])
        return Checkpoint(saved["settings"], signature, *(saved[key] for key in ("step", "states", "scores", "best")))
    except (OSError, EOFError, LookupError, TypeError, ValueError, RuntimeError, pickle.UnpicklingError) as error:
        if isinstance(error, InputError) and error.code is Code.NEWER_FORMAT:
            raise
        raise InputError(
            f"{path} is cut short or damaged", "remove it to train that stage again", Code.DAMAGED
        ) from error
