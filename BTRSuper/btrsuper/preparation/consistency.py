"""Whether co-registered scans are of one head, and are the sequences that they are said to be."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from btrsuper.errors import InputError
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters, resample, shrink
from btrsuper.imaging.volume import Grid, Volume, bounding_box
from btrsuper.preparation.appearance import looks_like
from btrsuper.preparation.identification import contrast_gain
from btrsuper.schema.terms import Scan, Sequence

SWAPPED_SKEW = 0.6  # in 82 real studies T1c exceeds T1 at least 0.94 times as far as it falls short of it
SOME_GAIN = 1.0  # in log odds of contrast; above it a skew is put down to motion or fat suppression
# Mean local correlations with T1 or T1c. In 83 real studies T2's is at most -0.1, FLAIR's at least -0.35, and
# T1c's at least 0.21.
T2_AT_MOST, FLAIR_AT_LEAST, T1C_AT_LEAST = 0.0, -0.5, -0.1
LIKENESS_MM, OFFSET_VOXELS = 2.0, 3
SAME_HEAD, IN_REGISTER = 1.12, 1.2  # in likeness; 35 pairs of images of different heads reach at most 1.09
SAME_OUTLINE = 0.985  # Dice of two stripped brains, from which one mask made both


def in_register(study: Study, name: Scan, signals: Mapping[Scan, Volume]) -> bool:
    """Whether a stripped scan on the reference's grid already lies over it. The outline nearly always tells."""
    own, other = (signals[scan].array[::3, ::3, ::3] for scan in (study.reference_sequence, name))
    if 2 * np.count_nonzero(own & other) >= SAME_OUTLINE * (np.count_nonzero(own) + np.count_nonzero(other)):
        return True
    box = bounding_box(signals[name].array, margin=4)
    one, two = (study.images[scan].volume.cropped(box) for scan in (study.reference_sequence, name))
    return likeness(one, two, signals[name].cropped(box)) >= IN_REGISTER


def likeness(one: Volume, other: Volume, brain: Volume) -> float:
    """How much better the two images' edges line up as they lie than 6 mm apart. It is about 1 for two heads."""
    corners = brain.grid.corners_mm
    grid = Grid.spanning(corners.min(axis=0), corners.max(axis=0), LIKENESS_MM)
    images = [resample(shrink(image, LIKENESS_MM), grid).array for image in (one, other)]
    inside = ndimage.binary_erosion((resample(brain, grid).array > 0.5) & (images[1] != 0), iterations=4)
    if not inside.any():
        return 0.0
    own, others = (_edge_directions(image, inside) for image in images)

    def agreement(directions: np.ndarray) -> float:
        return float(np.square((own[:, inside] * directions[:, inside]).sum(axis=0)).mean())

    apart = [np.roll(others, step, axis) for axis in (2, 3) for step in (-OFFSET_VOXELS, OFFSET_VOXELS)]
    return agreement(others) / max(float(np.mean([agreement(moved) for moved in apart])), 1e-9)


def refuse_wrong_sequences(study: Study, images: Mapping[Scan, Volume]) -> None:
    """`images` share a grid and are 0 outside the brain."""
    _refuse_swapped_contrast(study, images)
    if not (t1 := next((name for name in (Sequence.T1, Sequence.T1C) if name in images), None)):
        return
    limits = {Sequence.T1C: (T1C_AT_LEAST, 1), Sequence.T2: (-1, T2_AT_MOST), Sequence.FLAIR: (FLAIR_AT_LEAST, 1)}
    for name, (least, most) in limits.items():
        if name in images and name is not t1 and not least <= _local_correlation(images[t1], images[name]) <= most:
            raise InputError(
                f"{study.images[name]} does not look like a {name.title_case} beside the {t1.title_case}, "
                f"{study.images[t1].name}; check which sequence each image is."
            )


def _edge_directions(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    slopes = np.stack(np.gradient(image))
    steepness = np.linalg.norm(slopes, axis=0)
    return np.asarray(slopes / np.hypot(steepness, np.median(steepness[inside]) + 1e-9))


def _thinned(one: Volume, other: Volume, spacing_mm: float, rind: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every few voxels of both, and which of those lie well inside both."""
    steps = tuple(slice(None, None, max(round(spacing_mm / mm), 1)) for mm in one.grid.spacing_mm)
    first, second = one.array[steps], other.array[steps]
    return first, second, ndimage.binary_erosion((first > 0) & (second > 0), iterations=rind)


def _local_correlation(one: Volume, other: Volume) -> float:
    first, second, interior = _thinned(one, other, 3, rind=2)
    if not interior.any():
        return 0.0
    a, b = (image / np.median(image[interior]) for image in (first, second))
    terms = as_tensor(np.stack([np.ones_like(a), a, b, a * a, b * b, a * b]) * interior)
    sums = filter_axes(terms, gaussian_filters(a.shape, 1.5)).numpy()[:, interior]
    a, b, aa, bb, ab = sums[1:] / sums[0]
    return float(np.mean((ab - a * b) / np.sqrt((aa - a * a + 1e-4) * (bb - b * b + 1e-4))))


def _refuse_swapped_contrast(study: Study, images: Mapping[Scan, Volume]) -> None:
    """Contrast brightens vessels and darkens nothing. Swapped, an enhancing tumour would read as non-enhancing."""
    if not images.keys() >= {Sequence.T1, Sequence.T1C}:
        return
    before, after, interior = _thinned(images[Sequence.T1], images[Sequence.T1C], 2, rind=3)
    if not interior.any():
        return
    before, after = before[interior], after[interior]
    low, middle, high = np.percentile(after / np.median(after) - before / np.median(before), [0.2, 50, 99.8])
    t1, t1c = study.images[Sequence.T1], study.images[Sequence.T1C]
    if low == high:
        raise InputError(f"{t1c} is the same image as {t1.name}; give the scans from before and after contrast.")
    skewed = high - middle < SWAPPED_SKEW * (middle - low)
    if skewed and contrast_gain(looks_like(images[Sequence.T1]), looks_like(images[Sequence.T1C])) < SOME_GAIN:
        raise InputError(f"{t1} enhances and {t1c.name} does not; swap them.")
