"""Find the tumour at 2 mm, redraw its boxes at 1 mm, and put the labels on the study's own voxels."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Protocol, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from btrsuper.devices import network_dtype
from btrsuper.imaging.resampling import antialiased, as_tensor, resample
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Box, Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import Channels, Stage, standardise
from btrsuper.segmentation.outcome import Boxes, Prediction, predicted_regions
from btrsuper.segmentation.signature import Signature, Thresholds
from btrsuper.segmentation.weights import Weights

CONTEXT_MM = 8  # around a candidate
FINE_SHARE = 0.75  # the fine network's say, against the coarse one's


def predict(head: Head, weights: Weights, device: torch.device) -> Prediction:
    (coarse, fine), scheme = region_probabilities(head, weights, device), weights.signature.scheme
    boxes = [
        own.with_array(FINE_SHARE * own.array + (1 - FINE_SHARE) * resample(coarse, own.grid).array) for own in fine
    ]
    regions, brain = tuple(predicted_regions(scheme)), head.brain
    labels = np.zeros(brain.grid.shape, np.uint8)
    for probabilities in boxes:
        box = brain.grid.box_around(probabilities.grid.corners_mm)
        placed = dict(zip(regions, resample(probabilities, brain.grid.cropped(box)).array, strict=True))
        for tissue, mask in _decide(placed, brain.cropped(box), weights.thresholds).items():
            labels[box][mask] = tissue
    return Prediction(Segmentation(labels, brain.affine, scheme), boxes, ([coarse], fine))


def region_probabilities(head: Head, weights: Weights, device: torch.device) -> tuple[Volume, Boxes]:
    """The coarse network's of the whole head, and the fine one's of each box that may hold tumour or a cavity."""
    channels = Channels.of(head, weights.signature.inputs)
    coarse_pass = Pass(weights.networks[Stage.COARSE], Stage.COARSE, channels, device)
    fine_pass = Pass(weights.networks[Stage.FINE], Stage.FINE, channels, device)
    coarse = coarse_pass(head.alignment.low_mm, head.alignment.high_mm)
    rough = dict(zip(coarse_pass.regions, coarse.array, strict=True))
    found = rough[Region.WHOLE] + rough.get(Region.CAVITY, 0) > weights.thresholds.candidate
    refined = []
    for box in _candidates(found, round(CONTEXT_MM / Stage.COARSE.spacing_mm)):
        corners = coarse.grid.cropped(box).corners_mm
        refined.append(fine_pass(corners.min(axis=0), corners.max(axis=0)))
    return coarse, refined


class Predicting(Protocol):
    stride: int
    signature: Signature

    def fused(self) -> Self: ...
    def placed(self, device: torch.device, dtype: torch.dtype = ...) -> Self: ...
    def __call__(self, images: Tensor, /) -> Tensor: ...


class Pass:
    """One network, ready to run on any box of the head frame. It gives a channel for each of its `regions`."""

    def __init__(self, network: Predicting, stage: Stage, channels: Channels, device: torch.device) -> None:
        self.spacing_mm, self.device, self.dtype = stage.spacing_mm, device, network_dtype(device)
        self.network = deepcopy(network).fused().placed(device, self.dtype)
        self.signature, self.regions = network.signature, predicted_regions(network.signature.scheme)
        self.source, self.gain = antialiased(channels.volume, stage.spacing_mm), channels.gain

    @torch.inference_mode()
    def __call__(self, low_mm: np.ndarray, high_mm: np.ndarray) -> Volume:
        """The box and its mirror image are averaged, so a mirrored head gets exactly the mirrored answer."""
        grid = self._grid(low_mm, high_mm)
        images = self._images(grid)[None].to(self.dtype, memory_format=torch.channels_last_3d)
        logits = self.network(images)[0].float() + self.network(images.flip(2))[0].flip(1)
        return self._regions(logits.mul_(0.5), grid)

    @torch.inference_mode()
    def hinted(self, low_mm: np.ndarray, high_mm: np.ndarray, hints: Callable[[Grid], Tensor], mirror: bool) -> Volume:
        """With the channels of `segmentation.hints`. There is time for only the box, or only its mirror image."""
        grid = self._grid(low_mm, high_mm)
        images = torch.cat([self._images(grid), hints(grid).to(self.device)])
        images = (images.flip(1) if mirror else images)[None].to(self.dtype, memory_format=torch.channels_last_3d)
        logits = self.network(images)[0].float()
        return self._regions(logits.flip(1) if mirror else logits, grid)

    def _grid(self, low_mm: np.ndarray, high_mm: np.ndarray) -> Grid:
        padding_mm = (-(high_mm - low_mm).round() % (self.network.stride * self.spacing_mm)) / 2
        return Grid.spanning(low_mm - padding_mm, high_mm + padding_mm, self.spacing_mm)

    def _images(self, grid: Grid) -> Tensor:
        return standardise(as_tensor(resample(self.source, grid).array, self.device), self.gain)

    def _regions(self, logits: Tensor, grid: Grid) -> Volume:
        labels = logits.contiguous().softmax(0)
        regions = torch.stack([labels[self.signature.channels_of(members)].sum(0) for members in self.regions.values()])
        return Volume(regions.cpu().numpy(), grid.affine)


def _candidates(found: np.ndarray, margin: int) -> list[Box]:
    """Boxes around what was found, joined until none touches another."""
    covered, count = ndimage.maximum_filter(found, 2 * margin + 1, mode="constant"), -1
    while len(boxes := ndimage.find_objects(ndimage.label(covered)[0])) != count:
        count = len(boxes)
        for box in boxes:
            covered[box] = True
    return boxes


def _decide(likely: Mapping[Region, np.ndarray], brain: Volume, limit: Thresholds) -> dict[Tissue, np.ndarray]:
    """Masks, of which each paints over the ones before it."""
    whole, core = likely[Region.WHOLE], likely[Region.CORE]
    tumour = _confident((whole > limit.whole) & brain.array, (whole >= limit.sure_whole) | (core >= limit.sure_core))
    masks = divided(brain.with_array(tumour), likely, limit)
    if (cavity := likely.get(Region.CAVITY)) is not None:
        masks[Tissue.CAVITY] = _confident((cavity > limit.cavity) & brain.array, cavity >= limit.sure_cavity)
    return masks


def divided(tumour: Volume, likely: Mapping[Region, np.ndarray], limit: Thresholds) -> dict[Tissue, np.ndarray]:
    """The tumour and its parts, of which each paints over the ones before it."""
    core, enhancing = likely[Region.CORE], likely[Region.ENHANCING]
    as_core = (core > limit.core) | (core - enhancing > limit.solid)
    sure = core >= limit.likely_core
    if limit.large_core_ml is not None:
        sure |= _large(core > limit.core, limit.large_core_ml / tumour.grid.voxel_ml)
    in_core = _confident(tumour.array & as_core, sure)
    # Judged within the core, so that a doubtful rim does not get a skin of label 1 around it.
    enhances = _confident(in_core & (enhancing > limit.enhancing * core), enhancing >= limit.likely_enhancing)
    return {Tissue.EDEMA: tumour.array, Tissue.NECROSIS: in_core, Tissue.ENHANCING: enhances}


def _large(mask: np.ndarray, least_voxels: float) -> np.ndarray:
    pieces, _ = ndimage.label(mask)
    return mask & (np.bincount(pieces.ravel()) >= least_voxels)[pieces]


def _confident(mask: np.ndarray, sure: np.ndarray) -> np.ndarray:
    pieces, count = ndimage.label(mask, np.ones((3, 3, 3)))
    return (np.bincount(pieces[mask & sure], minlength=count + 1) > 0)[pieces]
