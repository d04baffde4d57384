"""From tables to the survival page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper.extras import require
from btrsuper.formats.tables import IDS, read_sheet
from btrsuper.research.pages import check_replaceable
from btrsuper.research.survival.patients import TIMES, join

if TYPE_CHECKING:
    from btrsuper.research.survival.analysis import Survival

PAGE, TABLE = "survival.html", "survival.csv"


def analyze_survival(
    table: str | PathLike[str],
    clinical: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    *,
    id_column: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: str | None = None,
    features: Sequence[str] = (),
    absolute: Sequence[str] = (),
    adjust: Sequence[str] = (),
    strata: str | None = None,
    correction: str = "fdr",
) -> "Survival":
    """Test each feature against survival, and write the page and its table into `out` if that is given.

    >>> btrsuper.analyze_survival("cohort/", "clinical.xlsx", "out/", adjust=["age"]).significant("cox_q")

    `table` holds the features, or is a cohort's output folder. Without `clinical` it holds the follow-up too.
    """
    require("survival", "lifelines", "matplotlib", "pandas")
    paths = [Path(path).expanduser() for path in (table, clinical) if path is not None]
    paths[0] = paths[0] / "features.csv" if paths[0].is_dir() else paths[0]
    folder = None if out is None else Path(out).expanduser()
    if folder:
        check_replaceable(folder / PAGE, [folder / TABLE], paths)
    sheets = [read_sheet(path, [id_column, *IDS] if id_column else IDS, "--id") for path in paths[:-1]]
    sheets.append(read_sheet(paths[-1], [time] if time else TIMES, "--time"))
    patients = join(sheets, id_column, time, event, event_value)

    from btrsuper.research.survival.analysis import analyse
    from btrsuper.research.survival.writing import write

    survival = analyse(patients, features, absolute, adjust, strata, correction)
    if folder:
        write(survival, folder / PAGE, folder / TABLE)
    return survival
