"""The outlines that a report's lesion might have, and how well each agrees with the report."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Box, Volume, bounding_box
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import Location, Side
from btrsuper.training.cases import FLAIR, SEQUENCES, T1, T1C, T2, Surroundings
from btrsuper.training.pieces import LEAST_ML

LEVELS = np.arange(-7.0, 7.1, 1.0)  # of the evidence, which is in log odds
LEVEL_SD = 3.0
SIGNAL_WEIGHTS = (0.0, 2.0, 5.0)  # log odds to a standard deviation of the scan's own signal
SIGNAL_EDGE = 1.2  # the standard deviations at which a lesion usually ends
MOST_PIECES, MOST_POINTS = 4, 2000
SIZE_SD, IMAGE_SD_MM = 0.09, 9.0
MISTAKEN = 0.03  # the chance that a statement has nothing to do with the lesion


@dataclass(frozen=True)
class Candidate:
    """`fit` is the log-likelihood of the report, 0 at best, and `prior` the log of the network's own belief."""

    box: Box
    mask: np.ndarray
    fit: float
    prior: float


def candidates(probability: Volume, signal: np.ndarray, head: Surroundings, cues: Cues) -> Iterator[Candidate]:
    """The largest pieces at every level, of the network's evidence alone and with the `signal`, a z-score, added."""
    spacing_mm, brain = probability.grid.spacing_mm, probability.array > 0
    odds = special.logit(probability.array.clip(1e-6, 1 - 1e-6))
    brightness = ndimage.gaussian_filter(signal.clip(-1, 3), 1.5 / spacing_mm) - SIGNAL_EDGE
    for weight in SIGNAL_WEIGHTS:
        evidence = np.where(brain, odds + weight * brightness, -np.inf)
        for level in LEVELS:
            for box, mask in _largest_pieces(evidence > level, probability.grid.voxel_ml):
                points = probability.grid.cropped(box).to_mm(np.argwhere(mask))
                extents_mm = np.ptp(points, axis=0) + spacing_mm.mean()
                points = points[:: len(points) // MOST_POINTS + 1]
                fit = _size(extents_mm, cues) + _side(points, cues) + _lobes(points, head, cues)
                belief = np.log1p((probability.array[box] * mask).sum() * probability.grid.voxel_ml)
                yield Candidate(box, mask, fit + _image(points, head, cues), belief - (level / LEVEL_SD) ** 2 / 2)


def _largest_pieces(mask: np.ndarray, voxel_ml: float) -> Iterator[tuple[Box, np.ndarray]]:
    if not mask.any():
        return
    around = bounding_box(mask)
    pieces, _ = ndimage.label(mask[around], NEIGHBOURS_26)
    sizes, boxes = np.bincount(pieces[mask[around]])[1:], ndimage.find_objects(pieces)
    for index in np.argsort(-sizes, kind="stable")[:MOST_PIECES]:
        if sizes[index] * voxel_ml >= LEAST_ML:
            box = boxes[index]
            placed = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(around, box, strict=True))
            yield placed, pieces[box] == index + 1


def _size(extents_mm: np.ndarray, cues: Cues) -> float:
    """Reports rarely say which axis is which. Student's t forgives one number that is far off."""
    reported = np.sort(cues.largest_size_mm or [])[::-1]
    errors = np.log(np.sort(extents_mm)[::-1][: len(reported)] / reported) / SIZE_SD
    return cues.certainty.get("size", 1) * float(-4.5 * np.log1p(errors**2 / 8).sum())


def _side(points_mm: np.ndarray, cues: Cues) -> float:
    if cues.side not in (Side.LEFT, Side.RIGHT):
        return 0
    share = np.mean((points_mm[:, 0] > 0) == (cues.side is Side.RIGHT))
    return cues.certainty.get("side", 1) * _agreement(share / 0.5)


def _lobes(points_mm: np.ndarray, head: Surroundings, cues: Cues) -> float:
    """Each that is named holds a fair part of the lesion, and together they hold much of it."""
    if not cues.locations:
        return 0
    shares = np.bincount(head.locations_at(points_mm), minlength=len(Location)) / len(points_mm)
    named = shares[[list(Location).index(name) for name in cues.locations]]
    return _agreement(min(named.min() * len(named) / 0.4, named.max() / shares.max()))


def _image(points_mm: np.ndarray, head: Surroundings, cues: Cues) -> float:
    """The slice goes through the lesion's middle, counted from one end of the scan or the other."""
    if not cues.image:
        return 0
    channels = [SEQUENCES.index(cues.image.sequence)] if cues.image.sequence else [FLAIR, T2, T1C, T1]
    for *way, offset, count in head.stacks[channels]:
        if cues.image.number <= count:
            slices = np.array([cues.image.number - 1, count - cues.image.number])
            gap_mm = np.abs(slices - np.median(points_mm @ way + offset)).min() / np.linalg.norm(way)
            return float(np.log(MISTAKEN + (1 - MISTAKEN) * np.exp(-((gap_mm / IMAGE_SD_MM) ** 2) / 2)))
    return 0


def _agreement(share_of_expected: float) -> float:
    return float(np.log(MISTAKEN + (1 - MISTAKEN) * min(share_of_expected, 1) ** 2))
