"""From the cases' scores to means, sensitivity by size, and each model's difference from the first."""

from collections.abc import Iterator
from itertools import product
from statistics import median

import numpy as np
from scipy.stats import binomtest

from btrsuper.lesions.scoring import CONFIDENCE, LEAST_CASES, SIZES, mean_interval, verdict
from btrsuper.research.evaluation.records import (
    METRICS,
    SCORED_REGIONS,
    CaseScore,
    Difference,
    Evaluation,
    LesionScore,
    Mean,
    Model,
    Refusal,
    Sensitivity,
)
from btrsuper.schema.labels import Region


def summarise(
    models: list[Model], cases: list[CaseScore], lesions: list[LesionScore], refused: list[Refusal]
) -> Evaluation:
    names = [model.name for model in models]
    return Evaluation(
        models=models,
        cases=cases,
        lesions=lesions,
        means=list(_means(names, cases)),
        sensitivity=list(_sensitivity(names, lesions)),
        differences=list(_differences(names, cases)),
        refused=refused,
    )


def _means(names: list[str], cases: list[CaseScore]) -> Iterator[Mean]:
    for name, region, metric in product(names, SCORED_REGIONS, METRICS):
        if values := list(_by_case(cases, name, region, metric).values()):
            yield Mean(name, region, metric, len(values), *_with_interval(values), median(values))


def _sensitivity(names: list[str], lesions: list[LesionScore]) -> Iterator[Sensitivity]:
    for key in product(names, SCORED_REGIONS, SIZES):
        if found := [lesion.found for lesion in lesions if (lesion.weights, lesion.region, lesion.size) == key]:
            low, high = binomtest(sum(found), len(found)).proportion_ci(CONFIDENCE, "wilson")
            yield Sensitivity(*key, len(found), sum(found), sum(found) / len(found), float(low), float(high))


def _differences(names: list[str], cases: list[CaseScore]) -> Iterator[Difference]:
    baseline, *others = names
    for name, region, metric in product(others, SCORED_REGIONS, METRICS):
        before, after = (_by_case(cases, weights, region, metric) for weights in (baseline, name))
        changes = np.array([after[case] - before[case] for case in after if case in before])
        if len(changes):
            outcome = verdict(changes if METRICS[metric].higher_is_better else -changes)
            yield Difference(name, baseline, region, metric, len(changes), *_with_interval(changes), outcome)


def _by_case(cases: list[CaseScore], weights: str, region: Region, metric: str) -> dict[str, float]:
    return {one.case: getattr(one, metric) for one in cases if one.weights == weights and one.region is region}


def _with_interval(values: list[float] | np.ndarray) -> tuple[float, float | None, float | None]:
    mean, low, high = mean_interval(values)
    return (mean, low, high) if len(values) >= LEAST_CASES else (mean, None, None)
