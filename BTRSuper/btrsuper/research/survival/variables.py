"""Which columns are tested, and each one's values as numbers or as groups."""

import re
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from unicodedata import normalize

import pandas as pd

from btrsuper.errors import InputError
from btrsuper.formats.tables import IDS, column_key, is_missing, is_number
from btrsuper.research.cohort.features import BOOKKEEPING
from btrsuper.research.survival.patients import EVENTS, TIMES, Patients
from btrsuper.schema.vasari import NOT_APPLICABLE

LEAST_GROUP = 5  # patients; smaller groups are pooled, which also keeps a column of names off the page
POOLED = "other (pooled)"
# A cohort's table has these again as numbers.
_COMPOSITE = {"lesion_sizes_cm": "lesion_ap_mm", "max_shift": "max_shift_mm"}
# In VASARI's columns "n/a" is an answer, such as for the margin of a tumour that does not enhance.
_VASARI = re.compile(r"^(vasari|f\d\d?)(_|$)|crosses_midline|enhancing_margin")


def select(patients: Patients, patterns: Iterable[str], option: str) -> list[str]:
    """Names in either table, in which * stands for anything."""
    outcome = (patients.time_column, patients.event_column, *patients.id_columns)
    columns = [name for sheet in patients.sheets for name in sheet.columns if name not in outcome]
    chosen = []
    for pattern in patterns:
        key = "*".join(map(column_key, pattern.split("*")))
        if not (found := [name for name in columns if fnmatchcase(name, key)]):
            raise InputError(f"{patients.sheets[0].path} has no feature {pattern!r}; correct {option}.")
        chosen += found
    return list(dict.fromkeys(chosen))


def every_feature(patients: Patients) -> list[str]:
    """The first table's columns, without ids, outcomes and a cohort's bookkeeping."""
    columns = patients.sheets[0].columns
    passed_over = {patients.time_column, patients.event_column, *patients.id_columns, *IDS, *TIMES, *EVENTS}
    passed_over |= {*BOOKKEEPING, "unnamed_0", *(name for name, part in _COMPOSITE.items() if part in columns)}
    return [name for name in columns if name not in passed_over]


def values_of(patients: Patients, name: str, absolute: bool = False) -> pd.Series:
    """Floats where the column is numeric, and text otherwise. The clinical table's column comes first."""
    tables = zip(patients.sheets[::-1], patients.rows[::-1], strict=True)
    sheet, rows = next((sheet, rows) for sheet, rows in tables if name in sheet.columns)
    known = [cell for cell in sheet.columns[name] if not is_missing(cell)]
    if absolute or 2 * sum(map(is_number, known)) > len(known):  # a stray word among numbers is then refused
        numbers = pd.Series(sheet.numbers(name), dtype=float).iloc[rows].reset_index(drop=True)
        return numbers.abs() if absolute else numbers
    if _VASARI.search(name):
        known += [cell for cell in sheet.columns[name] if cell.casefold() == NOT_APPLICABLE]
    spellings = {_group_key(cell): cell for cell, _ in reversed(Counter(known).most_common())}
    return pd.Series([spellings.get(_group_key(sheet.columns[name][at])) for at in rows], dtype=object)


def is_continuous(values: pd.Series) -> bool:
    return values.dtype == float and values.nunique() > 2


def as_groups(values: pd.Series) -> pd.Series:
    """Ordered categories, the first of which is the reference: the lower number, an absence, or the commonest."""
    if is_continuous(values):
        median = values.median()
        above = median < values.max()  # or else nothing would lie above it
        order = [f"≤ {median:g}", f"> {median:g}"] if above else [f"< {median:g}", f"≥ {median:g}"]
        high = values > median if above else values >= median
        return _ordered(high.map(dict(zip((False, True), order, strict=True))).where(values.notna()), order)
    labels = values.map("{:g}".format, na_action="ignore") if values.dtype == float else values
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    rare, order = counts.index[counts < LEAST_GROUP], list(counts.index[counts >= LEAST_GROUP])
    order = sorted(order, key=float) if values.dtype == float else sorted(order, key=_is_present)
    pooled = [POOLED] if counts[rare].sum() >= LEAST_GROUP else []
    return _ordered(labels.astype(object).where(~labels.isin(rare), POOLED), order + pooled)


def _group_key(cell: str) -> str:
    return normalize("NFKC", cell).casefold().removesuffix(".")


def _is_present(label: str) -> bool:
    return label.casefold() not in ("no", "none", "absent", "false")


def _ordered(labels: pd.Series, order: list[str]) -> pd.Series:
    return labels.where(labels.isin(order)).astype(pd.CategoricalDtype(order))
