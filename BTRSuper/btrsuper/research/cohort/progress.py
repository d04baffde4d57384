"""The progress bar of a cohort run."""

import sys
from typing import Self

from tqdm import tqdm

from btrsuper.research.cohort.outcome import Outcome, State

LOG_INTERVAL_S = 30  # between updates where they go to a file


class Progress:
    """A case that is up to date leaves the total instead of counting as done, or the time left would be too short."""

    def __init__(self, cases: int, shown: bool) -> None:
        self._shown, self._kept = shown, 0
        self._bar = tqdm(
            total=cases,
            disable=not shown,
            smoothing=0,
            miniters=0,
            mininterval=0.5 if sys.stderr.isatty() else LOG_INTERVAL_S,
            bar_format="{percentage:3.0f}%|{bar}| {n}/{total} cases, {elapsed} gone, {remaining} left{postfix}",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def waiting(self, workers: int) -> None:
        notes = []
        if self._kept:
            notes.append(f"{self._kept} more up to date")
        if not workers:
            notes.append("waiting for a worker")
        self._bar.set_postfix_str(", ".join(notes), refresh=False)
        self._bar.update(0)

    def count(self, outcome: Outcome) -> None:
        if outcome.message and self._shown:
            self._bar.write(f"{outcome.case}: {outcome.message}", file=sys.stderr)
        if outcome.state is State.UP_TO_DATE:
            self._kept += 1
            self._bar.total -= 1
            self.waiting(workers=1)
        else:
            self._bar.update()
