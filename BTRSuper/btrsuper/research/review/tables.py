"""A summary as rows: its figures, and every answer behind them."""

import math
from collections.abc import Iterator

from btrsuper.research.review.questions import LIKERT, QUESTIONS
from btrsuper.research.review.statistics import Estimate
from btrsuper.research.review.summary import Summary

Row = dict[str, str | float | None]
DECIMALS = 4


def figure_rows(summary: Summary) -> Iterator[Row]:
    for system, name, estimate in _figures(summary):
        numbers = {field: _rounded(getattr(estimate, field)) for field in ("value", "low", "high")}
        yield {"system": system, "figure": name, **numbers, "n": estimate.n}


def rating_rows(summary: Summary) -> Iterator[Row]:
    for rating in summary.ratings:
        row: Row = {"reader": rating.reader, "case": rating.case, "system": rating.system, "shown_as": rating.letter}
        row |= {"finished": int(rating.complete), "rank": rating.rank}
        for key, question in QUESTIONS.items():
            answer = rating.answers.get(key)
            row[key] = answer.choice if answer else None
            if question.follow_up:
                row[f"{key}_reasons"] = "; ".join(answer.reasons) if answer else None
                row[f"{key}_other"] = answer.other if answer else None
        yield row


def case_rows(summary: Summary) -> Iterator[Row]:
    for visit in summary.visits:
        blind, final = visit.answers.blind_shift, visit.answers.shift
        yield {
            "reader": visit.reader,
            "case": visit.case,
            "finished": int(visit.answers.complete),
            "automatic_rightward_mm": visit.key.rightward_mm,
            "blind_shift": blind.kind if blind else None,
            "blind_rightward_mm": _rounded(visit.rightward_mm(blind)),
            "final_shift": final.kind if final else None,
            "final_rightward_mm": _rounded(visit.rightward_mm(final)),
            "other_rulers_mm": "; ".join(f"{math.dist(*ends):.1f}" for ends in visit.answers.rulers),
            "comment": visit.answers.comment,
        }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DECIMALS) + 0.0


def _figures(summary: Summary) -> Iterator[tuple[str | None, str, Estimate]]:
    for system in summary.key.systems:
        if summary.ranked:
            yield system, "rank.mean", summary.rank(system)
            yield system, "rank.first", summary.ranked_first(system)
        for key, question in QUESTIONS.items():
            if question in LIKERT:
                yield system, f"{key}.mean", summary.score(system, question)
            for option in question.options:
                yield system, f"{key}.share.{option}", summary.share(system, question, option)
            if question.follow_up:
                yield system, f"{key}.rate", summary.rate(system, question)
                for reason in question.follow_up.options:
                    yield system, f"{key}.reason.{reason}", summary.reason_share(system, question, reason)
    for among in (*summary.key.systems, None):
        agreements = {key: summary.agreement(among, question) for key, question in QUESTIONS.items()}
        for key, agreement in (
            agreements | ({"rank": summary.rank_agreement(among)} if summary.ranked else {})
        ).items():
            yield among, f"{key}.alpha", agreement.alpha
            yield among, f"{key}.exact_agreement", agreement.exact
    for name, estimate in summary.shift_figures.items():
        yield None, f"shift.{name}", estimate
