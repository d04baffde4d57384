"""A reader's corrections to a Result. They are always applied to the automatic result, so each can be undone."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from btrsuper.errors import InputError
from btrsuper.imaging.volume import transform
from btrsuper.schema.result import LEAST_SHIFT_MM, Midline, Result, Ventricles, direction_of
from btrsuper.schema.terms import Direction, Horn, Location, Side, Status
from btrsuper.schema.vasari import BOTH_SIDES, FEATURES, NO, NONE, NOT_APPLICABLE, YES

LONGEST_SHIFT_MM, LONGEST_DIAMETER_MM = 50, 300
EFFACEABLE = (*(f"{side} {horn}" for side in (Side.LEFT, Side.RIGHT) for horn in Horn), "fourth ventricle")
_SHIFT_KEYS = {"shift_mm", "direction"}
_EDITED = {"status": Status.EDITED, "reason": None}


def override(result: Result, changes: Mapping[str, Any]) -> Result:
    """The result with these changes on top of the earlier ones. A value of None restores the automatic value.

    Keys are F1 to F30; `shift_mm`, `direction` or `ruler` (two world points) for the midline; and `asymmetric`,
    `enlarged` or `effaced` for the ventricles.
    """
    automatic = result.automatic or result
    changes = {key.upper() if key.upper() in FEATURES else key.lower(): value for key, value in changes.items()}
    replaced = _SHIFT_KEYS if "ruler" in changes else {"ruler"} if changes.keys() & _SHIFT_KEYS else set()
    merged = {key: value for key, value in result.overrides.items() if key not in replaced} | changes
    checked = {key: _checked(key, value) for key, value in merged.items()}
    overrides = {key: value for key, value in checked.items() if value is not None}
    if not overrides:
        return automatic

    if unenhanced := next((key for key in ("F4", "F5") if overrides.get(key) == NONE), None):
        for key in ("F4", "F5", "F11", "F12"):
            if overrides.get(key, NONE) not in (NONE, NOT_APPLICABLE):
                raise InputError(
                    f"{key} {overrides[key]!r} contradicts {unenhanced} {NONE!r}; change or undo one of them."
                )

    vasari, lesions = dict(automatic.vasari), list(automatic.lesions or [])
    for key in overrides.keys() & FEATURES.keys():
        if not lesions and not FEATURES[key].left_to_reader:
            raise InputError(f"{key} describes a lesion and none was segmented; correct the segmentation first.")
        vasari[key] = vasari[key].model_copy(update={"value": overrides[key], **_EDITED})
    if "F1" in overrides:
        lesions[0] = lesions[0].model_copy(update={"location": Location(overrides["F1"]), "status": Status.EDITED})
    if "F2" in overrides:
        unsided = Side.MIDLINE if lesions[0].side is Side.MIDLINE else Side.BILATERAL
        side = unsided if overrides["F2"] == BOTH_SIDES else Side(overrides["F2"])
        lesions[0] = lesions[0].model_copy(update={"side": side, "status": Status.EDITED})
    edits = {"midline": _midline(automatic, overrides), "ventricles": _ventricles(automatic.ventricles, overrides)}
    return automatic.model_copy(
        update={
            "vasari": vasari,
            "lesions": lesions or automatic.lesions,
            "overrides": overrides,
            "automatic": automatic,
            **edits,
        }
    )


def _checked(key: str, value: Any) -> Any:
    """The value as it is stored, whether it came typed or as text."""
    known = (*FEATURES, *sorted(_SHIFT_KEYS), "ruler", "asymmetric", "enlarged", "effaced")
    if key not in known:
        raise InputError(f"{key!r} cannot be overridden; use F1 to F30, {', '.join(known[len(FEATURES) :])}.")
    if value is None:
        return None
    if key == "ruler":
        try:
            return np.asarray_chkfinite(value, float).reshape(2, 3).tolist()
        except (ValueError, TypeError) as error:
            raise InputError("The ruler must be two points of three world coordinates each.") from error
    if key == "direction":
        return _term(key, value, [direction.value for direction in Direction])
    if key == "effaced":
        return _terms(key, value, (NONE, *EFFACEABLE))
    if key in ("asymmetric", "enlarged"):
        return _term(key, value, (NO, YES))
    if key == "shift_mm" or not FEATURES[key].categories:
        return _length(key, value, LONGEST_SHIFT_MM if key == "shift_mm" else LONGEST_DIAMETER_MM)
    return (_terms if FEATURES[key].several else _term)(key, value, FEATURES[key].categories)


def _term(key: str, value: Any, terms: Iterable[str]) -> str:
    term = (YES if value else NO) if isinstance(value, bool) else " ".join(str(value).lower().split())
    if term not in terms:
        raise InputError(f"{value!r} is not a value of {key}; choose from {', '.join(terms)}.")
    return term


def _terms(key: str, value: Any, terms: tuple[str, ...]) -> list[str]:
    parts = value if isinstance(value, list | tuple | set) else str(value).replace(";", ",").split(",")
    chosen = {_term(key, part, terms) for part in parts}
    if NONE in chosen and len(chosen) > 1:
        raise InputError(f"{key} cannot be {NONE} and something else; choose one or the other.")
    return [term for term in terms if term in chosen] or [NONE]


def _length(key: str, value: Any, longest_mm: float) -> float:
    try:
        length_mm = float(str(value).removesuffix("mm"))
    except ValueError:
        length_mm = math.nan
    if not 0 <= length_mm <= longest_mm:
        raise InputError(f"{value!r} is not a value of {key}; give millimetres from 0 to {longest_mm}, such as 6.5.")
    return round(length_mm, 1)


def _midline(automatic: Result, overrides: Mapping[str, Any]) -> Midline:
    midline = automatic.midline
    if "ruler" in overrides:
        if automatic.registration.status is Status.NOT_ASSESSED:
            raise InputError(
                "A ruler has no midline to start from, as registration failed; set shift_mm and direction."
            )
        to_head = np.linalg.inv(automatic.registration.head_to_world)
        ideal_x = transform(to_head, midline.ruler[0])[0] if midline.ruler else 0.0
        # Whichever end was drawn first, the one nearer the ideal midline is the start.
        ruler = sorted(overrides["ruler"], key=lambda end: abs(transform(to_head, end)[0] - ideal_x))
        start, end = transform(to_head, ruler)
        shift_mm = _length("shift_mm", np.linalg.norm((end - start)[:2]), LONGEST_SHIFT_MM)
        edit = {"shift_mm": shift_mm, "direction": direction_of(math.copysign(shift_mm, end[0] - start[0]))}
        edit |= {"ruler": ruler, "level": None}
    elif overrides.keys() & _SHIFT_KEYS:
        shift_mm = overrides.get("shift_mm", midline.shift_mm)
        direction = overrides.get("direction", midline.direction)
        if shift_mm is not None and shift_mm < LEAST_SHIFT_MM and "shift_mm" in overrides:
            direction = Direction.NONE
        if shift_mm is None or direction is None or (direction == Direction.NONE) != (shift_mm < LEAST_SHIFT_MM):
            raise InputError(
                "A shift of 1 mm or more has a direction, and a smaller one none; set shift_mm and direction."
            )
        edit = {"shift_mm": shift_mm, "direction": direction, "ruler": None}
    else:
        return midline
    return Midline.model_validate(midline.model_dump() | edit | _EDITED)


def _ventricles(ventricles: Ventricles, overrides: Mapping[str, Any]) -> Ventricles:
    edit: dict[str, Any] = {key: overrides[key] == YES for key in ("asymmetric", "enlarged") if key in overrides}
    if effaced := overrides.get("effaced"):
        horns = [
            horn.model_copy(update={"effaced": f"{horn.side} {horn.horn}" in effaced}) for horn in ventricles.horns
        ]
        edit |= {"horns": horns, "fourth_effaced": EFFACEABLE[-1] in effaced}
    if edit and ventricles.status is Status.NOT_ASSESSED:
        raise InputError(f"The ventricles were not assessed ({ventricles.reason}); describe them in the text instead.")
    return ventricles.model_copy(update=edit | _EDITED) if edit else ventricles
