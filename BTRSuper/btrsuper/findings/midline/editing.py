"""The midline with the reader's shift, typed or drawn."""

import math
from typing import Any

import numpy as np

from btrsuper.findings.declaration import Edits
from btrsuper.findings.values import Number, bad_edit
from btrsuper.imaging.volume import transform
from btrsuper.schema.result import LEAST_SHIFT_MM, Midline, Result, direction_of
from btrsuper.schema.terms import Direction, Status

SHIFT = Number("mm", 50)


def parse_ruler(value: Any) -> list[list[float]]:
    try:
        return np.asarray_chkfinite(value, float).reshape(2, 3).tolist()
    except (ValueError, TypeError) as error:
        raise bad_edit("The ruler must be two points", "give three world coordinates for each") from error


def with_shift(result: Result, edits: Edits) -> Result:
    """The 3D measures rest on a midline that the reader has overruled, unless the shift is only confirmed."""
    measured = result.midline
    edit = _drawn(result, edits["ruler"]) if "ruler" in edits else _typed(measured, edits)
    confirmed = (edit["shift_mm"], edit["direction"]) == (measured.shift_mm, measured.direction)
    kept = measured.model_dump(include=None if confirmed else {"fourth_ventricle"})
    midline = Midline.model_validate(kept | edit | {"status": Status.EDITED, "reason": None})
    return result.model_copy(update={"midline": midline})


def _drawn(result: Result, ends: list[list[float]]) -> dict[str, Any]:
    if result.registration.status is Status.NOT_ASSESSED:
        raise bad_edit("A ruler has no midline to start from, as registration failed", "set shift_mm and direction")
    to_head, measured = np.linalg.inv(result.registration.head_to_world), result.midline.ruler
    ideal_x = transform(to_head, measured[0])[0] if measured else 0.0
    # Whichever end was drawn first, the one nearer the ideal midline is the start.
    ruler = sorted(ends, key=lambda end: abs(transform(to_head, end)[0] - ideal_x))
    start, end = transform(to_head, ruler)
    shift_mm = SHIFT.parse("shift_mm", np.linalg.norm((end - start)[:2]))
    direction = direction_of(math.copysign(shift_mm, end[0] - start[0]))
    return {"shift_mm": shift_mm, "direction": direction, "ruler": ruler, "level": None}


def _typed(measured: Midline, edits: Edits) -> dict[str, Any]:
    shift_mm, direction = edits.get("shift_mm", measured.shift_mm), edits.get("direction", measured.direction)
    if "shift_mm" in edits and shift_mm < LEAST_SHIFT_MM:
        direction = Direction.NONE
    if shift_mm is None or direction is None or (direction == Direction.NONE) != (shift_mm < LEAST_SHIFT_MM):
        raise bad_edit("A shift of 1 mm or more has a direction, and a smaller one none", "set shift_mm and direction")
    level = None if direction == Direction.NONE else measured.level
    return {"shift_mm": shift_mm, "direction": direction, "ruler": None, "level": level}
