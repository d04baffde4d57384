"""A coil's sensitivity, as the polynomial that makes the most neighbouring voxels equally bright.

Two voxels of one tissue differ only by shading, whatever the tissue, and two across an edge are outliers. So the fit
needs no model of contrast, does not mind how strong the shading is, and leaves a tumour's plateau standing.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import Sequence

NEIGHBOURS = (1, 2)  # voxels apart, along each axis
TOLERANCES = (1, 0.3, 0.15, 0.1, 0.07, 0.07, 0.05, 0.05, 0.05, 0.05)  # of a pair's log ratio, in each round of the fit
COARSE_DEGREE, FINE_DEGREE = 2, 4
BEYOND_VOXELS = 3  # the polynomial is trusted this far outside the brain
ABNORMAL = 0.25  # in log signal from the median, after the coarse fit; such tissue has no say in the fine one
STIFFNESS = 0.001  # the fine fit's cost for leaving the coarse one, beside its pairs'
# Cortex and fluid lie outside white matter, and the fit takes a little of that for shading. These are the medians, in
# log signal from the brain's centre to its rim, of 171 scans of training studies.
USUAL_RIM = {Sequence.T1: -0.2, Sequence.T1C: -0.15, Sequence.T2: 0.05, Sequence.FLAIR: -0.05}


@dataclass(frozen=True)
class Profile:
    """`values` are the log of the sensitivity at the voxels that are `known`.

    `strength` is how many times more brightly the brightest twentieth of the brain is lit than the darkest.
    """

    known: np.ndarray
    values: np.ndarray
    strength: float

    def everywhere(self) -> np.ndarray:
        """On the whole grid, where a voxel that is not known takes the nearest value."""
        field = np.zeros(self.known.shape)
        field[self.known] = self.values
        nearest = ndimage.distance_transform_edt(~self.known, return_distances=False, return_indices=True)
        return field[*nearest]


def fit_profile(scan: Sequence, image: Volume, brain: np.ndarray, fine: bool = False) -> Profile:
    """`image` has voxels of 4 to 6 mm, and is positive in the `brain`.

    A coarse profile is a quadratic. A fine one is a quartic, which only tissue of normal brightness shapes.
    """
    known = ndimage.binary_dilation(brain, iterations=BEYOND_VOXELS)
    inside = brain[known]
    points = _whitened(np.argwhere(known), inside)
    signal = np.log(np.where(brain, image.array, 1)[known])
    values = _fitted(_terms(points, COARSE_DEGREE), signal, _pairs(known, brain), 0)
    if fine:
        signal = signal - values
        outlying = np.zeros(brain.shape, bool)
        outlying[brain] = np.abs(signal[inside] - np.median(signal[inside])) > ABNORMAL
        normal = brain & ~ndimage.binary_dilation(ndimage.binary_opening(outlying))
        values += _fitted(_terms(points, FINE_DEGREE), signal, _pairs(known, normal), STIFFNESS)
    values -= USUAL_RIM[scan] * np.square(points).sum(axis=1)
    darkest, middle, brightest = np.percentile(values[inside], [5, 50, 95])
    return Profile(known, values - middle, float(np.exp(brightest - darkest)))


def _whitened(points: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """So that those inside, if they fill an ellipsoid, become a ball of radius 1."""
    variances, axes = np.linalg.eigh(np.cov(points[inside].T))
    return (points - points[inside].mean(axis=0)) @ axes / np.sqrt(5 * variances.clip(min=1))


def _terms(points: np.ndarray, degree: int) -> np.ndarray:
    """Every product of the coordinates up to that degree, without the constant."""
    x, y, z = (np.vander(along, degree + 1, increasing=True) for along in points.T)
    powers = [power for power in product(range(degree + 1), repeat=3) if 0 < sum(power) <= degree]
    return np.column_stack([x[:, i] * y[:, j] * z[:, k] for i, j, k in powers])


def _pairs(known: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Two rows of usable neighbours, numbered among the voxels that are known."""
    numbers = np.where(usable, np.cumsum(known).reshape(known.shape) - 1, -1)
    found = []
    for axis, step in product(range(3), NEIGHBOURS):
        along = np.moveaxis(numbers, axis, 0)
        pairs = np.stack([along[step:].ravel(), along[:-step].ravel()])
        found.append(pairs[:, pairs.min(axis=0) >= 0])
    return np.concatenate(found, axis=1)


def _fitted(terms: np.ndarray, signal: np.ndarray, pairs: np.ndarray, stiffness: float) -> np.ndarray:
    """By reweighted least squares with Geman and McClure's loss, ever less tolerant of a pair that differs."""
    first, second = pairs
    slopes, ratios = terms[first] - terms[second], signal[first] - signal[second]
    penalty = stiffness * terms.T @ terms
    coefficients = np.zeros(terms.shape[1])
    for tolerance in TOLERANCES:
        weighted = slopes.T / np.square(1 + np.square((ratios - slopes @ coefficients) / tolerance))
        coefficients = np.linalg.lstsq(weighted @ slopes + penalty, weighted @ ratios, rcond=None)[0]
    return terms @ coefficients
