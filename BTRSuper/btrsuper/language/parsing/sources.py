"""Reports and cues on disk: JSON, CSV, text files and RadGenome's folders."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.language.parsing.cues import FORMAT, GLOBAL, SECTIONS, Cues
from btrsuper.language.parsing.rules import parse_report
from btrsuper.language.parsing.statements import LONGEST_REPORT

LARGEST_FILE_BYTES = 200_000_000
Report = str | dict[str, str]

_RADGENOME = ("global_finding.json", "modal_wise_finding.json")
_IDS = ("id", "case", "case_id", "study", "study_id", "subject", "subject_id", "accession")
_SECTION_NAMES = (
    {name: name for name in SECTIONS}
    | dict.fromkeys(("report", "text", "findings", "finding", "report_text", "global_finding"), GLOBAL)
    | {"t1n": "t1", "t1w": "t1", "t1ce": "t1c", "t1gd": "t1c", "t2w": "t2", "t2f": "flair"}
)
_PER_SEQUENCE = re.compile(r"(.+)[-_](t1n|t1c|t2w|t2f)", re.IGNORECASE)  # BraTS's suffixes, which RadGenome keeps


def read_text(path: Path) -> str:
    """A text file as editors save it: UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_FILE_BYTES // 10**6} MB; split it.")
    content = path.read_bytes()
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    if "\0" in text or text.startswith(("%PDF", "{\\rtf", "PK\x03\x04")):
        raise InputError(f"{path} is not plain text; save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_reports(path: Path) -> dict[str, Report]:
    """Each case's report: its text, or its sections where it has findings for single sequences."""
    cases: dict[str, dict[str, str]] = {}
    for file, case, section, text in _entries(Path(path)):
        if not isinstance(text, str):
            raise InputError(f"{file}: the report of {case!r} is not text; give {{id: text}}.")
        if len(text) > LONGEST_REPORT:
            raise InputError(f"{file}: the report of {case!r} has over {LONGEST_REPORT:,} characters; shorten it.")
        if not case:
            raise InputError(f"{file} has a report with no id; give each one an id.")
        if section in cases.setdefault(case, {}):
            raise InputError(f"{file} has a second report for {case!r}; give each case one.")
        cases[case][section] = text
    if not cases:
        raise InputError(f"{path} holds no reports; give a JSON or CSV file, or a folder of .txt files.")
    return {case: sections[GLOBAL] if sections.keys() == {GLOBAL} else sections for case, sections in cases.items()}


def read_cues(path: Path) -> dict[str, Cues]:
    """The cues in a CUES.json, or those that the rules find in any file or folder of reports."""
    path = Path(path)
    if not holds_cues(path):
        return {case: parse_report(report) for case, report in read_reports(path).items()}
    cues = {}
    for case, fields in _json(path).items():
        if isinstance(fields, dict) and isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer BTRSuper; upgrade to open it.")
        try:
            cues[case] = Cues.model_validate(fields)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) or "entry"
            raise InputError(f"{path}: {case!r} has an invalid {field}; run `btrsuper parse-reports` again.") from error
    return cues


def holds_cues(path: Path) -> bool:
    content = _json(path) if path.suffix.lower() == ".json" and path.is_file() else None
    first = next(iter(content.values()), None) if isinstance(content, dict) else None
    return isinstance(first, dict) and bool(first.keys() & Cues.model_fields.keys())


def write_cues(cues: Mapping[str, Cues], path: Path) -> None:
    lines = ",\n".join(f" {json.dumps(case)}: {found.model_dump_json()}" for case, found in cues.items())
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def _entries(path: Path) -> Iterator[tuple[Path, str, str, Any]]:
    if path.is_dir():
        radgenome = [file for name in _RADGENOME for file in sorted([*path.glob(name), *path.glob(f"*/{name}")])]
        for file in radgenome or sorted(path.iterdir()):
            if radgenome or (file.suffix.lower() == ".txt" and not file.name.startswith(".")):
                yield from _entries(file)
            elif found := [file / name for name in ("report.txt", "findings.txt") if (file / name).is_file()]:
                yield found[0], file.name, GLOBAL, read_text(found[0])
    elif path.suffix.lower() in (".csv", ".tsv"):
        yield from _records(path, _table(path))
    elif path.suffix.lower() != ".json":
        yield path, *_case_and_section(path.stem), read_text(path)
    elif isinstance(content := _json(path), list):
        yield from _records(path, content)
    elif isinstance(content, dict):
        for key, report in content.items():
            if isinstance(report, dict):
                if unknown := [name for name in report if name.lower() not in _SECTION_NAMES]:
                    raise InputError(f"{path}: {key!r} has a section {unknown[0]!r}; use {', '.join(SECTIONS)}.")
                yield from ((path, key, _SECTION_NAMES[name.lower()], text) for name, text in report.items())
            else:
                yield path, *_case_and_section(key), report


def _case_and_section(key: str) -> tuple[str, str]:
    match = _PER_SEQUENCE.fullmatch(key)
    return (match[1], _SECTION_NAMES[match[2].lower()]) if match else (key, GLOBAL)


def _records(path: Path, records: list[Any]) -> Iterator[tuple[Path, str, str, Any]]:
    for record in records:
        named = record.items() if isinstance(record, dict) else ()
        fields = {name.strip().lower().replace(" ", "_"): value for name, value in named}
        case = next((fields[name] for name in _IDS if name in fields), None)
        texts = {name: text for name, text in fields.items() if name in _SECTION_NAMES}
        if case is None or not texts:
            raise InputError(f"{path} lacks an id or a report column; name them `id` and `report`.")
        for name, text in ({name: text for name, text in texts.items() if text} or {GLOBAL: ""}).items():
            yield path, str(case).strip(), _SECTION_NAMES[name], text


def _table(path: Path) -> list[dict[str, str]]:
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter, strict=True) if any(row)]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV ({error}); export it again.") from error
    for number, row in enumerate(rows, 1):
        if any(row[len(rows[0]) :]):
            raise InputError(f"{path}: row {number} has more cells than the header; put each report in quotes.")
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def _json(path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path} has {key!r} twice; give each case one report.")
            found[key] = value
        return found

    try:
        return json.loads(read_text(path), object_pairs_hook=unique)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); repair it or export it again.") from error
