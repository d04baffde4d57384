"""An evaluation's folder: its page, its tables and all of them again as JSON."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from btrsuper import __version__
from btrsuper.errors import InputError
from btrsuper.files import locked, staged
from btrsuper.outputs.page import COLOURS
from btrsuper.research.evaluation import records, wording
from btrsuper.research.evaluation.pictures import Pictures
from btrsuper.research.pages import check_replaceable, write_page, write_table

FORMAT = 1
PAGE, EVERYTHING = "evaluation.html", "evaluation.json"
DECIMALS = 4
_TABLES = {  # by their fields in Evaluation, which name their files
    "cases": records.CaseScore,
    "lesions": records.LesionScore,
    "means": records.Mean,
    "sensitivity": records.Sensitivity,
    "differences": records.Difference,
    "refused": records.Refusal,
}


def check_destination(out: Path, inputs: Iterable[Path]) -> None:
    """Before the work, which may take hours."""
    check_replaceable(out / PAGE, [out / EVERYTHING, *(out / f"{name}.csv" for name in _TABLES)], inputs)
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that can be written to; choose another output folder.")


def write_evaluation(out: Path, evaluation: records.Evaluation, worst: list[Pictures]) -> None:
    tables = {name: [_rounded(row) for row in rows] for name, rows in asdict(evaluation).items()}
    with locked(out), staged(out) as scratch:
        for name, record in _TABLES.items():
            write_table(scratch / f"{name}.csv", [field.name for field in fields(record)], tables[name])
        everything = {"format": FORMAT, "version": __version__, **tables}
        (scratch / EVERYTHING).write_text(json.dumps(everything, indent=1, allow_nan=False) + "\n", encoding="utf-8")
        values = {"evaluation": evaluation, "tables": wording.tables(evaluation), "worst": worst, "colours": COLOURS}
        write_page(scratch / PAGE, "evaluation.html", **values)


def _rounded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, DECIMALS) if isinstance(value, float) else value for name, value in row.items()}
