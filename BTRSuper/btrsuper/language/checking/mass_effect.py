"""Claims about the midline and the ventricles, against the result."""

from btrsuper.findings.phrases import listed, millilitres
from btrsuper.language.checking.verdicts import AGREED, Judgement, agreed_if, matches, matches_length, unmeasured, worst
from btrsuper.language.mass_effect import PATENT_ML, SIGNIFICANT_SHIFT_MM
from btrsuper.language.parsing import Claim
from btrsuper.schema.result import ALARM_SHIFT_MM, LEAST_SHIFT_MM, Displacement, HornState, Midline, Result
from btrsuper.schema.terms import Direction, Horn, Side, Status
from btrsuper.schema.vasari import NO

SLIGHT_SHIFT_MM = 2 * ALARM_SHIFT_MM  # from here no shift is "mild"
_BOTH = (Side.LEFT, Side.RIGHT)


def shift(claim: Claim, result: Result, tolerance_mm: float) -> Judgement:
    """The headline shift, unless the claim names the fourth ventricle, a bow, or the level of the 3D maximum."""
    midline = result.midline
    ours: Midline | Displacement | None = midline
    elsewhere = midline.maximum and claim.name == midline.maximum.level != midline.level
    if claim.subject == "fourth":
        ours = midline.fourth_ventricle
    elif (claim.subject == "bow" or elsewhere) and midline.status is not Status.EDITED:
        ours = midline.maximum
    if ours is None or ours.shift_mm is None:
        return unmeasured("midline shift")
    amount, way = ours.shift_mm, "" if ours.direction is Direction.NONE else f" {ours.direction}"
    note = f"{amount:.1f} mm of{way} shift" + (f" at the level of the {ours.level}" if ours.level else "")

    quantity = claim.quantity
    if quantity and not claim.present and quantity.bound == "over":  # "no shift of more than 5 mm"
        return agreed_if(amount < quantity.values[0], note)
    if not claim.present:
        true = amount < (ALARM_SHIFT_MM if claim.grade in ("notable", "high") else SIGNIFICANT_SHIFT_MM)
        true = true or (claim.direction is not None and claim.direction is not ours.direction)
    elif claim.grade == "low":
        true = amount < SLIGHT_SHIFT_MM and (quantity is not None or amount >= LEAST_SHIFT_MM)
    else:
        least = {"high": ALARM_SHIFT_MM, "": 0 if quantity else LEAST_SHIFT_MM}.get(claim.grade, SIGNIFICANT_SHIFT_MM)
        true = amount >= least
    if quantity:
        true = true and len(quantity.values) == 1 and matches_length(quantity, amount, 0, tolerance_mm)
    if claim.direction and (claim.present or quantity):
        true = true and claim.direction is ours.direction
    if true and claim.name and claim.subject != "fourth" and (claim.present or quantity):
        return agreed_if(claim.name == ours.level, note) if ours.level else unmeasured("the level of the shift")
    return agreed_if(true, note)


def mass_effect(claim: Claim, result: Result) -> Judgement:
    """Shift or effacement shows mass effect. Its absence cannot be shown, as the sulci are not assessed."""
    ventricles, shift_mm = result.ventricles, result.midline.shift_mm or 0
    effaced = ventricles.fourth_effaced or any(horn.effaced for horn in ventricles.horns)
    signs = [f"{shift_mm:.1f} mm of shift"] * (shift_mm >= SIGNIFICANT_SHIFT_MM) + ["effacement"] * bool(effaced)
    if not signs or (claim.grade and not claim.present and shift_mm < ALARM_SHIFT_MM):
        return unmeasured("mass effect other than shift and ventricular effacement")
    if claim.direction not in (None, result.midline.direction):
        return agreed_if(False, f"the shift is {result.midline.direction}")
    graded = {"low": shift_mm < SLIGHT_SHIFT_MM, "high": shift_mm >= ALARM_SHIFT_MM}.get(claim.grade, True)
    return agreed_if(claim.present and graded, listed(signs))


def effacement(claim: Claim, result: Result) -> Judgement:
    ventricles = result.ventricles
    if ventricles.status is Status.NOT_ASSESSED or claim.subject == "third":
        return unmeasured("effacement of that ventricle")
    effaced = [horn for horn in ventricles.horns if horn.effaced]
    names = [f"{horn.side} {horn.horn}" for horn in effaced] + ["fourth ventricle"] * bool(ventricles.fourth_effaced)
    note = f"effaced: {listed(names)}" if names else "no effacement"
    if claim.subject == "fourth":
        if ventricles.fourth_effaced is None:
            return unmeasured("effacement of the fourth ventricle")
        return agreed_if(ventricles.fourth_effaced == claim.present, note)
    if claim.subject == "any" and not claim.side and ventricles.fourth_effaced:
        return agreed_if(claim.present, note)

    def judged(horns: list[HornState]) -> Judgement:
        found = [horn for horn in horns if horn.effaced]
        # The temporal horn is often too small to judge, and is not missed unless it is named.
        unknown = any(horn.effaced is None and (claim.name or horn.horn is not Horn.TEMPORAL) for horn in horns)
        if not found and (unknown or not horns):
            return unmeasured("effacement of that part of the ventricle")
        if claim.present and claim.grade == "complete":
            open_ = any(not horn.effaced or horn.volume_ml >= PATENT_ML for horn in horns)
            return agreed_if(not open_, f"{note}, in part")
        return agreed_if(bool(found) == claim.present, note)

    return worst(*map(judged, _horns(claim, result)))


def enlargement(claim: Claim, result: Result) -> Judgement:
    ventricles = result.ventricles
    if ventricles.enlarged is None or claim.subject in ("third", "fourth"):
        return unmeasured("enlargement of that ventricle")
    denied = result.overrides.get("enlarged") == NO
    dilated = [horn for horn in ventricles.horns if horn.dilated and not horn.effaced and not denied]
    note = f"the lateral ventricles are {'' if ventricles.enlarged else 'not '}enlarged"
    note += f"; dilated: {listed(f'{horn.side} {horn.horn}' for horn in dilated)}" if dilated else ""
    if claim.present and not claim.name and claim.side not in _BOTH:
        return agreed_if(ventricles.enlarged, note)
    generally = ventricles.enlarged and not claim.name and not (claim.side in _BOTH and dilated)
    found = [generally or any(horn in dilated for horn in horns) for horns in _horns(claim, result)]
    return agreed_if(all(one == claim.present for one in found), note)


def asymmetry(claim: Claim, result: Result) -> Judgement:
    asymmetric = result.ventricles.asymmetric
    if asymmetric is None or claim.subject in ("third", "fourth"):
        return unmeasured("ventricular asymmetry")
    return agreed_if(asymmetric == claim.present, f"the lateral ventricles are {'a' * asymmetric}symmetric")


def ventricle_volume(claim: Claim, result: Result) -> Judgement:
    assert claim.quantity
    part = claim.subject if claim.subject in ("third", "fourth") else claim.side
    names = [part] if part in ("third", "fourth", *_BOTH) else _BOTH
    volumes = [getattr(result.ventricles, f"{name}_ml") for name in names]
    if None in volumes:
        return unmeasured("the ventricles")
    note = f"{listed(names)} ventricle: {millilitres(sum(volumes))}"
    return AGREED if matches(claim.quantity, sum(volumes)) else agreed_if(False, note)


def _horns(claim: Claim, result: Result) -> list[list[HornState]]:
    """The groups of horns, each of which must bear the claim out."""
    sides = [(side,) for side in _BOTH if claim.side in (side, Side.BILATERAL)] or [_BOTH]  # type: ignore[list-item]
    named = [horn for horn in result.ventricles.horns if claim.name in ("", horn.horn)]
    return [[horn for horn in named if horn.side in group] for group in sides]
