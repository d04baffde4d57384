"""The findings of the built-in draft that a report leaves out."""

from dataclasses import dataclass

from btrsuper.language.checking.judging import Judge
from btrsuper.language.parsing import Claim, Statement, Topic

_ALWAYS = {Topic.ENHANCING: "enhancement", Topic.PATTERN: "enhancement", Topic.SHIFT: "midline shift"}
_IF_PRESENT = {
    Topic.EDEMA: "T2/FLAIR hyperintensity",
    Topic.EFFACEMENT: "ventricular effacement",
    Topic.ENLARGEMENT: "ventricular enlargement",
    Topic.CROSSING: "crossing of the midline",
    Topic.NECROSIS: "necrosis",
    Topic.SATELLITES: "satellites",
    Topic.ELOQUENCE: "eloquent brain",
}
_OPTIONAL = ("necrosis", "satellites", "eloquent brain", "ependymal extension")


@dataclass(frozen=True)
class Omission:
    """`measured` is the built-in draft's sentence. A draft must have the `mandatory` findings."""

    finding: str
    measured: str
    mandatory: bool


def omissions(own: list[Statement], own_judge: Judge, report: list[Statement], judge: Judge) -> list[Omission]:
    mentioned = {name for statement in report for claim in statement.claims for name in _findings(claim, judge, True)}
    missing: dict[str, str] = {}
    for statement in own:
        for name in (name for claim in statement.claims for name in _findings(claim, own_judge, False)):
            if name not in mentioned:
                missing.setdefault(name, statement.text)
    return [Omission(name, sentence, name not in _OPTIONAL) for name, sentence in missing.items()]


def _findings(claim: Claim, judge: Judge, denials_count: bool) -> list[str]:
    """A report that denies a finding has not omitted it: it disagrees."""
    topic, said = claim.topic, claim.present or denials_count
    meant = judge.meant.get(claim.mention)
    dominant = (meant.index == 0 if meant else not claim.mention.other) and claim.subject not in (
        "necrosis",
        "satellite",
    )
    if topic is Topic.SHIFT:
        if claim.subject != "midline":
            return ["displacement of the fourth ventricle"] * (claim.subject == "fourth" and said)
        if not denials_count and not claim.direction:
            return ["midline shift"]
        details = {"size of the shift": claim.quantity, "direction of the shift": claim.direction}
        return ["midline shift", *(name for name, given in details.items() if given or not claim.present)]
    if topic is Topic.LESION:
        several = claim.name == "plural" or claim.mention.other or claim.mention.rank
        return ["whether there is a lesion"] + ["number of lesions"] * bool(several and claim.present)
    if topic is Topic.COUNT:
        return ["number of lesions"] * (claim.subject != "satellite")
    if topic is Topic.SIZE:
        return ["size of the lesion"] * (dominant and claim.subject != "whole")
    if topic is Topic.SITE:
        found = ["side of the lesion"] * bool(claim.side) + ["location of the lesion"] * bool(claim.name)
        return found * (
            dominant and claim.present and claim.name != "ventricle" and (denials_count or claim.relation != "reach")
        )
    if topic is Topic.INVASION:
        return ["ependymal extension"] * (claim.name == "ependyma" and said)
    if topic is Topic.FEATURE:
        return [f"the reader's {claim.name.split('=')[0]}"] * said
    if topic in _ALWAYS:
        return [_ALWAYS[topic]]
    return [_IF_PRESENT[topic]] if topic in _IF_PRESENT and said else []
