"""Means with intervals, agreement between readers, and agreement between two measurements."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeVar

import numpy as np
from scipy.stats import bootstrap, rankdata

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
    low, high = bootstrap(
        (sums, counts),
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        n_resamples=RESAMPLES,
        paired=True,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value, n, float(low), float(high))


def alpha(units: Sequence[Sequence[float]], scale: Scale) -> Estimate:
    """Krippendorff's alpha, from the values that readers gave each unit. `n` counts the units with two or more."""
    from nltk.metrics import AnnotationTask, binary_distance, interval_distance

    units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in units for value in unit]
    if len(set(values)) < 2:
        return Estimate(None, len(units))
    if scale == "ordinal":  # his ordinal distance is the interval distance between mid-ranks
        ranks = dict(zip(values, rankdata(values), strict=True))
        units = [[ranks[value] for value in unit] for unit in units]
    ratings = [(reader, item, value) for item, unit in enumerate(units) for reader, value in enumerate(unit)]
    task = AnnotationTask(ratings, binary_distance if scale == "nominal" else interval_distance)
    return Estimate(float(task.alpha()), len(units))


def exact_agreement(units: Sequence[Sequence[float]]) -> Estimate:
    """The share of pairs of readers who gave a unit the same value, averaged over the units."""
    shares = [np.mean([one == other for one, other in combinations(unit, 2)]) for unit in units if len(unit) > 1]
    return Estimate(float(np.mean(shares)) if shares else None, len(shares))


def limits_of_agreement(differences: Sequence[float]) -> tuple[float, float] | None:
    """Bland and Altman's: the mean difference, less and plus 1.96 standard deviations."""
    if len(differences) < 2:
        return None
    bias, reach = float(np.mean(differences)), LIMITS_SD * float(np.std(differences, ddof=1))
    return bias - reach, bias + reach
