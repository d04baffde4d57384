"""Drafts against radiologists' reports, as the BTReport paper evaluates them."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import permutation_test

from btrsuper.errors import InputError
from btrsuper.language.parsing import read_reports
from btrsuper.language.parsing.cues import GLOBAL
from btrsuper.research import factuality, similarity
from btrsuper.research.reliability import reliability
from btrsuper.schema.result import NOTICE

FORMAT = 1
SHUFFLES = 9999
Metric = Callable[[list[str], list[str]], similarity.Columns]
_HEADER = re.compile(rf"\A(?:.*\n)?BTRSuper {NOTICE}(?:.*\n)+?FINDINGS\n+(?:Worded by: .*\n+)?")


def read_texts(path: Path) -> dict[str, str]:
    """Each case's findings, without the header that findings.txt has."""
    reports = read_reports(path).items()
    texts = {case: one if isinstance(one, str) else one.get(GLOBAL) or " ".join(one.values()) for case, one in reports}
    return {case: _HEADER.sub("", text) for case, text in texts.items()}


def pairwise(scorer: Callable[[str, str], Mapping[str, float]]) -> Metric:
    def metric(drafts: list[str], references: list[str]) -> similarity.Columns:
        rows = list(map(scorer, drafts, references))
        return {name: [row[name] for row in rows] for name in rows[0]}

    return metric


def score(
    systems: Mapping[str, Mapping[str, str]], references: Mapping[str, str], further: Iterable[Metric] = ()
) -> dict[str, Any]:
    """Every system on the cases that all of them and the references have, with a test for each pair of systems."""
    cases = [case for case, text in references.items() if text.strip() and all(case in one for one in systems.values())]
    if not cases:
        raise InputError(
            f"The references and the drafts of {', '.join(systems)} share no case; give them the same ids."
        )
    truths = [references[case] for case in cases]
    metrics = [similarity.lexical, pairwise(factuality.by_parser), *further]
    scored: dict[str, Any] = {}
    for name, texts in systems.items():
        drafts = [texts[case] for case in cases]
        columns = {key: values for metric in metrics for key, values in metric(drafts, truths).items()}
        scored[name] = {
            "left_out": len(texts) - len(cases),
            "mean": {key: float(np.mean(values)) for key, values in columns.items()},
            "sd": {key: float(np.std(values)) for key, values in columns.items()},
            "reliability": reliability(zip(drafts, truths, strict=True)),
            "by_case": columns,
        }
    tests = [
        {
            "systems": [a, b],
            "p": {key: p_value(ones, scored[b]["by_case"][key]) for key, ones in scored[a]["by_case"].items()},
        }
        for a, b in combinations(scored, 2)
    ]
    return {"format": FORMAT, "cases": cases, "systems": scored, "randomisation": tests}


def p_value(first: list[float], second: list[float]) -> float:
    """Approximate randomisation: two-sided and paired, and exact where the cases are few enough."""
    if len(first) < 2:
        return 1.0
    differences = np.subtract(first, second)
    options = {"permutation_type": "samples", "n_resamples": SHUFFLES, "batch": 500, "random_state": 0}
    return float(permutation_test((differences,), np.mean, vectorized=True, **options).pvalue)


def as_table(scores: Mapping[str, Any]) -> str:
    systems = scores["systems"]
    first = next(iter(systems.values()))
    rows = [[f"{len(scores['cases'])} cases", *systems]]
    rows += [
        [key, *(f"{one['mean'][key]:.3f} ± {one['sd'][key]:.3f}" for one in systems.values())] for key in first["mean"]
    ]
    rows += [
        [name, *(_agreement(one["reliability"][name]) for one in systems.values())] for name in first["reliability"]
    ]
    rows.append(["drafts left out", *(str(one["left_out"]) for one in systems.values())])
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = ["".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    for test in scores["randomisation"]:
        lines += [
            "",
            f"p, {' against '.join(test['systems'])}: " + ", ".join(f"{k} {p:.4f}" for k, p in test["p"].items()),
        ]
    return "\n".join(lines)


def _agreement(entry: Mapping[str, Any]) -> str:
    if not entry["cases"]:
        return "not stated"
    figure = f"{entry['accuracy']:.2f}" if "accuracy" in entry else f"MAE {entry['mae']:.2f} ± {entry['sd']:.2f}"
    return f"{figure} (n={entry['cases']})"
