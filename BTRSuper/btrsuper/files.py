"""Bundled data, and writing that never leaves half a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

DATA = Path(__file__).parent / "data"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are complete."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        yield Path(scratch)
        written = sorted(Path(scratch).iterdir())
        for path in written:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        for path in written:
            path.replace(folder / path.name)
