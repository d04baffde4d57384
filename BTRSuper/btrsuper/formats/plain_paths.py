"""Paths that ITK can open. On Windows it cannot if they have letters beyond ASCII."""

import ctypes
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from btrsuper.errors import InputError

NEEDS_ASCII = sys.platform == "win32"


@contextmanager
def plain_path(path: Path, detached: Path | None = None) -> Iterator[Path]:
    """The path itself, or that of a private copy. `detached` is a file that it names, relative to its own folder."""
    if not NEEDS_ASCII or f"{path}{detached}".isascii():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="btrsuper-") as private:
        folder = _short(Path(private))
        beside = detached is None or (detached.parent == path.parent and detached.name.isascii())
        if not (str(folder).isascii() and beside):
            raise InputError(
                f"{path} cannot be read from a path with such letters; rename or move it, or save it as NIfTI."
            )
        copy = folder / f"image{path.suffix if path.suffix.isascii() else ''}"
        shutil.copyfile(path, copy)
        if detached and detached.is_file():
            shutil.copyfile(detached, folder / detached.name)
        yield copy


def _short(folder: Path) -> Path:
    """The temporary folder lies under the user's name, but Windows mostly keeps an ASCII alias for it."""
    if sys.platform == "win32" and not str(folder).isascii():
        alias = ctypes.create_unicode_buffer(32_768)
        if ctypes.windll.kernel32.GetShortPathNameW(str(folder), alias, len(alias)):
            return Path(alias.value)
    return folder
