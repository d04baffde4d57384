"""One rule for every part of the ventricles: it is effaced if a mass presses on it and it has lost half its volume."""

from typing import NamedTuple

EFFACED_SHARE, BORDERLINE = 0.5, 0.15  # of the volume that it should have; this near that, the call is an estimate
LEAST_COMPARABLE_ML = 0.8  # a part that should hold less may be slit-like in health
COVERED_SHARE = 0.4  # of where the atlas puts it, filled by core


class Call(NamedTuple):
    effaced: bool | None
    borderline: bool = False


def call(own_ml: float, due_ml: float, covered: float, pressed: bool) -> Call:
    """`due_ml` is what it should hold, and `covered` the share of its place that the core fills."""
    if not pressed:
        return Call(False)
    if covered >= COVERED_SHARE:
        return Call(True)
    if due_ml < LEAST_COMPARABLE_ML:
        return Call(None)
    share = own_ml / due_ml
    return Call(share < EFFACED_SHARE, abs(share - EFFACED_SHARE) < BORDERLINE)
