"""A cohort from its root to its tables."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from btrsuper import __version__
from btrsuper.errors import InputError
from btrsuper.extras import require
from btrsuper.files import locked, staged
from btrsuper.formats.labels import parse_label_map
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import PROMPTS
from btrsuper.research.cohort import fingerprints
from btrsuper.research.cohort.cases import COHORT_FILES, MARKER, Case, Settings
from btrsuper.research.cohort.collation import collate
from btrsuper.research.cohort.folders import cases_under
from btrsuper.research.cohort.lists import cases_in
from btrsuper.research.cohort.outcome import Outcome, State
from btrsuper.research.cohort.record import FAILURE, Marker


@dataclass
class Summary:
    """The ids of the cases by what became of them; `failed` has each one's reason."""

    analysed: list[str] = field(default_factory=list)
    up_to_date: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{len(self.analysed)} analysed, {len(self.up_to_date)} up to date, {len(self.failed)} failed"


def analyze_cohort(
    root: str | PathLike[str],
    out: str | PathLike[str],
    *,
    masks: bool = False,
    labels: str | None = None,
    weights: str | PathLike[str] | None = None,
    mirror: bool = False,
    device: str = "auto",
    workers: int | None = None,
    scheduler: Any = None,
    server: Server | None = None,
    examples: Iterable[str] = (),
    prompt: str = "long",
    progress: bool = True,
) -> Summary:
    """Analyse every study under a folder or in a table, and keep those in `out` that are up to date.

    >>> if __name__ == "__main__":  # each worker imports the script
    ...     print(btrsuper.analyze_cohort("studies/", "out/", masks=True))

    `scheduler` is the address of a Dask scheduler, or a cluster object; without one, `workers` processes are started.
    `server`, `examples` and `prompt` are those of `draft_with_llm`. A case that fails is recorded, and raises nothing.
    """
    require("cohort", "distributed", "cryptography", "tqdm")
    root, out = (Path(path).expanduser().resolve() for path in (root, out))
    model = Path(weights).expanduser().absolute() if weights else None
    if absent := [path for path in (root, model) if path and not path.exists()]:
        raise InputError(f"{absent[0]} does not exist; check the path.")
    if scheduler is not None and workers is not None:
        raise InputError("--workers is for a local cluster; drop it, or drop --scheduler.")
    if workers is not None and workers < 1:
        raise InputError(f"{workers} is not a number of workers; give 1 or more.")
    if prompt not in PROMPTS:
        raise InputError(f"{prompt!r} is not a prompt; choose {' or '.join(PROMPTS)}.")
    if masks and model:
        raise InputError("--masks replaces the model, so --weights would do nothing; drop one of them.")
    if out == root:
        raise InputError(f"{out} holds the studies; choose another output folder.")
    cases = cases_under(root, masks) if root.is_dir() else cases_in(root)
    if labels and parse_label_map(labels) and not (masks or any(case.mask for case in cases)):
        raise InputError("--labels describes masks and none is used; add --masks.")
    _check_destination(out, root, cases)
    digest = fingerprints.of_model(model, mirror)
    settings = Settings(out, masks, labels, model, digest, mirror, device, server, tuple(examples), prompt, __version__)
    return _run(cases, settings, scheduler, workers, progress)


def _run(cases: list[Case], settings: Settings, scheduler: Any, workers: int | None, progress: bool) -> Summary:
    from btrsuper.research.cohort.cluster import connected, outcomes
    from btrsuper.research.cohort.progress import Progress

    out, done = settings.out, {}
    with connected(scheduler, workers, len(cases)) as client, locked(out, wait_s=0):
        Marker().save(out / MARKER)
        with Progress(len(cases), shown=progress) as bar:
            for outcome in outcomes(client, cases, settings, bar.waiting):
                _note_failure(outcome, out / outcome.case)
                done[outcome.case] = outcome
                bar.count(outcome)
        steps = {name: outcome.step for name, outcome in done.items() if outcome.state is State.FAILED}
        for outcome in collate(out, [case.name for case in cases if case.name not in steps], steps):
            _note_failure(outcome, out / outcome.case)
            done[outcome.case] = outcome
    names = {state: sorted(name for name, outcome in done.items() if outcome.state is state) for state in State}
    failed = {name: done[name].message for name in names[State.FAILED]}
    return Summary(names[State.ANALYSED], names[State.UP_TO_DATE], failed)


def _check_destination(out: Path, root: Path, cases: list[Case]) -> None:
    """It must be new, empty or a cohort's, and no case's folder in it may hold an input."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; choose a folder for the output.")
    if (out / MARKER).exists():
        Marker.load(out / MARKER)
    elif out.exists() and (other := next((path for path in out.iterdir() if not path.name.startswith(".")), None)):
        raise InputError(f"{out} holds {other.name} and is not a cohort's output; choose a new or empty folder.")
    written = {out / name for name in (*COHORT_FILES, *(case.name for case in cases))}
    given = (path for case in cases for path in (root, case.study, case.mask, *case.scans.values()) if path)
    for path in (path.resolve() for path in given):
        if path in written or path.parent in written:
            raise InputError(f"{path} is an input and the output would overwrite it; choose another output folder.")


def _note_failure(outcome: Outcome, folder: Path) -> None:
    if outcome.state is not State.FAILED:
        (folder / FAILURE).unlink(missing_ok=True)
    elif not folder.is_file():
        # Another writer that keeps the lock for long leaves the failure to the summary and the tables.
        with suppress(InputError), locked(folder), staged(folder) as scratch:
            text = f"{outcome.step}: {outcome.message}\n{outcome.trace}"
            (scratch / FAILURE).write_text(text, encoding="utf-8", errors="replace")
