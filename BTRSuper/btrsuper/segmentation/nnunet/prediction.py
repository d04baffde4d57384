"""nnU-Net's own way of predicting: z-scores, overlapping patches under a Gaussian, and the mean over folds."""

from copy import deepcopy
from functools import reduce
from itertools import combinations, product

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from btrsuper.devices import network_dtype
from btrsuper.errors import InputError
from btrsuper.formats.reading import reoriented
from btrsuper.imaging.resampling import as_tensor
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import bounding_box
from btrsuper.preparation.head import Head
from btrsuper.segmentation.nnunet.folder import Model
from btrsuper.segmentation.nnunet.plans import Plan
from btrsuper.segmentation.outcome import Prediction, predicted_regions

STEP, SIGMA = 1 / 2, 1 / 8  # shares of a patch's side


def predict(head: Head, model: Model, device: torch.device, mirror: bool = False) -> Prediction:
    plan = model.plan
    if missing := [name.title_case for name in plan.sequences if name not in head.images]:
        raise InputError(f"{model.folder} needs {' and '.join(missing)}, which the study lacks; use the bundled model.")
    volumes = [reoriented(head.images[name], plan.axes) for name in plan.sequences]
    signal = reduce(np.logical_or, (volume.array != 0 for volume in volumes))
    box = bounding_box(signal)
    images = _standardised([volume.array[box] for volume in volumes], ndimage.binary_fill_holes(signal[box]), plan)
    own_shape = images.shape[1:]
    shape = np.rint(own_shape * volumes[0].grid.spacing_mm / plan.spacing_mm).astype(int)
    if tuple(shape) != own_shape:
        images = np.stack([_resized(image, shape) for image in images])

    logits = _logits(as_tensor(images), model, device, model.mirror_axes if mirror else ())
    if logits.shape[1:] != own_shape:
        logits = functional.interpolate(logits[None], own_shape, mode="trilinear")[0]
    labels = np.zeros(signal.shape, np.uint8)
    labels[box] = _labels(logits.numpy(), plan)
    labels = reoriented(volumes[0].with_array(labels), head.brain.affine).array * head.brain.array
    boxes = [volumes[0].cropped(box).with_array(_probabilities(logits, plan))]
    return Prediction(Segmentation(labels, head.brain.affine, plan.scheme), boxes)


def _standardised(images: list[np.ndarray], brain: np.ndarray, plan: Plan) -> np.ndarray:
    scores = np.stack(images, dtype=np.float32)
    for image, in_brain in zip(scores, plan.in_brain, strict=True):
        where = brain if in_brain else np.s_[:]
        values = image[where]
        image[where] = (values - values.mean()) / max(values.std(), 1e-8)
    return scores


def _resized(image: np.ndarray, shape: np.ndarray) -> np.ndarray:
    cubic = ndimage.zoom(image, shape / image.shape, order=3, mode="nearest", grid_mode=True)
    return cubic.clip(image.min(), image.max())


@torch.inference_mode()
def _logits(images: Tensor, model: Model, device: torch.device, mirror_axes: tuple[int, ...]) -> Tensor:
    patch, dtype = model.plan.patch, network_dtype(device)
    shape = np.maximum(images.shape[1:], patch)
    inner = [slice((side - own) // 2, (side + own) // 2) for side, own in zip(shape, images.shape[1:], strict=True)]
    padded = images.new_zeros((len(images), *shape))
    padded[:, *inner] = images
    x, y, z = (torch.exp(-0.5 * ((torch.arange(side) - side // 2) / (SIGMA * side)) ** 2) for side in patch)
    weight = x[:, None, None] * y[:, None] * z
    flips = [axes for count in range(4) for axes in combinations([axis + 2 for axis in mirror_axes], count)]

    total, weights = images.new_zeros((len(model.plan.tissues), *shape)), images.new_zeros(tuple(shape))
    for fold in model.networks:
        network = deepcopy(fold).placed(device, dtype)
        for box in product(*map(_spans, shape, patch)):
            seen = padded[None, :, *box].to(device, dtype)
            for axes in flips:
                total[:, *box] += network(seen.flip(axes)).flip(axes)[0].cpu() * weight
                weights[box] += weight
    return total.div_(weights)[:, *inner]


def _spans(size: int, patch: int) -> list[slice]:
    starts = np.linspace(0, size - patch, int(np.ceil((size - patch) / (STEP * patch))) + 1)
    return [slice(start, start + patch) for start in np.rint(starts).astype(int)]


def _probabilities(logits: Tensor, plan: Plan) -> np.ndarray:
    """A region is as likely as its classes together or, of sigmoids, as the likeliest that paints within it."""
    outputs = logits.sigmoid() if plan.regions else logits.softmax(0)
    regions = []
    for members in predicted_regions(plan.scheme).values():
        own = outputs[[index for index, tissue in enumerate(plan.tissues) if tissue in members]]
        regions.append((own.amax(0) if plan.regions else own.sum(0)).half())
    return torch.stack(regions).numpy()


def _labels(logits: np.ndarray, plan: Plan) -> np.ndarray:
    if not plan.regions:
        return np.array(plan.tissues, np.uint8)[logits.argmax(0)]
    return np.select(list(logits[::-1] > 0), plan.tissues[::-1])
