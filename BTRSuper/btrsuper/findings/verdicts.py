"""What the checker says of one claim, and when a written number matches a measured one."""

from dataclasses import dataclass
from enum import StrEnum

from btrsuper.findings.subject import Hearing, Subject
from btrsuper.schema.claims import Claim, Quantity
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import NO, NONE, NOT_APPLICABLE, PROPORTIONS, YES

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


def feature_is(subject: Subject, key: str, value: str = YES, present: bool = True) -> Judgement:
    """Against a finding's category. An estimate that the reader has not confirmed supports nothing."""
    feature, title = subject.feature(key), _title(key)
    if feature.stated is None:
        doubt = ", which is only estimated" if feature.status is Status.ESTIMATED else ""
        return unmeasured(f"{title} ({key}){doubt}")
    values = feature.value if isinstance(feature.value, list) else [str(feature.value)]
    said = "no such tissue" if feature.value == NOT_APPLICABLE else ", ".join(values)
    return agreed_if((value in values) == present, f"{title}: {said}")


def by_category(hearing: Hearing, claim: Claim) -> Judgement:
    """A claim that the lexicon spells as `feature KEY=CATEGORY`, or as `feature KEY=share` before a percentage."""
    key, value = claim.name.split("=")
    if value == "share" and claim.quantity:
        return feature_is(hearing, key, proportion_named(claim.quantity) or "")
    if value == "share":
        return feature_is(hearing, key, "" if claim.present else NONE)
    if value == YES:
        return feature_is(hearing, key, YES if claim.present else NO)
    return feature_is(hearing, key, value, claim.present)


def affirmed(subject: Subject, claim: Claim, *keys: str) -> bool:
    """Whether the reader has described a tissue, which affirms it whatever the mask holds."""
    return claim.present and any(subject.given(key) not in (None, NONE, NO, NOT_APPLICABLE) for key in keys)


def _title(key: str) -> str:
    from btrsuper.findings.registry import BY_KEY  # which imports every judge, and so this module

    return BY_KEY[key].title.lower()
