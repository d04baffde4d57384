"""Whatever `--weights` names, as one way to segment a head."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch

from btrsuper.imaging.volume import Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation import prediction
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.nnunet import prediction as nnunet_prediction
from btrsuper.segmentation.nnunet.folder import find_checkpoints, read_model
from btrsuper.segmentation.nnunet.plans import DATA_SET, PLANS
from btrsuper.segmentation.weights import BUNDLED, load_weights


@dataclass(frozen=True)
class Segmenter:
    """`sequences` are the ones that it looks at."""

    segment: Callable[[Head, torch.device], Volume]
    sequences: tuple[Sequence, ...] = tuple(Sequence)


def weight_files(weights: Path) -> list[Path]:
    """The files that decide the segmentation."""
    if not is_nnunet(weights):
        return [weights]
    checkpoints = find_checkpoints(weights)
    return [*checkpoints, *(checkpoints[0].absolute().parents[1] / name for name in (PLANS, DATA_SET))]


def weights_name(weights: Path | None) -> str:
    """For the report. Every nnU-Net has a fold_0 and a checkpoint_final.pth, so those come with their model's name."""
    parts = (weights or BUNDLED).absolute().parts
    return "/".join(parts[-3 if parts[-1].endswith(".pth") else -2 if parts[-1].startswith("fold_") else -1 :])


def load_segmenter(weights: Path | None = None, mirror: bool = False) -> Segmenter:
    """The last one is kept until its files change. `mirror` is nnU-Net's option; our own networks always mirror."""
    path = weights or BUNDLED
    files = filter(Path.is_file, weight_files(path))
    return _load(path.absolute(), mirror, tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files))


@lru_cache(maxsize=1)
def _load(path: Path, mirror: bool, _stamps: object) -> Segmenter:
    if is_nnunet(path):
        model = read_model(path)
        return Segmenter(lambda head, on: nnunet_prediction.segment(head, model, on, mirror), model.plan.sequences)
    networks = load_weights(path)
    return Segmenter(lambda head, on: prediction.segment(head, networks, on))
