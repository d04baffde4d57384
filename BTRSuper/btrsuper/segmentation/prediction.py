"""Find the tumour at 2 mm, redraw its boxes at 1 mm, and put the labels on the study's own voxels."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Protocol, Self

import numpy as np
import torch
from scipy import ndimage

from btrsuper.devices import network_dtype
from btrsuper.imaging.resampling import antialiased, as_tensor, resample
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Box, Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import REGIONS, Tissue
from btrsuper.segmentation.inputs import Channels, Stage, standardise
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.outcome import TUMOUR_REGIONS, Prediction, on_brain

CANDIDATE_PROBABILITY = 0.2  # from which the coarse network's find is worth a closer look
CONTEXT_MM = 8  # around a candidate
FINE_SHARE = 0.75  # the fine network's say, against the coarse one's
WHOLE_THRESHOLD, CORE_THRESHOLD, ENHANCING_THRESHOLD = 0.4, 0.5, 0.6
SOLID_THRESHOLD = 0.3  # for core that does not enhance, which some collections label and others call oedema
SURE_WHOLE, SURE_CORE = 0.97, 0.85  # a separate piece that is nowhere this sure of either is dropped
LIKELY_CORE, LIKELY_ENHANCING = 0.7, 0.65  # the same for the parts of a tumour that has been kept


def predict(head: Head, networks: Mapping[Stage, UNet], device: torch.device) -> Prediction:
    boxes = region_probabilities(head, networks, device)
    return Prediction(_decide(boxes, head.brain), partial(on_brain, boxes, TUMOUR_REGIONS, head.brain))


def region_probabilities(head: Head, networks: Mapping[Stage, UNet], device: torch.device) -> list[Volume]:
    """For each box that may hold tumour, the probabilities of the three nested REGIONS."""
    channels = Channels.of(head)
    coarse_pass, fine_pass = (Pass(networks[stage], stage, channels, device) for stage in Stage)
    coarse = coarse_pass(head.alignment.low_mm, head.alignment.high_mm)
    refined = []
    for box in _candidates(coarse.array[0] > CANDIDATE_PROBABILITY, round(CONTEXT_MM / Stage.COARSE.spacing_mm)):
        corners = coarse.grid.cropped(box).corners_mm
        fine = fine_pass(corners.min(axis=0), corners.max(axis=0))
        refined.append(fine.with_array(FINE_SHARE * fine.array + (1 - FINE_SHARE) * resample(coarse, fine.grid).array))
    return refined


class Predicting(Protocol):
    stride: int

    def fused(self) -> Self: ...
    def placed(self, device: torch.device, dtype: torch.dtype = ...) -> Self: ...
    def __call__(self, images: torch.Tensor, /) -> torch.Tensor: ...


class Pass:
    """One network, ready to run on any box of the head frame."""

    def __init__(self, network: Predicting, stage: Stage, channels: Channels, device: torch.device) -> None:
        self.spacing_mm, self.device, self.dtype = stage.spacing_mm, device, network_dtype(device)
        self.network = deepcopy(network).fused().placed(device, self.dtype)
        self.source, self.gain = antialiased(channels.volume, stage.spacing_mm), channels.gain

    @torch.inference_mode()
    def __call__(self, low_mm: np.ndarray, high_mm: np.ndarray) -> Volume:
        """The box and its mirror image are averaged, so a mirrored head gets exactly the mirrored answer."""
        padding_mm = (-(high_mm - low_mm).round() % (self.network.stride * self.spacing_mm)) / 2
        grid = Grid.spanning(low_mm - padding_mm, high_mm + padding_mm, self.spacing_mm)
        images = standardise(as_tensor(resample(self.source, grid).array, self.device), self.gain)
        images = images[None].to(self.dtype, memory_format=torch.channels_last_3d)
        logits = self.network(images)[0].float() + self.network(images.flip(2))[0].flip(1)
        labels = logits.mul_(0.5).contiguous().softmax(0)
        regions = torch.stack([labels[list(members)].sum(0) for members in REGIONS.values()])
        return Volume(regions.cpu().numpy(), grid.affine)


def _candidates(found: np.ndarray, margin: int) -> list[Box]:
    """Boxes around what was found, joined until none touches another."""
    covered, count = ndimage.maximum_filter(found, 2 * margin + 1, mode="constant"), -1
    while len(boxes := ndimage.find_objects(ndimage.label(covered)[0])) != count:
        count = len(boxes)
        for box in boxes:
            covered[box] = True
    return boxes


def _decide(boxes: list[Volume], brain: Volume) -> Segmentation:
    labels = np.zeros(brain.grid.shape, np.uint8)
    for probabilities in boxes:
        box = brain.grid.box_around(probabilities.grid.corners_mm)
        whole, core, enhancing = resample(probabilities, brain.grid.cropped(box)).array
        tumour = _confident((whole > WHOLE_THRESHOLD) & brain.array[box], (whole >= SURE_WHOLE) | (core >= SURE_CORE))
        as_core = (core > CORE_THRESHOLD) | (core - enhancing > SOLID_THRESHOLD)
        in_core = _confident(tumour & as_core, core >= LIKELY_CORE)
        # Judged within the core, so that a doubtful rim does not get a skin of label 1 around it.
        enhances = _confident(in_core & (enhancing > ENHANCING_THRESHOLD * core), enhancing >= LIKELY_ENHANCING)
        for mask, label in ((tumour, Tissue.EDEMA), (in_core, Tissue.NECROSIS), (enhances, Tissue.ENHANCING)):
            labels[box][mask] = label
    return Segmentation(labels, brain.affine)


def _confident(mask: np.ndarray, sure: np.ndarray) -> np.ndarray:
    pieces, count = ndimage.label(mask, np.ones((3, 3, 3)))
    return (np.bincount(pieces[mask & sure], minlength=count + 1) > 0)[pieces]
