"""Marking a cohort's cases as reviewed, and bringing its tables and index up to date."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.files import locked
from btrsuper.findings.editing import REVIEWED
from btrsuper.research.cohort.cases import MARKER
from btrsuper.research.cohort.collation import collate, tabled_cases
from btrsuper.research.cohort.record import Marker
from btrsuper.workflow.redraft import redraft


def mark_reviewed(cohort: str | PathLike[str], cases: str | Iterable[str], reviewed: bool = True) -> None:
    """Record that a person has looked at these cases, and stands by them as they now are.

    >>> btrsuper.mark_reviewed("cohort/", ["001", "017"])

    Any corrected mask or typed text of theirs is taken in first. With `reviewed=False` the mark is removed.
    """
    out, chosen = Path(cohort).expanduser(), [cases] if isinstance(cases, str) else list(cases)
    if not (out / MARKER).is_file():
        raise InputError(f"{out} is not the output of `btrsuper cohort`; give that folder.")
    Marker.load(out / MARKER)
    with locked(out, wait_s=0):
        names, failed = tabled_cases(out)
        if unknown := [case for case in chosen if case not in names]:
            raise InputError(f"{out} has no finished case {unknown[0]!r}; give an id from its index.")
        for case in chosen:
            redraft(out / case)  # first, so that the mark is for the doubts of the corrected mask
            redraft(out / case, {REVIEWED: reviewed})
        collate(out, names, failed)
