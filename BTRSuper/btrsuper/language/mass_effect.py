"""The MASS EFFECT & VENTRICLES section."""

import math
from collections.abc import Iterator

from btrsuper.findings.phrases import Sentence, listed, millilitres, sentence
from btrsuper.schema.result import ALARM_SHIFT_MM, Displacement, Lesion, Result
from btrsuper.schema.terms import Direction, Horn, Location, Side, Status
from btrsuper.schema.vasari import YES

SIGNIFICANT_SHIFT_MM = 3.0  # less is within the asymmetry of normal heads, so its direction is not worded
TOWARDS_LESION_MM = 4.0  # the same limit for a shift towards the lesion, which mass effect cannot explain
PATENT_ML = 0.3  # an effaced horn that still holds this much is only partly effaced
# The 3D maximum has a sentence of its own from this size, this far above the headline, and this near a lesion.
FOCAL_SHIFT_MM, FURTHER_MM, BESIDE_MM = 4.0, 3.0, 20.0
_PLURALS = {Horn.FRONTAL: "frontal horns", Horn.BODY: "bodies", Horn.ATRIUM: "atria", Horn.TEMPORAL: "temporal horns"}


def mass_effect_sentences(result: Result) -> Iterator[Sentence]:
    yield from _midline(result)
    if result.ventricles.status is not Status.NOT_ASSESSED:
        yield from _effacement(result)
        yield from _ventricle_size(result)


def shift_text(shift_mm: float) -> str:
    """Whole millimetres, unless rounding would carry the figure up to the alarm value."""
    return f"{shift_mm:.1f} mm" if ALARM_SHIFT_MM - 0.5 <= shift_mm < ALARM_SHIFT_MM else f"{int(shift_mm + 0.5)} mm"


def _midline(result: Result) -> Iterator[Sentence]:
    midline = result.midline
    sources = [f"midline.{field}" for field in ("shift_mm", "direction", "level", "ruler")]
    level = f" at the level of the {midline.level}" if midline.level else ""
    if midline.shift_mm is not None:
        shift = shift_text(midline.shift_mm)
        if midline.direction is Direction.NONE:
            yield sentence("there is no midline shift", *sources)
        elif midline.shift_mm < _significant_mm(result) and midline.status is not Status.EDITED:
            yield sentence(f"there is no significant midline shift ({midline.shift_mm:.1f} mm{level})", *sources)
        else:
            yield sentence(f"there is {shift} of {midline.direction} midline shift{level}", *sources)

    peak, fourth = midline.maximum, midline.fourth_ventricle
    if peak and midline.status is not Status.EDITED and peak.level != "fourth ventricle":
        further = peak.shift_mm >= max(FOCAL_SHIFT_MM, (midline.shift_mm or 0) + FURTHER_MM)
        if further and any(_pushes(lesion, peak) for lesion in result.lesions or []):
            bowing = f"bows {shift_text(peak.shift_mm)} {peak.direction} at the level of the {peak.level}"
            yield sentence(f"beside the lesion, the midline {bowing}", "midline.maximum")
    if fourth and (_infratentorial(result) or (result.lesions is None and fourth.shift_mm >= FOCAL_SHIFT_MM)):
        moved = f"displaced {fourth.direction} by {shift_text(fourth.shift_mm)}"
        state = moved if fourth.shift_mm >= SIGNIFICANT_SHIFT_MM else "not significantly displaced to either side"
        yield sentence(f"the fourth ventricle is {state}", "midline.fourth_ventricle")


def _pushes(lesion: Lesion, bend: Displacement) -> bool:
    """Healthy midlines bend too, so a bend is a finding only near a lesion and away from it."""
    radius_mm = 10 * math.cbrt(lesion.volumes_ml.outlined * 3 / (4 * math.pi))
    away = lesion.side is (Side.LEFT if bend.direction is Direction.RIGHTWARD else Side.RIGHT)
    return away and math.dist(lesion.centre, bend.ruler[1]) <= radius_mm + BESIDE_MM


def _significant_mm(result: Result) -> float:
    towards = Side.LEFT if result.midline.direction is Direction.LEFTWARD else Side.RIGHT
    unexplained = result.lesions and all(lesion.side is towards for lesion in result.lesions)
    return TOWARDS_LESION_MM if unexplained else SIGNIFICANT_SHIFT_MM


def _infratentorial(result: Result) -> bool:
    return any(lesion.location in (Location.CEREBELLUM, Location.BRAINSTEM) for lesion in result.lesions or [])


def _effacement(result: Result) -> Iterator[Sentence]:
    ventricles = result.ventricles
    left, right = (
        [h.horn for h in ventricles.horns if h.side is side and h.effaced] for side in (Side.LEFT, Side.RIGHT)
    )
    both = [horn for horn in left if horn in right]
    groups: dict[str, list[str]] = {
        "both lateral ventricles": [_PLURALS[horn] for horn in both],
        "the left lateral ventricle": [horn for horn in left if horn not in both],
        "the right lateral ventricle": [horn for horn in right if horn not in both],
    }
    parts = [f"the {listed(horns)} of {owner}" for owner, horns in groups.items() if horns]
    parts += ["the fourth ventricle"] * bool(ventricles.fourth_effaced)
    sources = ("ventricles.horns", "ventricles.fourth_effaced")
    if parts:
        partial = "partial " * any(horn.effaced and horn.volume_ml >= PATENT_ML for horn in ventricles.horns)
        yield sentence(f"there is {partial}effacement {listed(f'of {part}' for part in parts)}", *sources)
    elif not ventricles.asymmetric and all(h.effaced is False for h in ventricles.horns if h.horn is not Horn.TEMPORAL):
        yield sentence("neither lateral ventricle is effaced", *sources)


def _ventricle_size(result: Result) -> Iterator[Sentence]:
    ventricles = result.ventricles
    assert ventricles.left_ml is not None and ventricles.right_ml is not None
    sources = [f"ventricles.{field}" for field in ("left_ml", "right_ml", "asymmetric", "enlarged")]
    dilated = [horn for horn in ventricles.horns if horn.dilated and not horn.effaced]
    if result.overrides.get("enlarged", YES) != YES:
        dilated = []
    volumes = f"left {millilitres(ventricles.left_ml)}, right {millilitres(ventricles.right_ml)}"
    states = ["enlarged"] * bool(ventricles.enlarged) + ["asymmetric"] * bool(ventricles.asymmetric)
    if ventricles.asymmetric and not ventricles.enlarged and not dilated:
        states = ["asymmetric but not enlarged"]
    if states or not dilated:
        yield sentence(f"the lateral ventricles are {listed(states or ['not enlarged'])} ({volumes})", *sources)
    for side in (Side.LEFT, Side.RIGHT):
        horns = [h.horn for h in dilated if h.side is side and (h.horn is Horn.TEMPORAL or not ventricles.enlarged)]
        if horns:
            verb = "is" if len(horns) == 1 else "are"
            yield sentence(f"the {listed(horns)} of the {side} lateral ventricle {verb} dilated", "ventricles.horns")
