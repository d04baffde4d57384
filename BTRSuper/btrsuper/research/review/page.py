"""The summary's folder: one page that needs no other file and makes no request, and the tables."""

from collections.abc import Iterable
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.extras import require
from btrsuper.files import staged
from btrsuper.research.pages import check_replaceable, write_page, write_table
from btrsuper.research.review import questions, tables
from btrsuper.research.review.key import Key
from btrsuper.research.review.statistics import LEAST_CASES
from btrsuper.research.review.study import PRACTICE, STUDY
from btrsuper.research.review.summary import Summary
from btrsuper.research.review.unblinding import read_answers

PAGE = "summary.html"
TABLES = {"summary.csv": tables.figure_rows, "ratings.csv": tables.rating_rows, "cases.csv": tables.case_rows}


def summarize(key_path: Path, answers: Iterable[Path], out: Path) -> Summary:
    """Unblind readers' files, or the folders that hold them, and write the page and the tables into `out`."""
    require("review", "matplotlib", "nltk")
    from btrsuper.research.review.plots import plots

    if any((folder / STUDY).is_file() for folder in (out.resolve(), *out.resolve().parents)):
        raise InputError(f"{out} lies in the readers' folder and would unblind them; choose a folder outside it.")
    key, answers = Key.load(key_path), list(answers)
    check_replaceable(out / PAGE, [out / name for name in TABLES], [key_path, *answers])
    summary = Summary(key, read_answers(key, answers))
    if not summary.visits:
        raise InputError(f"No reader in {', '.join(map(str, answers))} has begun a case; summarise once one has.")
    notice = {"notice": PRACTICE} if key.practice else {}  # in every row, so that it is not lost when rows are copied
    with staged(out) as scratch:
        values = {"questions": questions, "practice": PRACTICE, "least": LEAST_CASES}
        write_page(scratch / PAGE, "review.html", summary=summary, plots=plots(summary), **values)
        for name, rows_of in TABLES.items():
            rows = [row | notice for row in rows_of(summary)]
            write_table(scratch / name, rows[0], rows)
    return summary
