"""Bundled data, and writing that leaves neither half a file nor a mixture of two results."""

import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from btrsuper.errors import Code, InputError

DATA = Path(__file__).parent / "data"
COMPLETE, OBSOLETE, REPLACED, LOCK = ".complete", ".obsolete", ".replaced", ".lock"
LONGEST_WAIT_S = 120


@contextmanager
def staged(folder: Path, obsolete: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are complete.

    The files of `folder` that are named in `obsolete` go at the same time. A file that is replaced hands on its mode.
    """
    folder.mkdir(parents=True, exist_ok=True)
    finish_moving(folder)
    scratch = folder / f".partial-{uuid.uuid4().hex[:8]}"
    scratch.mkdir()  # and not by tempfile, whose private permissions the files would keep on Windows
    try:
        yield scratch
        for name in obsolete:
            (scratch / f"{name}{OBSOLETE}").touch()
        written = list(scratch.iterdir())
        for path in written:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
            if (folder / path.name).is_file():
                shutil.copymode(folder / path.name, path)
        if len(written) == 1 and written[0].suffix != OBSOLETE:
            _move(written[0], folder / written[0].name, folder / written[0].name)
        else:
            scratch.rename(folder / COMPLETE)
            _move_in(folder, or_give_up=True)
    finally:
        _remove(scratch)


def finish_moving(folder: Path) -> None:
    """Move into place the rest of a complete set of files whose writer was killed."""
    if (folder / COMPLETE).is_dir():
        _move_in(folder, or_give_up=False)


@contextmanager
def locked(folder: Path, wait_s: float = LONGEST_WAIT_S) -> Iterator[None]:
    """Held from reading an output folder to writing it, so that no writer undoes another's work. It may be nested.

    The system frees the lock when its holder is killed.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / LOCK, is_singleton=True)
    try:
        lock.acquire(timeout=wait_s)
    except Timeout as error:
        raise InputError(f"{folder} is being written by another run", "wait for it to end", Code.IN_USE) from error
    try:
        finish_moving(folder)
        yield
    finally:
        lock.release()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_in(folder: Path, or_give_up: bool) -> None:
    """All old files step aside before any new one comes. JSON goes first and comes last, to vouch for the rest.

    If another program holds one of them, those that have gone come back.
    """
    complete = folder / COMPLETE
    waiting = [path for path in complete.iterdir() if path.suffix != REPLACED]
    waiting.sort(key=lambda path: (path.suffix == ".json", path.name))
    gone = []
    try:
        for path in reversed(waiting):
            old = folder / path.name.removesuffix(OBSOLETE)
            if old.is_dir():
                raise InputError(f"{old} is a folder, where a file is to be written; move it away.")
            if os.path.lexists(old):
                _move(old, complete / f"{old.name}{REPLACED}", old)
                gone.append(old)
    except (InputError, OSError):
        if or_give_up:
            for old in reversed(gone):
                (complete / f"{old.name}{REPLACED}").replace(old)
            _remove(complete.rename(folder / f".partial-{uuid.uuid4().hex[:8]}"))
        raise
    for path in waiting:
        if path.suffix != OBSOLETE:
            path.replace(folder / path.name)
    _remove(complete)


def _move(source: Path, target: Path, named: Path) -> None:
    try:
        source.replace(target)
    except PermissionError as error:
        cause = f"{named} is open in another program, or protected"
        raise InputError(cause, "close it and try again", Code.IN_USE) from error


def _remove(folder: Path) -> None:
    """Windows removes no file that is read-only."""
    if folder.is_dir():
        for path in folder.iterdir():
            if path.is_file() and not path.is_symlink() and not os.access(path, os.W_OK):
                path.chmod(path.stat().st_mode | stat.S_IWUSR)
        shutil.rmtree(folder)
