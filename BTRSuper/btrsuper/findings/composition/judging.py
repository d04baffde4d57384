"""Claims about a lesion's tissues. What the segmentation does not tell apart must not read as absent."""

from btrsuper.findings.makeup import RING_SHARE, SOLID_SHARE, Makeup
from btrsuper.findings.phrases import millilitres
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import (
    Judgement,
    affirmed,
    agreed_if,
    feature_is,
    matches,
    proportion_named,
    unmeasured,
    worst,
)
from btrsuper.schema.claims import Claim

_SHARES = {"enhancing": "F5", "non-enhancing": "F6", "necrosis": "F7", "edema": "F14"}


def volume(hearing: Hearing, claim: Claim) -> Judgement:
    assert claim.quantity
    if not (amounts := [amount for amount, _, _ in _amounts_ml(hearing, claim.subject)]):
        return unmeasured(f"the volume of the {claim.subject}")
    fits = any(matches(claim.quantity, amount) for amount in amounts)
    return agreed_if(fits, f"{claim.subject}: {millilitres(amounts[0])}")


def share(hearing: Hearing, claim: Claim) -> Judgement:
    """Of the whole abnormality or, for a part of the core, of the core."""
    assert claim.quantity
    if claim.subject not in _SHARES:
        return unmeasured(f"the share of the {claim.subject}")
    key, category = _SHARES[claim.subject], proportion_named(claim.quantity)
    if hearing.given(key):
        return feature_is(hearing, key, category or "")
    amounts = _amounts_ml(hearing, claim.subject)
    shares = [100 * amount / whole for amount, whole, _ in amounts if whole]
    shares += [100 * amount / core for amount, _, core in amounts if core and claim.subject != "edema"]
    if not shares or not amounts[0][1]:
        return unmeasured(f"the share of the {claim.subject}")
    fits = any(matches(claim.quantity, share) for share in shares) == claim.present
    return agreed_if(fits, f"{claim.subject}: {shares[0]:.0f}% of the whole abnormality")


def enhancing(hearing: Hearing, claim: Claim) -> Judgement:
    if hearing.lesion.volumes_ml.core is None:
        return unmeasured(claim.topic)
    makeup = Makeup.of(hearing)
    note = _composition(makeup)
    slight = not claim.present and claim.grade and makeup.sparse  # "no significant enhancement"
    enhances = bool(makeup.enhancing) or makeup.seen_to_enhance
    judgement = agreed_if(slight or enhances == claim.present, note)
    quality = {"low": "mild", "high": "marked", "middle": "moderate"}.get(claim.grade)
    return worst(judgement, feature_is(hearing, "F4", quality)) if quality and claim.present else judgement


def pattern(hearing: Hearing, claim: Claim) -> Judgement:
    if hearing.lesion.volumes_ml.core is None:
        return unmeasured(claim.topic)
    makeup = Makeup.of(hearing)
    solid = makeup.enhancing > 0 and makeup.enhancing >= SOLID_SHARE * makeup.core
    ours = {
        "ring": makeup.ring,
        "sparse": makeup.sparse or not makeup.enhancing,
        "solid": solid and not makeup.ring,
        "heterogeneous": makeup.enhancing > 0 and (makeup.ring or not solid),
    }
    if claim.name == "heterogeneous" and solid:
        return unmeasured("the texture within the enhancing tissue")
    return agreed_if(ours[claim.name] == claim.present, _composition(makeup))


def non_enhancing(hearing: Hearing, claim: Claim) -> Judgement:
    if hearing.lesion.volumes_ml.core is None:
        return unmeasured(claim.topic)
    makeup = Makeup.of(hearing)
    amount = makeup.solid + makeup.necrotic
    note = f"{millilitres(amount) if amount else 'no'} non-enhancing core"
    return agreed_if((bool(amount) or affirmed(hearing, claim, "F6", "F22")) == claim.present, note)


def necrosis(hearing: Hearing, claim: Claim) -> Judgement:
    if hearing.lesion.volumes_ml.core is None:
        return unmeasured(claim.topic)
    makeup = Makeup.of(hearing)
    amount = makeup.necrotic
    slight = not claim.present and claim.grade and amount < RING_SHARE * makeup.core
    note = f"{millilitres(amount)} of necrosis" if amount else "no necrosis"
    return agreed_if(slight or bool(amount) == claim.present or affirmed(hearing, claim, "F7"), note)


def _amounts_ml(hearing: Hearing, subject: str) -> list[tuple[float, float, float]]:
    """A tissue's volume with the whole's and the core's: in this lesion and, if it leads, in the study."""
    fields = {
        "lesion": ("core", "whole") if hearing.lesion.volumes_ml.core else ("whole",),
        "whole": ("whole",),
        "enhancing": ("enhancing",),
        "non-enhancing": ("non_enhancing", "necrosis"),
        "necrosis": ("enclosed_necrosis",),
        "edema": ("edema",),
    }.get(subject, ())
    sources = [hearing.lesion.volumes_ml]
    if hearing.index == 0:
        sources.append(hearing.result.volumes_ml)
    amounts = [(getattr(one, field), one.whole or 0, one.core or 0) for one in sources for field in fields]
    return [amount for amount in amounts if amount[0] is not None]


def _composition(makeup: Makeup) -> str:
    if not makeup.enhancing:
        return "no enhancement"
    return f"{'a ring of ' if makeup.ring else ''}enhancement, {makeup.enhancing / makeup.core:.0%} of the core"
