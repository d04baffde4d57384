"""Claims that there is a lesion, and of how big it is."""

from itertools import permutations

from btrsuper.findings.makeup import MASS_MM, Makeup, is_the_lesion
from btrsuper.findings.phrases import lengths
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import AGREED, Judgement, agreed_if, matches_length, unmeasured
from btrsuper.schema.claims import Claim

SMALL_MM = 2 * MASS_MM  # no lesion is "small" beyond this, or "large" under MASS_MM


def exists(hearing: Hearing, claim: Claim) -> Judgement:
    size = hearing.lesion.size_mm
    if size is None or claim.grade not in ("low", "high"):
        return AGREED
    fits = size.longest <= SMALL_MM if claim.grade == "low" else size.longest >= MASS_MM
    return agreed_if(fits, f"it is {lengths(size.longest)} across")


def size(hearing: Hearing, claim: Claim) -> Judgement:
    """Three numbers are the box; two may also be RANO's diameters; one is the longest side."""
    assert claim.quantity
    quantity, size, rano = claim.quantity, hearing.lesion.size_mm, hearing.lesion.rano
    count, makeup = len(quantity.values), Makeup.of(hearing)
    rim_is_outline = claim.subject == "enhancing" and makeup.enhancing and not makeup.sparse
    options: list[tuple[float, ...]] = []
    if claim.subject == "whole":
        options = [tuple(float(str(side)) for key in ("F29", "F30") if (side := hearing.stated(key)))]
        if count > len(options[0]) or set(quantity.axes) - {"plane"}:
            return unmeasured("that extent of the whole abnormality")
        note, options = f"the whole abnormality spans {lengths(*options[0])}", [*permutations(options[0], count)]
    elif size and (is_the_lesion(hearing, claim.subject) or rim_is_outline):
        sides, axes = size.model_dump(), quantity.axes or ("",) * count
        note = f"{lengths(*sides.values())} (AP x TV x CC)"
        for order in permutations(sides, count):
            if all(
                axis in ("", name) or (axis == "plane" and name != "cc") for axis, name in zip(axes, order, strict=True)
            ):
                options.append(tuple(sides[name] for name in order))
        if count == 1 and axes[0] in ("", "plane"):
            options = [max(options)]
        if rano and count < 3 and not set(axes) - {"", "plane"}:
            options += [*permutations((rano.longest_mm, rano.perpendicular_mm))][: 2 if count == 2 else 1]
    else:
        return unmeasured(f"the size of the {claim.subject}")
    fits = any(
        all(matches_length(quantity, side, at, hearing.tolerance_mm) for at, side in enumerate(option[:count]))
        for option in options
    )
    return agreed_if(fits, note)
