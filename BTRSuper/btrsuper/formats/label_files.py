"""The tables in which editors name a mask's labels: ITK-SNAP's, Slicer's and FreeSurfer's colour tables, and BIDS'."""

import re
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.sources import stem_of
from btrsuper.formats.tables import read_sheet
from btrsuper.formats.text import read_text

SUFFIXES = (".label", ".labels", ".txt", ".ctbl", ".tsv", ".csv")
LARGEST_BYTES = 10**6
_NUMBER_COLUMNS = {".tsv": "index", ".csv": "labelvalue"}  # in BIDS' tables, and in Slicer's
_ROWS = (
    r'(\d+)(?:\s+[\d.,]+){6}\s+"(.*)"',  # ITK-SNAP: colour, opacity, two visibilities and the name
    r"(\d+)\s+(\S+)(?:\s+\d+){4}",  # a colour table: the name and its colour
)


def label_names(path: Path) -> dict[int, str]:
    """Empty if the file is no such table."""
    if path.is_file() and path.stat().st_size > LARGEST_BYTES:
        return {}
    if path.suffix.lower() in _NUMBER_COLUMNS:
        return _sheet_names(path, _NUMBER_COLUMNS[path.suffix.lower()])
    lines = [line.strip() for line in read_text(path).split("\n")]
    lines = [line for line in lines if line and not line.startswith("#")]
    rows = [next(filter(None, (re.fullmatch(row, line) for row in _ROWS)), None) for line in lines]
    return {int(row[1]): row[2] for row in rows if row} if all(rows) else {}


def label_file_beside(mask: Path) -> Path | None:
    """One that is named as the mask is, or else the only one in its folder that is named for labels."""
    if not mask.parent.is_dir():
        return None
    tables = sorted(path for path in mask.parent.iterdir() if path.suffix.lower() in SUFFIXES and path.is_file())
    own = [path for path in tables if path.stem == stem_of(mask) and _is_table(path)]
    shared = [path for path in tables if re.search("label|dseg", path.name.lower()) and not path.name.startswith(".")]
    others = {stem_of(path) for path in mask.parent.iterdir() if path not in tables}
    found = own or [path for path in shared if path.stem not in others and _is_table(path)]
    if len(found) > 1:
        names = " and ".join(path.name for path in found[:2])
        raise InputError(f"{mask} has two label files beside it, {names}; give the right one with --labels.")
    return found[0] if found else None


def _sheet_names(path: Path, column: str) -> dict[int, str]:
    sheet = read_sheet(path, [column])
    if "name" not in sheet.columns:
        return {}
    pairs = zip(sheet.numbers(column), sheet.columns["name"], strict=True)
    return {int(number): name for number, name in pairs if number is not None}


def _is_table(path: Path) -> bool:
    try:
        return bool(label_names(path))
    except InputError:  # it is no text or has no such columns, so it is about something else
        return False
