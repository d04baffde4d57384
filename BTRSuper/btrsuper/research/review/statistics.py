"""Means with intervals, agreement between readers, and agreement between two measurements."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from scipy.stats import rankdata

RESAMPLES = 9999
LEAST_CASES = 5  # for an interval
LIMITS_SD = 1.96

Scale = Literal["nominal", "ordinal", "interval"]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Estimate:
    """None where it is not defined. `low` and `high` bound a 95% interval."""

    value: float | None
    n: int
    low: float | None = None
    high: float | None = None


def grouped(pairs: Iterable[tuple[Hashable, Value]]) -> list[list[Value]]:
    groups: dict[Hashable, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return list(groups.values())


def mean(cases: Sequence[Sequence[float]]) -> Estimate:
    """Of all values. Readings of one case are not independent, so the bootstrap draws whole cases.

    Where every case has the same mean the bootstrap would claim certainty, and there is no interval.
    """
    if not cases:
        return Estimate(None, 0)
    sums, counts = np.array([(sum(case), len(case)) for case in cases], float).T
    value, n = float(sums.sum() / counts.sum()), int(counts.sum())
    if len(cases) < LEAST_CASES or np.allclose(sums / counts, value):
        return Estimate(value, n)
    drawn = np.random.default_rng(0).integers(len(cases), size=(RESAMPLES, len(cases)))
    low, high = np.percentile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [2.5, 97.5])
    return Estimate(value, n, float(low), float(high))


def alpha(units: Sequence[Sequence[float]], scale: Scale) -> Estimate:
    """Krippendorff's alpha, from the values that readers gave each unit. `n` counts the units with two or more."""
    units = [unit for unit in units if len(unit) > 1]
    values = np.array([value for unit in units for value in unit], float)
    if len(set(values)) < 2:
        return Estimate(None, len(units))
    if scale == "ordinal":  # his ordinal distance is the interval distance between mid-ranks
        values = rankdata(values)
    parts = np.split(values, np.cumsum([len(unit) for unit in units])[:-1])
    within = sum(_disagreement(part, scale) for part in parts)
    return Estimate(float(1 - within / _disagreement(values, scale)), len(units))


def exact_agreement(units: Sequence[Sequence[float]]) -> Estimate:
    """The share of pairs of readers who gave a unit the same value, averaged over the units."""
    shares = [1 - _disagreement(np.array(unit), "nominal") / len(unit) for unit in units if len(unit) > 1]
    return Estimate(float(np.mean(shares)) if shares else None, len(shares))


def limits_of_agreement(differences: Sequence[float]) -> tuple[float, float] | None:
    """Bland and Altman's: the mean difference, less and plus 1.96 standard deviations."""
    if len(differences) < 2:
        return None
    bias, reach = float(np.mean(differences)), LIMITS_SD * float(np.std(differences, ddof=1))
    return bias - reach, bias + reach


def _disagreement(values: np.ndarray, scale: Scale) -> float:
    """The distances of all ordered pairs, summed, over one less than the number of values."""
    count = len(values)
    if scale == "nominal":
        return float(count**2 - (np.unique(values, return_counts=True)[1] ** 2).sum()) / (count - 1)
    return 2 * count * float(values.var(ddof=1))
