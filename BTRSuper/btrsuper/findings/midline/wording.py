"""The sentences on the midline and on displacement of the fourth ventricle."""

import math
from collections.abc import Iterator

from btrsuper.findings.phrases import Sentence, sentence
from btrsuper.findings.subject import Subject
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import ALARM_SHIFT_MM, Displacement, Midline, Result
from btrsuper.schema.terms import Direction, Location, Side, Status

SIGNIFICANT_SHIFT_MM = 3.0  # less is within the asymmetry of normal heads, so its direction is not worded
TOWARDS_LESION_MM = 4.0  # the same limit for a shift towards the lesion, which mass effect cannot explain
# The 3D maximum has a sentence of its own from this size, this far above the headline, and this near a lesion.
FOCAL_SHIFT_MM, FURTHER_MM, BESIDE_MM = 4.0, 3.0, 20.0


def shift_text(shift_mm: float) -> str:
    """Whole millimetres, unless rounding would carry the figure up to the alarm value."""
    return f"{shift_mm:.1f} mm" if ALARM_SHIFT_MM - 0.5 <= shift_mm < ALARM_SHIFT_MM else f"{int(shift_mm + 0.5)} mm"


def midline_sentences(subject: Subject) -> Iterator[Sentence]:
    result, midline = subject.result, subject.result.midline
    sources = [f"midline.{field}" for field in ("shift_mm", "direction", "level", "ruler")]
    level = f" at the level of the {midline.level}" if midline.level else ""
    in_doubt = midline.status is Status.ESTIMATED
    if in_doubt:
        yield sentence(f"the midline is uncertain, and needs a look: {_estimate(midline)}", *sources, "quality.reasons")
    elif midline.shift_mm is not None:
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
            bowing = f"{shift_text(peak.shift_mm)} {peak.direction} at the level of the {peak.level}"
            verb = "may bow" if in_doubt else "bows"
            yield sentence(f"beside the lesion, the midline {verb} {bowing}", "midline.maximum")
    if fourth and (_infratentorial(result) or (result.lesions is None and fourth.shift_mm >= FOCAL_SHIFT_MM)):
        moved = f"displaced {fourth.direction} by {shift_text(fourth.shift_mm)}"
        if fourth.shift_mm >= SIGNIFICANT_SHIFT_MM:
            yield sentence(f"the fourth ventricle {'may be' if in_doubt else 'is'} {moved}", "midline.fourth_ventricle")
        elif not in_doubt:  # a doubtful midline is no ground for reassurance
            unmoved = "not significantly displaced to either side"
            yield sentence(f"the fourth ventricle is {unmoved}", "midline.fourth_ventricle")


def _estimate(midline: Midline) -> str:
    if midline.shift_mm is None or midline.shift_mm < SIGNIFICANT_SHIFT_MM:
        return "no significant shift was found"
    return f"there may be about {shift_text(midline.shift_mm)} of {midline.direction} shift"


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
