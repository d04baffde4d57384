"""Attribute by attribute, how well drafts agree with references, on the cases in which both state it."""

from collections.abc import Iterable
from statistics import fmean, pstdev
from typing import Any

from btrsuper.language.parsing import Topic, parse_report, read_statements

CATEGORICAL = ("cortical_involvement", "side", "ventricular_effacement")
NUMERIC = ("midline_shift_mm", "number_of_lesions", "tumour_volume_ml")


def attributes_of(text: str) -> dict[str, Any]:
    """None where the text is silent. "Multiple" is no number, and "no shift" is 0 mm unless it gives a figure."""
    cues, claims = parse_report(text), [claim for statement in read_statements(text) for claim in statement.claims]
    cortex = [claim.present for claim in claims if claim.topic is Topic.INVASION and claim.name == "cortex"]
    measured = [(claim.topic, claim.quantity) for claim in claims if claim.subject in ("lesion", "whole")]
    volumes = [amount.values[0] for topic, amount in measured if topic is Topic.VOLUME and amount]
    vague = any(topic is Topic.COUNT and amount and amount.bound == "over" for topic, amount in measured)
    counted = "lesion" in cues.present and not vague and cues.certainty.get("count", 1) == 1
    return {
        "cortical_involvement": any(cortex) if cortex else None,
        "side": cues.side,
        "ventricular_effacement": cues.ventricles_effaced,
        "midline_shift_mm": 0.0 if cues.shift_mm is None and cues.midline_shift is False else cues.shift_mm,
        "number_of_lesions": cues.min_count if counted else None,
        "tumour_volume_ml": volumes[0] if volumes else None,
    }


def reliability(pairs: Iterable[tuple[str, str]]) -> dict[str, dict[str, float | None]]:
    """For pairs of draft and reference: each attribute's `cases`, and its `accuracy` or its `mae` and `sd`."""
    read = [(attributes_of(draft), attributes_of(reference)) for draft, reference in pairs]
    table: dict[str, dict[str, float | None]] = {}
    for name in (*CATEGORICAL, *NUMERIC):
        both = [(ours[name], theirs[name]) for ours, theirs in read if None not in (ours[name], theirs[name])]
        if name in CATEGORICAL:
            table[name] = {"cases": len(both), "accuracy": fmean(a == b for a, b in both) if both else None}
        else:
            errors = [abs(a - b) for a, b in both]
            table[name] = {
                "cases": len(both),
                "mae": fmean(errors) if both else None,
                "sd": pstdev(errors) if both else None,
            }
    return table
