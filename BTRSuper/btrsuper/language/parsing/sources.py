"""Reports and cues on disk: JSON, tables, text files and RadGenome's folders."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.formats.tables import MOST_TITLE_ROWS, TABLE_SUFFIXES, column_key, read_sheet
from btrsuper.formats.text import JSON_LINES, read_json, read_text
from btrsuper.language.parsing.cues import GLOBAL, SECTIONS, Cues
from btrsuper.language.parsing.rules import parse_report
from btrsuper.language.parsing.statements import LONGEST_REPORT
from btrsuper.schema.migrations import Step, migrated

Report = str | dict[str, str]
Layout = dict[str, Report] | list[dict[str, Any]]

CUE_MIGRATIONS: tuple[Step, ...] = ()
IMPRESSION = "impression"
_RADGENOME = ("global_finding.json", "modal_wise_finding.json")
_IDS = ("id", "case", "case_id", "study", "study_id", "subject", "subject_id", "accession")
_SECTION_NAMES = (
    dict.fromkeys(("report", "text", "findings", "finding", "report_text", "global_finding"), GLOBAL)
    | {name: name for name in SECTIONS}
    | {"t1n": "t1", "t1w": "t1", "t1ce": "t1c", "t1gd": "t1c", "t2w": "t2", "t2f": "flair"}
    | dict.fromkeys((IMPRESSION, "impressions", "conclusion", "conclusions"), IMPRESSION)
)
_PER_SEQUENCE = re.compile(r"(.+)[-_](t1n|t1c|t2w|t2f)", re.IGNORECASE)  # BraTS's suffixes, which RadGenome keeps


class _Entry(NamedTuple):
    file: Path
    case: str
    section: str
    text: object


def read_reports(path: Path) -> dict[str, Report]:
    """Each case's report: its text, or its sections where it has findings for single sequences."""
    cases: dict[str, dict[str, str]] = {}
    for file, case, section, text in _entries(Path(path)):
        if not isinstance(text, str):
            raise InputError(f"{file}: the report of {case!r} is not text; give {{id: text}}.")
        if not case:
            raise InputError(f"{file} has a report with no id; give each one an id.")
        if section in cases.setdefault(case, {}):
            raise InputError(f"{file} has a second report for {case!r}; give each case one.")
        cases[case][section] = text
    if not cases:
        raise InputError(f"{path} holds no reports; give a JSON or CSV file, or a folder of .txt files.")
    for case, sections in cases.items():
        _append_impression(sections)
        if any(len(text) > LONGEST_REPORT for text in sections.values()):
            raise InputError(f"{path}: the report of {case!r} has over {LONGEST_REPORT:,} characters; shorten it.")
    return {case: sections[GLOBAL] if sections.keys() == {GLOBAL} else sections for case, sections in cases.items()}


def read_cues(path: Path) -> dict[str, Cues]:
    """The cues in a CUES.json, or those that the rules find in any file or folder of reports."""
    path = Path(path)
    if not holds_cues(path):
        return {case: parse_report(report) for case, report in read_reports(path).items()}
    cues = {}
    for case, fields in read_json(path).items():
        try:
            # Cues that were written by hand need not state their format.
            cues[case] = Cues.model_validate(migrated({"format": 1} | fields, CUE_MIGRATIONS, path))
        except InputError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else "entry"
            raise InputError(f"{path}: {case!r} has an invalid {field}; run `btrsuper parse-reports` again.") from error
    return cues


def holds_cues(path: Path) -> bool:
    content = read_json(path) if path.suffix.lower() == ".json" and path.is_file() else None
    first = next(iter(content.values()), None) if isinstance(content, dict) else None
    return isinstance(first, dict) and bool(first.keys() & Cues.model_fields.keys())


def write_cues(cues: Mapping[str, Cues], path: Path) -> None:
    lines = ",\n".join(f" {json.dumps(case)}: {found.model_dump_json()}" for case, found in cues.items())
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def _entries(path: Path) -> Iterator[_Entry]:
    if path.is_dir():
        yield from _folder(path)
    elif path.suffix.lower() in (".json", *JSON_LINES):
        yield from _json(path)
    elif path.suffix.lower() in TABLE_SUFFIXES or _is_table(text := read_text(path)):
        yield from _records(path, read_sheet(path, _IDS).rows())
    else:
        yield _Entry(path, *_case_and_section(path.stem), text)


def _folder(path: Path) -> Iterator[_Entry]:
    radgenome = [file for name in _RADGENOME for file in sorted([*path.glob(name), *path.glob(f"*/{name}")])]
    for file in radgenome or sorted(path.iterdir()):
        if radgenome or (file.suffix.lower() == ".txt" and not file.name.startswith(".")):
            yield from _entries(file)
        elif found := [file / name for name in ("report.txt", "findings.txt") if (file / name).is_file()]:
            yield _Entry(found[0], file.name, GLOBAL, read_text(found[0]))


def _is_table(text: str) -> bool:
    """Excel saves "Unicode Text" and "Text (Tab delimited)" as .txt."""
    headers = (set(map(column_key, line.split("\t"))) for line in text.split("\n")[:MOST_TITLE_ROWS] if ":" not in line)
    return any(names.intersection(_IDS) and names.intersection(_SECTION_NAMES) for names in headers)


@cache
def _layouts() -> TypeAdapter[Layout]:
    return TypeAdapter(Layout)


def _json(path: Path) -> Iterator[_Entry]:
    try:
        content = _layouts().validate_python(read_json(path), strict=True)
    except ValidationError as error:
        places = [fault["loc"][1] for fault in error.errors() if len(fault["loc"]) > 1]
        what = f"the report of {places[0]!r}" if places else "its content"
        raise InputError(f"{path}: {what} is not text; give {{id: text}}, or a list of records.") from error
    if isinstance(content, list):
        yield from _records(path, content)
        return
    for key, report in content.items():
        if isinstance(report, str):
            yield _Entry(path, *_case_and_section(key.strip()), report)
            continue
        for name, text in report.items():
            if column_key(name) not in _SECTION_NAMES:
                raise InputError(f"{path}: {key!r} has a section {name!r}; use {', '.join(SECTIONS)}.")
            yield _Entry(path, key.strip(), _SECTION_NAMES[column_key(name)], text)


def _case_and_section(key: str) -> tuple[str, str]:
    match = _PER_SEQUENCE.fullmatch(key)
    return (match[1], _SECTION_NAMES[match[2].lower()]) if match else (key, GLOBAL)


def _records(path: Path, records: Iterable[Mapping[str, Any]]) -> Iterator[_Entry]:
    for record in records:
        fields = {column_key(name): value for name, value in record.items()}
        case = next((fields[name] for name in _IDS if name in fields), None)
        texts = {name: text for name, text in fields.items() if name in _SECTION_NAMES}
        if case is None or not texts:
            raise InputError(f"{path} lacks an id or a report column; name them `id` and `report`.")
        for name, text in ({name: text for name, text in texts.items() if text} or {GLOBAL: ""}).items():
            yield _Entry(path, str(case).strip(), _SECTION_NAMES[name], text)


def _append_impression(sections: dict[str, str]) -> None:
    """It ends the global section, under a heading as in a dictated report, unless it is there already."""
    if (impression := sections.pop(IMPRESSION, None)) is None:
        return
    findings = sections.setdefault(GLOBAL, "")
    if impression not in findings:
        sections[GLOBAL] = f"{findings}\n\nImpression: {impression}" if findings else impression
