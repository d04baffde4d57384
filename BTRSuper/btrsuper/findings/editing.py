"""A reader's corrections to a Result. They are always applied to the automatic result, so each can be undone."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from btrsuper.errors import InputError
from btrsuper.findings.doubting import as_reviewed, still_reviewed
from btrsuper.findings.edit_keys import EditKey
from btrsuper.findings.resolving import resolved
from btrsuper.findings.values import NO_OR_YES
from btrsuper.schema.result import Result
from btrsuper.schema.vasari import YES

REVIEWED = "reviewed"  # the one key that is no finding


def with_changes(result: Result, changes: Mapping[str, Any]) -> Result:
    """These changes on top of the earlier ones. A value of None restores the automatic value."""
    automatic, (changes, review) = _automatic(result), _apart_from_review(changes)
    for value in review.values():
        automatic = as_reviewed(automatic, value is not None and NO_OR_YES.parse(REVIEWED, value) == YES)
    edits, set_aside = _parsed(result.overrides), _parsed(result.set_aside)
    parsed = _parsed(changes)
    for key in parsed:
        edits = {other: value for other, value in edits.items() if not key.displaces(other)}
    for given, value in parsed.items():
        key = given.plainest(automatic)
        was_set_aside = set_aside.pop(given, None) is not None
        if value is not None:
            edits[key] = key.checked(value)
        elif key in edits:
            del edits[key]
        elif twins := [other for other in edits if key.is_twin_of(other, automatic)]:
            del edits[twins[0]]
        elif key.lesion is not None and not was_set_aside:
            automatic.lesion(key.lesion)  # which refuses an id that no lesion has
    return _beside(resolved(automatic, edits), result, set_aside)


def with_edits_of(earlier: Result, measured: Result) -> Result:
    """A new measurement, whose lesions have the earlier ones' ids, with the earlier result's edits.

    Each stays with its lesion. One that no longer applies is set aside, and is tried again the next time.
    """
    edits = _parsed(earlier.overrides)
    same_lesions = [lesion.id for lesion in earlier.lesions or []] == [lesion.id for lesion in measured.lesions or []]
    if not same_lesions:
        edits = _parsed(for_same_lesions(earlier.overrides, earlier))
    waiting = {key: value for key, value in _parsed(earlier.set_aside).items() if key not in edits}
    result, set_aside = _as_far_as_they_apply(still_reviewed(earlier, measured), edits, waiting)
    return _beside(result, measured.model_copy(update={"wording": earlier.wording}), set_aside)


def for_same_lesions(changes: Mapping[str, Any], seen: Result) -> dict[str, Any]:
    """Changes that a reader gave for the result `seen`, with keys that still mean those lesions in any other order."""
    changes, named = _apart_from_review(changes)
    for key, value in sorted(_parsed(changes).items(), key=lambda change: change[0].lesion is not None):
        ids = key.lesions(None if value is None else key.checked(value), seen)
        named |= {str(EditKey(key.name, id)): value for id in ids} or {str(key): value}
    return named


def resolved_again(result: Result) -> Result:
    again, set_aside = _as_far_as_they_apply(_automatic(result), _parsed(result.overrides))
    return _beside(again, result, _parsed(result.set_aside) | set_aside)


def _as_far_as_they_apply(automatic: Result, *rounds: dict[EditKey, Any]) -> tuple[Result, dict[EditKey, Any]]:
    """The result with as many of the edits as can be resolved, and the rest. An earlier round comes first."""
    result, applied, rest = automatic, dict[EditKey, Any](), dict[EditKey, Any]()
    for edits in rounds:
        rest |= edits
        for group in _groups(edits):
            plain = {key.plainest(automatic): rest[key] for key in group if key in rest}
            if not plain or any(key == other or key.displaces(other) for key in plain for other in applied):
                continue
            with suppress(InputError):
                result, applied = resolved(automatic, applied | plain), applied | plain
                rest = {key: value for key, value in rest.items() if key not in group}
    return result, rest


def _groups(edits: Mapping[EditKey, Any]) -> list[list[EditKey]]:
    """All together; then those that may need each other, as a shift needs its direction; then one by one."""
    related: dict[object, list[EditKey]] = {}
    for key in edits:
        related.setdefault((key.lesion, key.finding.settle or key.name), []).append(key)
    return [list(edits), *related.values(), *([key] for key in edits)]


def _automatic(result: Result) -> Result:
    return (result.automatic or result).model_copy(update={"wording": None, "set_aside": {}})


def _apart_from_review(changes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    review = {key: value for key, value in changes.items() if str(key).strip().lower() == REVIEWED}
    return {key: value for key, value in changes.items() if key not in review}, review


def _parsed(edits: Mapping[str, Any]) -> dict[EditKey, Any]:
    return {EditKey.parse(key): value for key, value in edits.items()}


def _beside(edited: Result, result: Result, set_aside: Mapping[EditKey, Any]) -> Result:
    """With what `result` has beside its values."""
    update = {"wording": result.wording, "set_aside": {str(key): value for key, value in set_aside.items()}}
    return edited.model_copy(update=update).from_origin(result.origin)
