"""Each system's drafts, found under the cohort's names for its cases."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from btrsuper.errors import InputError
from btrsuper.formats.tables import is_missing, read_sheet
from btrsuper.formats.text import read_json
from btrsuper.research.scores import read_texts

CASE_COLUMN = "case"


@dataclass(frozen=True)
class System:
    name: str
    source: Path
    drafts: Mapping[str, str]

    def draft_of(self, case: str, alias: str | None) -> str:
        """Empty if there is none."""
        found = {self.drafts[name] for name in (case, alias) if name and name in self.drafts}
        if len(found) > 1:
            raise InputError(f"{self.source} has drafts for both {case} and its other id, {alias}; keep one.")
        return found.pop() if found else ""


def read_systems(sources: Iterable[str | Path]) -> list[System]:
    """Each source is PATH or NAME=PATH: any reports that `score` reads, or a JSON of {id: {system: text}}."""
    systems = []
    for source in map(str, sources):
        name, _, where = ("", "", source) if Path(source).exists() or "=" not in source else source.partition("=")
        path = Path(where).expanduser()
        try:
            systems.append(System(name or Path(os.path.realpath(path)).stem, path, read_texts(path)))
        except InputError:
            if not (several := _by_system(path)):
                raise
            systems += [System(f"{name} {inner}".strip(), path, drafts) for inner, drafts in several.items()]
    return systems


def read_aliases(path: Path, column: str) -> dict[str, str]:
    """The id in `column` of a table, for each name in its `case` column that has one."""
    sheet = read_sheet(path, [CASE_COLUMN])
    if not (key := sheet.find([column])):
        raise InputError(f"{path} lacks a column `{column}`; name the right one with --id-column.")
    rows = zip(sheet.columns[CASE_COLUMN], sheet.columns[key], strict=True)
    pairs = {(case, alias) for case, alias in rows if not is_missing(alias)}
    aliases = dict(pairs)
    if len(set(aliases.values())) < len(pairs):
        raise InputError(f"{path} gives a case two ids, or two cases one id, in `{column}`; pair them one to one.")
    return aliases


def _by_system(path: Path) -> dict[str, dict[str, str]]:
    """Empty unless the file is of the form {id: {system: text}}."""
    try:
        cases = TypeAdapter(dict[str, dict[str, str]]).validate_python(read_json(path))
    except (InputError, ValidationError):
        return {}
    systems: dict[str, dict[str, str]] = {}
    for case, drafts in cases.items():
        for system, text in drafts.items():
            systems.setdefault(system, {})[case] = text.strip()
    return systems
