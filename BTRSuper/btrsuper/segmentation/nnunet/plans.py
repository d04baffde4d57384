"""What a model folder's plans.json and dataset.json say about its input and its output."""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.formats.labels import table_meanings
from btrsuper.formats.recognition import role_named
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Sequence, Tissue
from btrsuper.segmentation.nnunet.layout import DATA_SET, PLANS

NETWORKS = ("PlainConvUNet", "ResidualEncoderUNet")
LARGEST_PATCH_VOXELS, FINEST_MM = 320**3, 0.3
_LAYERS = {"conv_op": "Conv3d", "norm_op": "InstanceNorm3d", "nonlin": "LeakyReLU"}


@dataclass(frozen=True)
class Plan:
    """Sizes are in the network's own order of axes.

    `axes` is an affine that tells which way those axes run. `tissues` has the meaning of each output: a class of a
    softmax or, with `regions`, a sigmoid that paints over the ones before it.
    """

    sequences: tuple[Sequence, ...]
    axes: np.ndarray
    spacing_mm: np.ndarray
    patch: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]
    in_brain: tuple[bool, ...]  # for each sequence: whether its z-scores are those of the brain or of the whole box
    leak: float
    epsilon: float
    tissues: tuple[Tissue, ...]
    regions: bool

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme(cavity=Tissue.CAVITY in self.tissues)


def read_plan(folder: Path, configuration: str) -> Plan:
    try:
        plans, data_set = (json.loads((folder / name).read_bytes()) for name in (PLANS, DATA_SET))
        settings = _inherited(plans["configurations"], configuration)
        # Plans from before nnU-Net 2.3 have no "architecture".
        network = settings["architecture"]["arch_kwargs"] if "architecture" in settings else {}
        if unsupported := _unsupported(settings, network):
            raise InputError(
                f"{folder} holds {unsupported}, which BTRSuper cannot run", "give a standard 3D model", Code.BAD_WEIGHTS
            )
        return Plan(
            _sequences(folder, data_set.get("channel_names") or data_set["modality"]),
            _axes(plans),
            np.array(settings["spacing"], float),
            tuple(settings["patch_size"]),
            tuple(map(tuple, network.get("strides") or settings["pool_op_kernel_sizes"])),
            tuple(settings["use_mask_for_norm"]),
            (network.get("nonlin_kwargs") or {}).get("negative_slope", 0.01),
            (network.get("norm_op_kwargs") or {}).get("eps", 1e-5),
            *_outputs(folder / DATA_SET, data_set),
        )
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{folder} lacks a readable {PLANS} or {DATA_SET}", "give an nnU-Net v2 model", Code.BAD_WEIGHTS
        ) from error


def _inherited(configurations: dict[str, Any], name: str) -> dict[str, Any]:
    own = configurations[name]
    return _inherited(configurations, own["inherits_from"]) | own if "inherits_from" in own else own


def _unsupported(settings: dict[str, Any], network: dict[str, Any]) -> str | None:
    if len(settings["patch_size"]) != 3:
        return "a 2D model"
    if settings.get("previous_stage"):
        return "the second stage of a cascade"
    if prod(settings["patch_size"]) > LARGEST_PATCH_VOXELS or min(settings["spacing"]) < FINEST_MM:
        return f"a model with patches of over {LARGEST_PATCH_VOXELS:,} voxels, or voxels under {FINEST_MM} mm"
    kind = settings["architecture"]["network_class_name"] if network else settings["UNet_class_name"]
    used = [(kind, NETWORKS), (settings["preprocessor_name"], ("DefaultPreprocessor",))]
    used += [(scheme, ("ZScoreNormalization",)) for scheme in settings["normalization_schemes"]]
    used += [(network[key], (layer,)) for key, layer in _LAYERS.items() if network]
    other = [name for name, known in used if name.rpartition(".")[2] not in known]
    other += [key for key in ("nonlin_first", "block") if network.get(key)]
    return f"a model with {other[0]}" if other else None


def _axes(plans: dict[str, Any]) -> np.ndarray:
    """nnU-Net sees voxels as they are stored, slowest axis first. Unless it reorients them, take BraTS's LPS."""
    signs = [1.0, 1, 1, 1] if plans["image_reader_writer"].endswith("WithReorient") else [-1.0, -1, 1, 1]
    return np.diag(signs)[:, [*(2 - axis for axis in plans["transpose_forward"]), 3]]


def _sequences(folder: Path, names: dict[str, str]) -> tuple[Sequence, ...]:
    listed = [names[key] for key in sorted(names, key=int)]
    roles = [role_named(name) for name in listed]
    if not set(roles) <= set(Sequence) or len(set(roles)) < len(roles):
        raise InputError(
            f"{folder / DATA_SET} has the channels {', '.join(listed)}",
            "name each as one of T1, T1c, T2 and FLAIR",
            Code.BAD_WEIGHTS,
        )
    return tuple(Sequence(str(role)) for role in roles)


def _outputs(path: Path, data_set: dict[str, Any]) -> tuple[tuple[Tissue, ...], bool]:
    labels = {name: numbers for name, numbers in data_set["labels"].items() if name != "ignore"}
    regions = any(np.size(numbers) > 1 for numbers in labels.values())
    meanings = table_meanings(path, labels, "name its labels there as edema, necrosis and enhancing")
    tissues = [meanings[number] for number in (data_set["regions_class_order"] if regions else sorted(meanings))]
    # A model that cannot draw a tissue would have it reported as absent.
    if {*tissues} - {Tissue.BACKGROUND, Tissue.CAVITY} != LabelScheme().names.keys():
        raise InputError(
            f"{path} does not have oedema, core and enhancement", "give a model that tells them apart", Code.BAD_WEIGHTS
        )
    return tuple(tissue for tissue in tissues if isinstance(tissue, Tissue)), regions
