"""Claims about midline shift and mass effect."""

from btrsuper.findings.midline.wording import SIGNIFICANT_SHIFT_MM
from btrsuper.findings.phrases import listed
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import Judgement, agreed_if, matches_length, unmeasured
from btrsuper.schema.claims import Claim
from btrsuper.schema.result import ALARM_SHIFT_MM, LEAST_SHIFT_MM, Displacement, Midline
from btrsuper.schema.terms import Direction, Status

SLIGHT_SHIFT_MM = 2 * ALARM_SHIFT_MM  # from here no shift is "mild"


def shift(hearing: Hearing, claim: Claim) -> Judgement:
    """The headline shift, unless the claim names the fourth ventricle, a bow, or the level of the 3D maximum."""
    midline = hearing.result.midline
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
        true = true and len(quantity.values) == 1 and matches_length(quantity, amount, 0, hearing.tolerance_mm)
    if claim.direction and (claim.present or quantity):
        true = true and claim.direction is ours.direction
    if true and claim.name and claim.subject != "fourth" and (claim.present or quantity):
        return agreed_if(claim.name == ours.level, note) if ours.level else unmeasured("the level of the shift")
    return agreed_if(true, note)


def mass_effect(hearing: Hearing, claim: Claim) -> Judgement:
    """Shift or effacement shows mass effect. Its absence cannot be shown, as the sulci are not assessed."""
    result = hearing.result
    ventricles, shift_mm = result.ventricles, result.midline.shift_mm or 0
    signs = [f"{shift_mm:.1f} mm of shift"] if shift_mm >= SIGNIFICANT_SHIFT_MM else []
    effaced = [horn.effaced and not horn.borderline for horn in ventricles.horns]
    effaced.append(ventricles.fourth_effaced and not ventricles.fourth_borderline)
    if any(effaced) and ventricles.status is not Status.ESTIMATED:
        signs.append("effacement")
    if not signs or (claim.grade and not claim.present and shift_mm < ALARM_SHIFT_MM):
        return unmeasured("mass effect other than shift and ventricular effacement")
    if claim.direction not in (None, result.midline.direction):
        return agreed_if(False, f"the shift is {result.midline.direction}")
    graded = {"low": shift_mm < SLIGHT_SHIFT_MM, "high": shift_mm >= ALARM_SHIFT_MM}.get(claim.grade, True)
    return agreed_if(claim.present and graded, listed(signs))
