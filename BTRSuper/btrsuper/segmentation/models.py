"""Whatever `--weights` names, as one way to segment a head."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch

from btrsuper.errors import InputError
from btrsuper.preparation.head import Head
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation import prediction
from btrsuper.segmentation.digest import BUNDLED, weight_files, weights_digest
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.nnunet import prediction as nnunet_prediction
from btrsuper.segmentation.nnunet.folder import read_model
from btrsuper.segmentation.outcome import Prediction
from btrsuper.segmentation.weights import load_weights


@dataclass(frozen=True)
class Segmenter:
    """`sequences` are the ones that it looks at, and `digest` is that of its files."""

    predict: Callable[[Head, torch.device], Prediction]
    sequences: tuple[Sequence, ...]
    scheme: LabelScheme
    digest: str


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
        return Segmenter(
            lambda head, on: nnunet_prediction.predict(head, model, on, mirror),
            model.plan.sequences,
            model.plan.scheme,
            weights_digest(path),
        )
    weights = load_weights(path)
    inputs = weights.signature.inputs

    def predict(head: Head, device: torch.device) -> Prediction:
        if head.images.keys().isdisjoint(inputs):
            names = " or ".join(name.title_case for name in inputs)
            raise InputError(f"{path} needs {names}, which the study lacks; use the bundled model.")
        return prediction.predict(head, weights, device)

    return Segmenter(predict, inputs, weights.signature.scheme, weights_digest(path))
