"""What the checker says of one claim, and when a written number matches a measured one."""

from dataclasses import dataclass
from enum import StrEnum

from btrsuper.findings.phrases import stated
from btrsuper.language.parsing.lexer import Quantity
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import FEATURES, NOT_APPLICABLE, PROPORTIONS, YES

ROUNDING_SLACK = 1e-6


class Verdict(StrEnum):
    AGREES = "agrees"
    NOT_MEASURABLE = "not measurable"
    DISAGREES = "disagrees"


@dataclass(frozen=True)
class Judgement:
    """`note` gives our value, or says why there is none."""

    verdict: Verdict
    note: str = ""

    @property
    def severity(self) -> int:
        return list(Verdict).index(self.verdict)


AGREED = Judgement(Verdict.AGREES)


def agreed_if(true: object, ours: str) -> Judgement:
    return AGREED if true else Judgement(Verdict.DISAGREES, ours)


def unmeasured(what: str) -> Judgement:
    return Judgement(Verdict.NOT_MEASURABLE, f"not measured: {what}")


def worst(*judgements: Judgement) -> Judgement:
    return max(judgements, key=lambda judgement: judgement.severity, default=AGREED)


def matches(quantity: Quantity, measured: float, index: int = 0, tolerance: float = 0) -> bool:
    """Whether `measured` rounds to what was written, or lies within the written range or bound."""
    value, slack = quantity.values[index], quantity.steps[index] / 2 + tolerance + ROUNDING_SLACK
    if quantity.low is not None and index == 0:
        return quantity.low - slack <= measured <= value + slack
    if quantity.bound == "over":
        return measured >= value - slack
    if quantity.bound == "under":
        return measured < value + tolerance
    return abs(measured - value) <= slack


def matches_length(quantity: Quantity, measured_mm: float, index: int, tolerance_mm: float) -> bool:
    """A lower bound must be within a factor of two: "at least 3 mm" is true of 30 mm, but does not describe it."""
    fair = quantity.bound != "over" or measured_mm <= 2 * quantity.values[index]
    return fair and matches(quantity, measured_mm, index, tolerance_mm)


def proportion_named(quantity: Quantity) -> str | None:
    """The VASARI category that a percentage spells, if it spells one."""
    sign = {"over": ">", "under": "<"}.get(quantity.bound, "") if quantity.low is None else f"{quantity.low:g}-"
    name = f"{sign}{quantity.values[0]:g}%"
    return name if name in PROPORTIONS else None


def feature_is(result: Result, key: str, value: str = YES, present: bool = True) -> Judgement:
    """Against the VASARI table. An estimate that the reader has not confirmed supports nothing."""
    ours, name = stated(result, key), FEATURES[key].name.lower()
    if ours is None:
        estimated = result.vasari[key].status is Status.ESTIMATED
        return unmeasured(f"{name} ({key}){', which is only estimated' * estimated}")
    values = ours if isinstance(ours, list) else [str(ours)]
    said = "no such tissue" if ours == NOT_APPLICABLE else ", ".join(values)
    return agreed_if((value in values) == present, f"{name}: {said}")
