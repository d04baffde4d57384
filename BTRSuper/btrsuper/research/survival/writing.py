"""The survival page and its table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from btrsuper.files import staged
from btrsuper.research.pages import write_page, write_table
from btrsuper.research.survival.analysis import ALPHA, Survival
from btrsuper.research.survival.plots import COLOURS, kaplan_meier, time_ticks

_TESTS = ("logrank_p", "logrank_q", "cox_p", "cox_q", "proportional_hazards_p")
_COLUMNS = ("feature", "patients", "events", *_TESTS, "term", "hazard_ratio", "ci_low", "ci_high", "term_p", "note")


def write(survival: Survival, page: Path, table: Path) -> None:
    ranked = sorted(survival.tested, key=lambda one: 1 if one.logrank_p is None else one.logrank_p)
    longest = max(float(group.curve.timeline.max()) for one in ranked for group in one.groups)
    ticks = time_ticks(longest)
    with staged(page.parent) as scratch:
        write_table(scratch / table.name, _COLUMNS, _rows(survival))
        write_page(
            scratch / page.name,
            "survival.html",
            survival=survival,
            ranked=ranked,
            alpha=ALPHA,
            colours=COLOURS,
            ticks=ticks,
            plot=lambda groups: kaplan_meier(groups, ticks, longest),
            at_risk=lambda group, time: int((group.curve.durations >= time).sum()),
        )


def _rows(survival: Survival) -> Iterator[dict[str, Any]]:
    """One for each hazard ratio, and one for a feature that has none."""
    for one in survival.associations:
        shared = {name: getattr(one, name) for name in ("feature", "patients", "events", *_TESTS)}
        terms = [
            {"term": hr.term, "hazard_ratio": hr.ratio, "ci_low": hr.low, "ci_high": hr.high, "term_p": hr.p}
            for hr in one.ratios
        ]
        for term in terms or [{}]:
            row = {**shared, **term, "note": "; ".join(one.notes)}
            yield {name: float(f"{cell:.6g}") if isinstance(cell, float) else cell for name, cell in row.items()}
