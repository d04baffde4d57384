"""Small nnU-Net v2 model folders, with networks built by nnU-Net's own code."""

import json

import numpy as np
import pytest
import torch

CLASSES = {"labels": {"background": 0, "edema": 1, "non-enhancing tumor": 2, "enhancing tumour": 3}}
REGIONS = {"labels": {"background": 0, "WT": [1, 2, 3], "TC": [2, 3], "ET": 3}, "regions_class_order": [1, 2, 3]}
CLASSES_AND_CAVITY = {"labels": CLASSES["labels"] | {"resection cavity": 4}}
REGIONS_AND_CAVITY = {"labels": REGIONS["labels"] | {"RC": [4]}, "regions_class_order": [1, 2, 3, 4]}
# BraTS 2024 as its winners name it, and as nnU-Net's own conversion does
WINNERS_2024 = {
    "labels": {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 3, "RC": 4},
    "regions_class_order": [1, 2, 3, 4],
}
CONVERTED_2024 = {"labels": {"background": 0, "NETC": 1, "SNFH": 2, "ET": 3, "RC": 4}}
TO_OURS = np.array([0, 2, 1, 3])
CHANNELS = {"0": "t1c", "1": "t1n", "2": "t2f", "3": "t2w"}


def write_folder(folder, outputs=CLASSES, residual=False, folds=1, transpose=(0, 1, 2), channels=CHANNELS, **changes):
    building = pytest.importorskip("nnunetv2.utilities.get_network_from_plans")
    layers = {
        "n_stages": 3,
        "features_per_stage": [6, 6, 12],
        "kernel_sizes": [[1, 3, 3], [3, 3, 3], [3, 3, 3]],
        "strides": [[1, 1, 1], [1, 2, 2], [2, 2, 2]],
        "n_blocks_per_stage" if residual else "n_conv_per_stage": [1, 2, 2],
        "n_conv_per_stage_decoder": [1, 2],
        "conv_op": "torch.nn.modules.conv.Conv3d",
        "conv_bias": True,
        "norm_op": "torch.nn.modules.instancenorm.InstanceNorm3d",
        "norm_op_kwargs": {"eps": 1e-5, "affine": True},
        "dropout_op": None,
        "nonlin": "torch.nn.LeakyReLU",
        "nonlin_kwargs": {"inplace": True},
    }
    kind = f"dynamic_network_architectures.architectures.unet.{'ResidualEncoder' if residual else 'PlainConv'}UNet"
    named = ["conv_op", "norm_op", "dropout_op", "nonlin"]
    settings = {
        "preprocessor_name": "DefaultPreprocessor",
        "patch_size": [32, 56, 40],
        "spacing": [4.0, 4.0, 4.0],
        "normalization_schemes": ["ZScoreNormalization"] * len(channels),
        "use_mask_for_norm": [True] * len(channels),
        "architecture": {"network_class_name": kind, "arch_kwargs": layers, "_kw_requires_import": named},
    }
    for part, order in (("data", 3), ("seg", 1), ("probabilities", 1)):
        settings[f"resampling_fn_{part}"] = "resample_data_or_seg_to_shape"
        settings[f"resampling_fn_{part}_kwargs"] = {"is_seg": part == "seg", "order": order, "force_separate_z": None}
    plans = {
        "image_reader_writer": "SimpleITKIO",
        "transpose_forward": list(transpose),
        "transpose_backward": np.argsort(transpose).tolist(),
        "foreground_intensity_properties_per_channel": {key: {} for key in channels},
        "configurations": {"3d_fullres": settings, "own": {"inherits_from": "3d_fullres", **changes}},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "plans.json").write_text(json.dumps(plans))
    (folder / "dataset.json").write_text(json.dumps({"channel_names": channels, "file_ending": ".nii.gz", **outputs}))
    count = len(outputs.get("regions_class_order", outputs["labels"]))
    for fold in range(folds):
        torch.manual_seed(fold)
        network = building.get_network_from_plans(kind, layers, named, len(channels), count)
        for parameter in network.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        (folder / f"fold_{fold}").mkdir()
        checkpoint = {
            "network_weights": network.state_dict(),
            "logging": {"losses": [np.float32(1)], "dice": np.ones(3)},
            "init_args": {"configuration": "own", "device": torch.device("cpu")},
            "trainer_name": "nnUNetTrainer",
            "inference_allowed_mirroring_axes": (0, 2),
        }
        torch.save(checkpoint, folder / f"fold_{fold}" / "checkpoint_final.pth")
    return folder


def their_predictor(folder, folds=None, mirror=False):
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    predictor = nnUNetPredictor(use_mirroring=mirror, device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(folder), folds)
    return predictor
