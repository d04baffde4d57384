"""The outlines and textures of real meningiomas, from single T1c slices with masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor

from btrsuper.errors import InputError

PIXELS = 48
REACH = 1.6  # a picture's half-width, in radii of a disc with the tumour's area
HEAD_WIDTH_MM = 165.0  # the slices have no spacing
BRIGHTNESS = (1.2, 3.0)  # against the brain; a darker mass was scanned without contrast
LEAST_PIXELS = 100


@dataclass(frozen=True)
class Specimens:
    """Each picture's channels are the way to the outline (0 in the middle, 1 on it) and T1c over the brain's."""

    pictures: Tensor
    radii_mm: np.ndarray

    def to(self, device: torch.device) -> "Specimens":
        return Specimens(self.pictures.to(device), self.radii_mm)


def read_specimens(images: Sequence[Path]) -> Specimens:
    """Each image's mask is the PNG of its name in the folder `masks`, beside the images' own."""
    found = [one for path in images if (one := _specimen(_grey(path), _grey(_mask_of(path)) > 127))]
    if not found:
        raise InputError(f"{images[0].parent} has no slice with a mask of an enhancing mass; give T1c slices.")
    pictures, radii_mm = zip(*found, strict=True)
    return Specimens(torch.from_numpy(np.stack(pictures)), np.array(radii_mm))


def _mask_of(image: Path) -> Path:
    return image.parent.parent / "masks" / f"{image.stem}.png"


def _grey(path: Path) -> np.ndarray:
    try:
        return np.asarray(Image.open(path).convert("L"), np.float32)
    except OSError as error:
        raise InputError(f"{path} cannot be read as a picture; give each slice a mask in ../masks.") from error


def _specimen(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, float] | None:
    pieces, count = ndimage.label(mask)
    if mask.shape != image.shape or mask.sum() < LEAST_PIXELS * count or not count:
        return None
    mask = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    head = image > 0.12 * np.percentile(image, 99)
    brightness = image / np.median(image[head & (pieces == 0)])
    if not BRIGHTNESS[0] < np.median(brightness[mask]) < BRIGHTNESS[1]:
        return None
    radius, centre = np.sqrt(mask.sum() / np.pi), np.array(ndimage.center_of_mass(mask))
    where = centre[:, None, None] + (np.indices((PIXELS, PIXELS)) + 0.5 - PIXELS / 2) * 2 * REACH * radius / PIXELS
    inside = ndimage.map_coordinates(mask * 1.0, where, order=1) > 0.5
    depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
    if depth.max() < 3:
        return None
    # Beyond the outline the texture is mirrored back, so that a turned or bent copy finds no brain there.
    edge = ndimage.distance_transform_edt(depth < 2, return_distances=False, return_indices=True)
    back = tuple((2 * edge - np.indices(inside.shape)).clip(0, PIXELS - 1))
    texture = ndimage.map_coordinates(brightness, where, order=1)
    texture = np.where(depth[back] >= 2, texture[back], np.median(texture[inside]))
    way = ndimage.gaussian_filter(1 - depth / depth.max(), 0.7)
    width = min(np.count_nonzero(head.any(axis=0)), np.count_nonzero(head.any(axis=1)))
    return np.stack([way, texture]).astype(np.float32), float(radius * HEAD_WIDTH_MM / width)
