"""A cohort given as a table, with one row for each case."""

import re
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.tables import Sheet, is_missing, is_number, read_sheet
from btrsuper.research.cohort.cases import COHORT_FILES, Case
from btrsuper.research.cohort.metadata import ABOUT
from btrsuper.schema.terms import SCANS

_IDS = ("case", "case_id", "id", "subject_id", "subject", "participant_id")  # never the hospital's `patient_id`
_STUDY = ("study", "folder", "path", "study_folder", "directory")
_MASK = ("mask", "seg", "segmentation")
_OTHER_NAMES = {"t1": ("t1n", "t1w"), "t1c": ("t1ce", "t1gd"), "t2": ("t2w",), "flair": ("t2f", "t2_flair")}
_FOLDER_NAME = re.compile(r'(?!\.)[^\x00-\x1f<>:"/\\|?*]{1,120}(?<![. ])')


def cases_in(path: Path) -> list[Case]:
    """Relative paths start at the table's own folder."""
    scans = {scan: (name, *_OTHER_NAMES.get(name, ())) for name, scan in SCANS.items()}
    sheet = read_sheet(path, [*_STUDY, *(name for names in scans.values() for name in names)])
    cases: dict[str, Case] = {}

    def cell(names: tuple[str, ...], index: int) -> str:
        text = sheet.columns[column][index] if (column := sheet.find(names)) else ""
        return "" if is_missing(text) and text != "." else text

    def place(names: tuple[str, ...], index: int) -> Path | None:
        text = cell(names, index).replace("\\", "/")
        return path.absolute().parent / Path(text).expanduser() if text else None

    ages = _ages(sheet)
    for index in range(len(sheet.row_numbers)):
        study = place(_STUDY, index)
        name = cell(_IDS, index) if sheet.find(_IDS) else study.name if study else ""
        if not _FOLDER_NAME.fullmatch(name) or name.casefold() in map(str.casefold, COHORT_FILES):
            raise InputError(f"{sheet.where(index)}: {name!r} cannot name a folder; give each row an id in `case`.")
        if name.casefold() in cases:
            raise InputError(f"{sheet.where(index)}: {name} is listed twice; give each row its own id in `case`.")
        about: dict[str, str | float] = {key: text for key, names in ABOUT.items() if (text := cell(names, index))}
        if (age := ages.get(index)) is not None:
            about["age"] = age
        files = {scan: file for scan, names in scans.items() if (file := place(names, index))}
        cases[name.casefold()] = Case(name, study, files, place(_MASK, index), cell(("labels",), index) or None, about)
    return sorted(cases.values(), key=lambda case: case.name)


def _ages(sheet: Sheet) -> dict[int, float | None]:
    """An age that is no number is left for its own case to fail on."""
    column = sheet.find(ABOUT["age"])
    if column and all(is_number(cell) or is_missing(cell) for cell in sheet.columns[column]):
        return dict(enumerate(sheet.numbers(column)))
    return {}
