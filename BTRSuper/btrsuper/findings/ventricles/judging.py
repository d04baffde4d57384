"""Claims about the ventricles."""

from btrsuper.findings.phrases import listed, millilitres
from btrsuper.findings.subject import Hearing
from btrsuper.findings.ventricles.wording import PATENT_ML
from btrsuper.findings.verdicts import AGREED, Judgement, agreed_if, matches, unmeasured, worst
from btrsuper.schema.claims import Claim
from btrsuper.schema.result import HornState
from btrsuper.schema.terms import Horn, Side, Status

_BOTH = (Side.LEFT, Side.RIGHT)


def effacement(hearing: Hearing, claim: Claim) -> Judgement:
    ventricles = hearing.result.ventricles
    if ventricles.status is Status.NOT_ASSESSED or claim.subject == "third":
        return unmeasured("effacement of that ventricle")
    effaced = [horn for horn in ventricles.horns if horn.effaced and not horn.borderline]
    fourth = None if ventricles.fourth_borderline else ventricles.fourth_effaced
    names = [f"{horn.side} {horn.horn}" for horn in effaced]
    if fourth:
        names.append("fourth ventricle")
    note = f"effaced: {listed(names)}" if names else "no effacement"
    if claim.subject == "fourth":
        if fourth is None:
            return unmeasured("effacement of the fourth ventricle")
        return agreed_if(fourth == claim.present, note)
    if claim.subject == "any" and not claim.side and fourth:
        return agreed_if(claim.present, note)

    def judged(horns: list[HornState]) -> Judgement:
        found = [horn for horn in horns if horn in effaced]
        # The temporal horn is often too small to judge, and is not missed unless it is named.
        unknown = any(horn.effaced is None and (claim.name or horn.horn is not Horn.TEMPORAL) for horn in horns)
        if not found and (unknown or not horns or any(horn.borderline for horn in horns)):
            return unmeasured("effacement of that part of the ventricle")
        if claim.present and claim.grade == "complete":
            open_ = any(not horn.effaced or horn.volume_ml >= PATENT_ML for horn in horns)
            return agreed_if(not open_, f"{note}, in part")
        return agreed_if(bool(found) == claim.present, note)

    return worst(*map(judged, _horns(hearing, claim)))


def enlargement(hearing: Hearing, claim: Claim) -> Judgement:
    ventricles = hearing.result.ventricles
    if ventricles.enlarged is None or claim.subject in ("third", "fourth"):
        return unmeasured("enlargement of that ventricle")
    dilated = [horn for horn in ventricles.horns if horn.dilated and not horn.effaced]
    note = f"the lateral ventricles are {'' if ventricles.enlarged else 'not '}enlarged"
    note += f"; dilated: {listed(f'{horn.side} {horn.horn}' for horn in dilated)}" if dilated else ""
    if claim.present and not claim.name and claim.side not in _BOTH:
        return agreed_if(ventricles.enlarged, note)
    generally = ventricles.enlarged and not claim.name and not (claim.side in _BOTH and dilated)
    found = [generally or any(horn in dilated for horn in horns) for horns in _horns(hearing, claim)]
    return agreed_if(all(one == claim.present for one in found), note)


def asymmetry(hearing: Hearing, claim: Claim) -> Judgement:
    asymmetric = hearing.result.ventricles.asymmetric
    if asymmetric is None or claim.subject in ("third", "fourth"):
        return unmeasured("ventricular asymmetry")
    return agreed_if(
        asymmetric == claim.present, f"the lateral ventricles are {'asymmetric' if asymmetric else 'symmetric'}"
    )


def volume(hearing: Hearing, claim: Claim) -> Judgement:
    assert claim.quantity
    part = claim.subject if claim.subject in ("third", "fourth") else claim.side
    names = [part] if part in ("third", "fourth", *_BOTH) else _BOTH
    volumes = [getattr(hearing.result.ventricles, f"{name}_ml") for name in names]
    if None in volumes:
        return unmeasured("the ventricles")
    note = f"{listed(names)} ventricle: {millilitres(sum(volumes))}"
    return AGREED if matches(claim.quantity, sum(volumes)) else agreed_if(False, note)


def _horns(hearing: Hearing, claim: Claim) -> list[list[HornState]]:
    """The groups of horns, each of which must bear the claim out."""
    sides = [(side,) for side in _BOTH if claim.side in (side, Side.BILATERAL)] or [_BOTH]  # type: ignore[list-item]
    named = [horn for horn in hearing.result.ventricles.horns if claim.name in ("", horn.horn)]
    return [[horn for horn in named if horn.side in group] for group in sides]
