"""A found mask against a true one, as a whole and lesion by lesion; and whether a difference between scores is real.

Masks are boolean arrays on one grid, whose voxels need not be cubes. Nothing here imports torch.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, special
from scipy.spatial import ConvexHull, distance

from btrsuper.imaging.shapes import NEIGHBOURS_26, distances_mm, surface
from btrsuper.imaging.volume import bounding_box

# BraTS 2023's settings for gliomas
WORST_HD95_MM = 373.0  # the diagonal of its images, given when just one of two masks is empty
REACH_MM = 3.0  # a true lesion is widened by this much, to join its pieces and to claim found ones
LEAST_SCORED_ML = 0.05  # a true lesion must be larger to count in the lesion-wise Dice

SIZE_EDGES_MM = (5, 10, 20)
SIZES = ("<5 mm", "5-10 mm", "10-20 mm", ">20 mm")
FEW_POINTS = 500  # whose distances are quicker to take than their hull
CONFIDENCE = 0.95
RESAMPLES = 10_000
LEAST_CASES = 6  # with fewer, all of them going one way is more than 5% likely by chance


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear difference"


@dataclass(frozen=True)
class TrueLesion:
    """`diameter_mm` is its longest in any direction. It is `found` if anything was found within REACH_MM of it."""

    volume_ml: float
    diameter_mm: float
    found: bool
    dice: float

    @property
    def size(self) -> str:
        """Which of SIZES it has."""
        return SIZES[np.searchsorted(SIZE_EDGES_MM, self.diameter_mm, side="right")]


@dataclass(frozen=True)
class LesionScores:
    """Every true lesion, and the volume of every found piece that is near none."""

    lesions: tuple[TrueLesion, ...] = ()
    false_finds_ml: tuple[float, ...] = ()

    @property
    def dice(self) -> float:
        """The mean over the true lesions and the false finds, which score 0. It is 1 if there are neither."""
        scores = [lesion.dice for lesion in self.lesions if round(lesion.volume_ml, 6) > LEAST_SCORED_ML]
        count = len(scores) + len(self.false_finds_ml)
        return sum(scores) / count if count else 1.0


def dice(found: np.ndarray, true: np.ndarray) -> float:
    """1 if both are empty."""
    total = np.count_nonzero(found) + np.count_nonzero(true)
    return float(2 * np.count_nonzero(np.logical_and(found, true)) / total) if total else 1.0


def hd95_mm(found: np.ndarray, true: np.ndarray, spacing_mm: ArrayLike) -> float:
    """The 95th percentile of the distances from one surface to the other, in the direction in which it is larger."""
    if not found.any() or not true.any():
        return WORST_HD95_MM if found.any() or true.any() else 0.0
    box = bounding_box(found | true)
    first, second = (np.argwhere(surface(mask[box])) * np.asarray(spacing_mm) for mask in (found, true))
    return float(max(np.percentile(distances_mm(*way), 95) for way in ((first, second), (second, first))))


def lesion_wise(found: np.ndarray, true: np.ndarray, spacing_mm: ArrayLike) -> LesionScores:
    """As BraTS 2023 scores gliomas, with its widening by three voxels taken as millimetres."""
    if not found.any() and not true.any():
        return LesionScores()
    spacing = np.broadcast_to(np.asarray(spacing_mm, float), 3)
    voxel_ml = float(spacing.prod()) / 1000
    box = bounding_box(found | true, REACH_MM / spacing)
    found, true = found[box], true[box]
    pieces, count = ndimage.label(found, NEIGHBOURS_26)
    piece_voxels = np.bincount(pieces[found], minlength=count + 1)
    zones, _ = ndimage.label(_widened(true, spacing), NEIGHBOURS_26)

    lesions, unclaimed = [], set(range(1, count + 1))
    for number, around in enumerate(ndimage.find_objects(zones), start=1):
        zone = zones[around] == number
        lesion = zone & true[around]
        claimed = np.unique(pieces[around][zone & found[around]])
        unclaimed -= set(claimed.tolist())
        voxels, shared = int(lesion.sum()), int((lesion & found[around]).sum())
        score = 2 * shared / (voxels + int(piece_voxels[claimed].sum()))
        lesions.append(TrueLesion(voxels * voxel_ml, _longest_diameter_mm(lesion, spacing), len(claimed) > 0, score))
    lesions.sort(key=lambda lesion: -lesion.volume_ml)
    false_finds_ml = sorted((int(piece_voxels[piece]) * voxel_ml for piece in unclaimed), reverse=True)
    return LesionScores(tuple(lesions), tuple(false_finds_ml))


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean and the ends of its 95% bootstrap interval, which are infinite for a single value.

    Plain percentiles are too narrow in a small sample, so they are moved outwards as Student's t would move them.
    Below LEAST_CASES even the values' whole range is less than 95% sure.
    """
    sample = np.sort(np.asarray(values, float))  # so that the order of the cases changes nothing
    count = len(sample)
    if count < 2:
        return float(sample[0]) if count else np.nan, -np.inf, np.inf
    tail = special.ndtr(np.sqrt(count / (count - 1)) * special.stdtrit(count - 1, (1 - CONFIDENCE) / 2))
    random = np.random.default_rng(0)
    means = [random.choice(sample, (RESAMPLES // 10, count)).mean(axis=1) for _ in range(10)]
    low, high = np.quantile(means, [tail, 1 - tail])
    return float(sample.mean()), float(low), float(high)


def paired_interval(differences: ArrayLike) -> tuple[float, float, float]:
    """The mean of each case's difference between two models, and the ends of its 95% interval."""
    return mean_interval(differences)


def verdict(gains: ArrayLike) -> Verdict:
    """From each case's difference between two models, signed so that more is better."""
    _, low, high = paired_interval(gains)
    if np.count_nonzero(gains) < LEAST_CASES or low <= 0 <= high:
        return Verdict.UNCLEAR
    return Verdict.BETTER if low > 0 else Verdict.WORSE


def _widened(mask: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """By steps to the 18 neighbours, along each axis as many as fit into REACH_MM."""
    steps = (REACH_MM / spacing_mm + 0.01).astype(int)
    neighbours = ndimage.generate_binary_structure(3, 2)
    for step in range(steps.max()):
        axes = tuple(slice(None) if step < most else slice(1, 2) for most in steps)
        mask = ndimage.binary_dilation(mask, neighbours[axes])
    return mask


def _longest_diameter_mm(mask: np.ndarray, spacing_mm: np.ndarray) -> float:
    points = np.argwhere(surface(mask)) * spacing_mm
    if len(points) > FEW_POINTS:
        points = points[ConvexHull(points, qhull_options="QJ").vertices]  # QJ: a lesion in one slice is flat
    return float(distance.pdist(points).max(initial=0) + spacing_mm.min())
