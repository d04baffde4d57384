"""An evaluation's figures as cells of text, which the terminal and the page both show."""

from collections.abc import Iterator
from dataclasses import dataclass

from btrsuper.lesions.scoring import LEAST_CASES, SIZES, Verdict
from btrsuper.research.evaluation.records import METRICS, SCORED_REGIONS, Difference, Evaluation, Mean, Sensitivity
from btrsuper.schema.labels import Region


@dataclass(frozen=True)
class Cell:
    text: str = ""
    verdict: Verdict | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.verdict}" if self.verdict else self.text


@dataclass(frozen=True)
class Table:
    """One region's: a column for each model, then one for each difference from the first."""

    region: Region
    columns: list[str]
    rows: dict[str, list[Cell]]


def tables(evaluation: Evaluation) -> Iterator[Table]:
    names = [model.name for model in evaluation.models]
    for region in SCORED_REGIONS:
        means = {(one.weights, one.metric): one for one in evaluation.means if one.region is region}
        changes = {(one.weights, one.metric): one for one in evaluation.differences if one.region is region}
        found = {(one.weights, one.size): one for one in evaluation.sensitivity if one.region is region}
        scored = [name for name in names if (name, "dice") in means]
        compared = [name for name in names if (name, "dice") in changes]
        if not scored:
            continue
        counts = [means[name, "dice"].cases for name in scored] + [changes[name, "dice"].cases for name in compared]
        rows = {"studies": [Cell(str(count)) for count in counts]}
        for key, metric in METRICS.items():
            rows[metric.title] = [_mean(means[name, key]) for name in scored]
            rows[metric.title] += [_difference(changes[name, key]) for name in compared]
        for size in SIZES:
            if any((name, size) in found for name in scored):
                rows[f"lesions found, {size}"] = [_share(found.get((name, size))) for name in scored]
                rows[f"lesions found, {size}"] += [Cell() for _ in compared]
        yield Table(region, [*scored, *(f"{name} minus {names[0]}" for name in compared)], rows)


def as_text(evaluation: Evaluation) -> str:
    counts = f"{len(evaluation.scored)} scored, {len(evaluation.refused)} refused"
    lines = [f"Studies: {counts}. Mean (95% interval, from {LEAST_CASES} studies up)."]
    for table in tables(evaluation):
        rows = [[table.region.upper(), *table.columns], *([name, *map(str, row)] for name, row in table.rows.items())]
        widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
        lines += ["", *("".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    if evaluation.refused:
        lines += ["", *(f"Refused {one.case}: {one.reason}" for one in evaluation.refused)]
    return "\n".join(lines)


def _mean(mean: Mean) -> Cell:
    return Cell(_with_interval(mean.mean, mean.low, mean.high, f".{METRICS[mean.metric].decimals}f"))


def _difference(change: Difference) -> Cell:
    style = f"+z.{METRICS[change.metric].decimals}f"
    return Cell(_with_interval(change.difference, change.low, change.high, style), change.verdict)


def _share(found: Sensitivity | None) -> Cell:
    return Cell(f"{found.found} of {found.lesions}" if found else "")


def _with_interval(value: float, low: float | None, high: float | None, style: str) -> str:
    if low is None or high is None:
        return format(value, style)
    return f"{value:{style}} ({low:{style}} to {high:{style}})"
