"""Claims about where a lesion lies and how far it goes."""

from dataclasses import replace

from btrsuper.findings.crossing.judging import crossing
from btrsuper.findings.makeup import is_the_lesion
from btrsuper.findings.phrases import places
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import AGREED, Judgement, agreed_if, feature_is, unmeasured, worst
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.terms import Location, Side

_NAMED = (*Location, "internal capsule", "hippocampus")
_ONE_SIDE = (Side.LEFT, Side.RIGHT)


def site(hearing: Hearing, claim: Claim) -> Judgement:
    lesion, statement = hearing.lesion, hearing.statement
    parts = [(lesion.location or "", lesion.side)]
    parts += [(part.name, part.side) for part in (*lesion.lobes, *lesion.deep_structures)]
    if lesion.side is None:
        return unmeasured("where the lesion lies")
    note = f"centred in {places(parts[:1])}" if lesion.location else ""
    if lesion.side not in note:
        note += f" ({lesion.side})"
    note += f", reaching {places(others)}" if (others := [p for p in parts[1:] if p[0] != lesion.location]) else ""
    if claim.name in ("contralateral", "ipsilateral"):
        if not claim.present:
            return unmeasured(f"the extent of the {claim.subject}")
        return crossing(hearing, claim) if claim.name == "contralateral" else AGREED
    crosses = any(other.topic is Topic.CROSSING and other.present for other in statement.claims)
    if crosses and claim.relation == "reach" and not claim.name and claim.side != lesion.side:
        return crossing(hearing, claim)

    candidates = parts if claim.relation == "reach" or claim.name in _NAMED else parts[:1]
    if claim.relation != "reach":  # where a lesion is, and not how far it goes, is on the lesion's own side
        candidates = [(name, side if lesion.side not in _ONE_SIDE else lesion.side) for name, side in candidates]
    sides = {side for name, side in candidates if name == claim.name or claim.name not in _NAMED}
    both = bool(sides - {*_ONE_SIDE}) or sides >= {*_ONE_SIDE}
    lies_there = bool(sides) and (claim.side in (None, *sides) or both)
    if both and claim.side in _ONE_SIDE and claim.relation != "reach" and claim.side not in sides:
        lies_there = any(
            other.topic is Topic.SITE and other.side not in (None, claim.side) for other in statement.claims
        )

    of_lesion = is_the_lesion(hearing, claim.subject) or claim.subject in ("whole", "enhancing", "non-enhancing")
    if not claim.present:
        known = of_lesion and claim.name in ("", *_NAMED)
        return agreed_if(not lies_there, note) if known else unmeasured(f"the extent of the {claim.subject}")
    if not lies_there:
        wrong_side = claim.side in _ONE_SIDE and lesion.side in _ONE_SIDE and claim.side != lesion.side
        if wrong_side or (of_lesion and claim.relation != "near"):
            return agreed_if(False, note)
    if not lies_there or (not of_lesion and claim.name and (claim.name != lesion.location or claim.relation)):
        return unmeasured(f"whether the {claim.subject} lies at the {claim.name or 'other side'}")
    if claim.name == "ventricle" and claim.relation in ("reach", "near"):
        touches = feature_is(hearing, "F19")
        return touches if claim.relation == "reach" or touches is AGREED else unmeasured("nearness to the ventricle")
    if claim.name and claim.name not in _NAMED:
        return unmeasured(f"involvement of the {claim.name}")
    # Of the places where a lesion is said to be, or to be confined to, one must be its epicentre.
    named = {c.name for c in statement.claims if c.topic is Topic.SITE and c.relation == claim.relation}
    if claim.relation == "confined":
        if claim.name and not of_lesion:
            return unmeasured(f"the extent of the {claim.subject}")
        stays = crossing(hearing, replace(claim, present=False))
        return worst(stays, agreed_if(not claim.name or {name for name, _ in parts} <= named, note))
    introduced = claim.relation == "center" or (not claim.relation and claim.mention.at >= statement.start)
    return agreed_if(not (claim.name and of_lesion and introduced) or lesion.location in named, note)
