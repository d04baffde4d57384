"""Features joined to follow-up: which patients are analysed, and how many were left out and why."""

import re
from collections import Counter
from dataclasses import dataclass

from btrsuper.errors import InputError
from btrsuper.formats.tables import IDS, Sheet, column_key, is_missing

TIMES = (
    *(f"{stem}_{unit}" for stem in ("survival", "os", "overall_survival", "time") for unit in ("days", "months")),
    *("survival_years", "survival_time", "overall_survival", "os_time", "time", "duration", "follow_up_days"),
)
EVENTS = ("survival_status", "os_status", "vital_status", "event", "status", "os_event", "death", "dead", "deceased")
_DIED = ("1", "true", "yes", "y", "dead", "died", "death", "deceased", "1:deceased")
_CENSORED = ("0", "false", "no", "n", "alive", "living", "censored", "0:living", "lost to follow-up")


@dataclass(frozen=True)
class Patients:
    """`rows` has, for each table, the index of each analysed patient's row in it."""

    sheets: list[Sheet]
    rows: list[list[int]]
    time_column: str
    event_column: str
    id_columns: list[str]
    times: list[float]
    events: list[bool]
    left_out: dict[str, int]


def join(
    sheets: list[Sheet], id_column: str | None, time: str | None, event: str | None, event_value: str | None
) -> Patients:
    """The last table holds the follow-up. A table of features may come before it."""
    clinical = sheets[-1]
    time_column, event_column = _column(clinical, time, TIMES, "--time"), _column(clinical, event, EVENTS, "--event")
    if time_column == event_column:
        raise InputError(f"{clinical.path}: {time_column} is given as both time and event; name two columns.")
    times, events = clinical.numbers(time_column), _events(clinical, event_column, event_value)
    if (at := next((at for at, value in enumerate(times) if value is not None and value < 0), None)) is not None:
        raise InputError(f"{clinical.where(at)}: {time_column} is negative; correct it, or empty the cell.")
    if id_column and not any(sheet.find([id_column]) for sheet in sheets):
        raise InputError(f"{clinical.path} has no column {id_column}; correct --id.")
    id_columns = [sheet.find([id_column or "", *IDS]) for sheet in sheets]
    pairs, left_out = _matches(sheets, id_columns)

    no_status = sum(events[pair[-1]] is None for pair in pairs)
    kept = [pair for pair in pairs if events[pair[-1]] is not None and times[pair[-1]] is not None]
    left_out |= {"no event status": no_status, "no survival time": len(pairs) - no_status - len(kept)}
    if not any(events[pair[-1]] for pair in kept):
        raise InputError(f"{clinical.path}: no patient with features has both a time and an event; check --event.")
    return Patients(
        sheets,
        [list(rows) for rows in zip(*kept, strict=True)],
        time_column,
        event_column,
        [name for name in id_columns if name],
        [times[pair[-1]] or 0.0 for pair in kept],
        [bool(events[pair[-1]]) for pair in kept],
        {reason: count for reason, count in left_out.items() if count},
    )


def _column(sheet: Sheet, given: str | None, usual: tuple[str, ...], option: str) -> str:
    found = [name for name in ([column_key(given)] if given else usual) if name in sheet.columns]
    if len(found) > 1:
        raise InputError(f"{sheet.path} has both {found[0]} and {found[1]}; choose one with {option}.")
    if not found:
        raise InputError(f"{sheet.path} has no column {given or usual[0]}; name the right one with {option}.")
    return found[0]


def _events(sheet: Sheet, column: str, event_value: str | None) -> list[bool | None]:
    """Codes that mean different things in different hands, such as 1 and 2, must be explained."""

    def code(cell: str) -> str:
        return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)

    codes = [None if is_missing(cell) else code(cell.casefold()) for cell in sheet.columns[column]]
    present = sorted(set(filter(None, codes)))
    if event_value is None:
        if unknown := [name for name in present if name not in (*_DIED, *_CENSORED)]:
            raise InputError(
                f"{sheet.where(codes.index(unknown[0]))}: {column} is {unknown[0]!r}; use 1 for an event and 0 for "
                "none, or say which value is the event with --event-value."
            )
        return [None if name is None else name in _DIED for name in codes]
    if (died := code(event_value.strip().casefold())) not in present or len(present) > 2:
        raise InputError(
            f"{sheet.path}: {column} holds {', '.join(present[:6])}; leave it with {event_value!r} and one other value."
        )
    return [None if name is None else name == died for name in codes]


def _matches(sheets: list[Sheet], columns: list[str | None]) -> tuple[list[tuple[int, ...]], dict[str, int]]:
    """Each patient's row in each table."""
    if len(sheets) > 1 and None in columns:
        raise InputError(f"{sheets[columns.index(None)].path} has no column `case` or `id`; name its ids with --id.")
    if not columns[0]:
        return [(at,) for at in range(len(sheets[0].row_numbers))], {}
    ids = [[cell.casefold() for cell in sheet.columns[name or ""]] for sheet, name in zip(sheets, columns, strict=True)]
    for sheet, cells in zip(sheets, ids, strict=True):
        if twice := next((cell for cell, count in Counter(cells).items() if cell and count > 1), None):
            second = cells.index(twice, cells.index(twice) + 1)
            raise InputError(f"{sheet.where(second)}: the id {twice!r} comes twice; keep one row for each patient.")
    if len(sheets) == 1:
        return [(at,) for at in range(len(ids[0]))], {}
    # A spreadsheet turns 007 into 7. They are one id unless a table has both.
    bare = [[cell.lstrip("0") or "0" if cell.isdecimal() else cell for cell in cells] for cells in ids]
    if all(len(set(short)) == len(set(full)) for short, full in zip(bare, ids, strict=True)):
        ids = bare
    followed = {cell: at for at, cell in enumerate(ids[1]) if cell}
    pairs: list[tuple[int, ...]] = [(at, followed[cell]) for at, cell in enumerate(ids[0]) if cell in followed]
    if not pairs:
        raise InputError(
            f"{sheets[0].path} and {sheets[1].path} share no id (they begin with {ids[0][0]!r} and {ids[1][0]!r}); "
            "use the same ids in both, or name the column with --id."
        )
    return pairs, {"no clinical row": len(ids[0]) - len(pairs), "no features": len(ids[1]) - len(pairs)}
