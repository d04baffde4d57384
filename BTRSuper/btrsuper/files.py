"""Bundled data, and writing that leaves neither half a file nor a mixture of two results."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

DATA = Path(__file__).parent / "data"
COMPLETE, OBSOLETE = ".complete", ".obsolete"


@contextmanager
def staged(folder: Path, obsolete: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are complete.

    The files of `folder` that are named in `obsolete` go at the same time.
    """
    folder.mkdir(parents=True, exist_ok=True)
    finish_moving(folder)
    with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        yield Path(scratch)
        for name in obsolete:
            Path(scratch, name + OBSOLETE).touch()
        written = list(Path(scratch).iterdir())
        for path in written:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if len(written) == 1:
            written[0].replace(folder / written[0].name)
        else:
            Path(scratch).rename(folder / COMPLETE)
            finish_moving(folder)


def finish_moving(folder: Path) -> None:
    """Move a complete set of files into place, or the rest of one whose writer was killed.

    All the old files go before any new one comes. JSON goes first and comes last, so it vouches for the others.
    """
    if not (complete := folder / COMPLETE).is_dir():
        return
    waiting = sorted(complete.iterdir(), key=lambda path: (path.suffix == ".json", path.name))
    for path in reversed(waiting):
        (folder / path.name.removesuffix(OBSOLETE)).unlink(missing_ok=True)
    for path in waiting:
        if path.suffix == OBSOLETE:
            path.unlink()
        else:
            path.replace(folder / path.name)
    complete.rmdir()
