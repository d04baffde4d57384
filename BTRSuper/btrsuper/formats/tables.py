"""Tables as people save them: CSV with any usual separator, or Excel, perhaps under a title."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.extras import require
from btrsuper.formats.text import read_text

IDS = ("case", "case_id", "id", "subject_id", "subject", "participant_id", "patient_id", "study_id", "patient")
MOST_TITLE_ROWS = 30
_EXCEL, _NOT_READ = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods", ".numbers")
TABLE_SUFFIXES = (".csv", ".tsv", *_EXCEL, *_NOT_READ)
_MISSING = re.compile(
    r"|-+|\u2013|\u2014|\.|\?|#?n/?a|n\.a\.|nan|null|unknown|missing|#(value!|div/0!|ref!)"
    r"|\[?not (assessed|available|reported|applicable)\]?",
    re.IGNORECASE,
)
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average|median):?|```", re.IGNORECASE)
_POINT = re.compile(r"[-+]?(([1-9]\d{0,2}([, ']\d{3})+|\d+)(\.\d*)?|\.\d+)(e[-+]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_SWAP_MARKS = str.maketrans(".,", ",.")

Rows = list[tuple[int, list[str]]]  # each with its number in the file


def column_key(name: str) -> str:
    """ "Survival (days)" and "SURVIVAL_DAYS" are one name."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


@dataclass(frozen=True)
class Sheet:
    """Every cell is text, so an id keeps its leading zeros. Columns are named by `column_key`."""

    path: Path
    columns: dict[str, list[str]]
    row_numbers: list[int]
    separator: str

    def find(self, names: Iterable[str]) -> str | None:
        """The first of these names that a column has."""
        return next((key for key in map(column_key, names) if key in self.columns), None)

    def rows(self) -> list[dict[str, str]]:
        return [dict(zip(self.columns, cells, strict=True)) for cells in zip(*self.columns.values(), strict=True)]

    def where(self, index: int) -> str:
        return f"{self.path}, row {self.row_numbers[index]}"

    def numbers(self, column: str) -> list[float | None]:
        """None where a value is missing. 1,234 is read as the other numbers show it must be, or refused."""
        cells, numbers = self.columns[column], list[float | None]()
        marks = _decimal_marks(cells) or self._marks
        for index, cell in enumerate(cells):
            readings = _readings(cell)
            if not readings and not is_missing(cell):
                raise InputError(f"{self.where(index)}: {column} is {cell!r}, not a number; correct or empty the cell.")
            values = {value for mark, value in readings.items() if mark in marks} or set(readings.values())
            if not marks and self.separator == "," and "," not in cell and values:
                values = {readings["."]}
            if len(values) > 1:
                raise InputError(
                    f"{self.where(index)}: {column} is {cell!r}, which could be {min(values):g} or {max(values):g}; "
                    "save the numbers with decimal points and no thousands separator."
                )
            numbers.append(values.pop() if values else None)
        return numbers

    @cached_property
    def _marks(self) -> set[str]:
        return _decimal_marks(cell for cells in self.columns.values() for cell in cells)


def read_sheet(path: Path, expected: Collection[str], option: str | None = None) -> Sheet:
    """The header is the first full row with one of the `expected` names, of which the first is the usual one."""
    expected_keys, excel = set(map(column_key, expected)), path.suffix.lower() in _EXCEL
    if path.suffix.lower() in _NOT_READ:
        raise InputError(f"{path} is in a format that is not read; save it as .xlsx or CSV.")
    if excel:
        separator, worksheets = ",", _worksheets(path)
        tables = {name: table for name, rows in worksheets.items() if (table := _from_header(rows, expected_keys))}
        if len(tables) > 1:
            raise InputError(f"{path} has {len(tables)} sheets with a table ({', '.join(tables)}); keep one.")
        rows = next(iter(tables.values()), [])
    else:
        text = read_text(path)
        headers = {mark: _from_header(_first_rows(text, mark), expected_keys) for mark in ",;\t|"}
        separator = max(headers, key=lambda mark: _width(headers[mark][0][1]) if headers[mark] else 0)
        rows = _from_header(_all_rows(path, text, separator), expected_keys)
    if not rows:
        remedy = f"name the right one with {option}" if option else "add one"
        raise InputError(f"{path} has no column `{next(iter(expected))}`; {remedy}.")
    return _sheet(path, rows, separator)


def _sheet(path: Path, rows: Rows, separator: str) -> Sheet:
    header = rows[0][1]
    names, body = list(map(column_key, header)), [(number, row) for number, row in rows[1:] if row != header]
    while body and _FOOTER.fullmatch(body[-1][1][0]):
        body.pop()
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}; rename or remove one.")
    if not body:
        raise InputError(f"{path} has a header and no rows; give a table with one row for each case.")
    for number, row in body:
        if any(row[len(names) :]):
            raise InputError(
                f"{path}, row {number}: there are more cells than columns; quote those with {separator!r}."
            )
    columns = {name: [row[at] if at < len(row) else "" for _, row in body] for at, name in enumerate(names) if name}
    return Sheet(path, columns, [number for number, _ in body], separator)


def _from_header(rows: Rows, expected: set[str]) -> Rows:
    """A title can hold an expected name too, but it is narrower than the table."""
    rows = [(number, row) for number, row in rows if any(row)]
    named = [at for at, (_, row) in enumerate(rows[:MOST_TITLE_ROWS]) if expected.intersection(map(column_key, row))]
    return rows[max(named, key=lambda at: _width(rows[at][1])) :] if named else []


def _width(row: list[str]) -> int:
    return sum(map(bool, row))


def _first_rows(text: str, separator: str) -> Rows:
    with suppress(csv.Error):
        rows = islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 2 * MOST_TITLE_ROWS)
        return [(0, list(map(_plain, row))) for row in rows]
    return []


def _all_rows(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [(reader.line_num, list(map(_plain, row))) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: this is not valid CSV ({error}); export it again.") from error


def _worksheets(path: Path) -> dict[str, Rows]:
    require("survival", "openpyxl")
    from openpyxl import load_workbook

    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    try:
        with warnings.catch_warnings(action="ignore"), closing(load_workbook(path, data_only=True)) as book:
            return {
                sheet.title: [(number, list(map(_shown, row))) for number, row in enumerate(sheet.iter_rows(), 1)]
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except Exception as error:  # openpyxl has no one error for a damaged file
        raise InputError(f"{path} is damaged, encrypted or not a workbook; save it again as .xlsx or CSV.") from error


def _shown(cell: Any) -> str:
    """Excel keeps an id that it shows as 007 as the number 7 with the format 000."""
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool):
        if re.fullmatch("00+", cell.number_format) and cell.value == int(cell.value):
            return str(int(cell.value)).zfill(len(cell.number_format))
        # A fourth decimal keeps 1.234 from passing for a thousand.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{cell.value:.15g}")
    return "" if cell.value is None else _plain(str(cell.value))


def _plain(cell: str) -> str:
    """Without padding, or what keeps a spreadsheet from running a formula or dropping zeros."""
    return re.sub(r"""^'(?=[-=+@]|0\d+$)|^="(.*)"$""", r"\1", cell.strip().strip("\ufeff\u200b"))


def _readings(cell: str) -> dict[str, float]:
    """The cell's value with each decimal mark that it can have."""
    text = re.sub(r"\s", " ", cell).replace("\u2212", "-").replace("\u2019", "'")
    forms = {".": text, ",": text.translate(_SWAP_MARKS)}
    return {mark: float(re.sub("[, ']", "", form)) for mark, form in forms.items() if _POINT.fullmatch(form)}


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those of the numbers that can be read in only one way."""
    return {mark for readings in map(_readings, cells) if len(readings) == 1 for mark in readings}
