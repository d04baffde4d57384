"""Zip archives, unpacked into a private temporary folder that goes when the program ends."""

import lzma
import shutil
import tempfile
import weakref
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.image_file import damaged
from btrsuper.formats.sources import MAX_FILES

MAX_UNPACKED_BYTES = 4 * 10**9
KEPT = 6  # archives that stay unpacked at once: a study, its four sequences and a mask


class _Scratch:
    """A folder that only this user can read, and that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="btrsuper-"))
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def opened(path: Path) -> Path:
    """The path itself, or the folder of an archive's contents."""
    return unpacked(path) if is_archive(path) else path


def unpacked(archive: Path) -> Path:
    status = archive.stat()
    return _unpacked(archive, (archive.resolve(), status.st_mtime_ns, status.st_size)).path / archive.name


@lru_cache(KEPT)
def _unpacked(archive: Path, _stamp: object) -> _Scratch:
    """zipfile keeps every name within the folder, makes no links, and writes no more than a member declares."""
    scratch = _Scratch()
    try:
        with zipfile.ZipFile(archive) as contents:
            _check_limits(archive, contents.infolist())
            (scratch.path / archive.name).mkdir()
            contents.extractall(scratch.path / archive.name)
    except BaseException as error:
        scratch.remove()
        if isinstance(error, NotImplementedError):
            raise InputError(f"{archive} is compressed in a way that is not read; unzip it first.") from error
        if isinstance(error, zipfile.BadZipFile | zlib.error | lzma.LZMAError | EOFError):
            raise damaged(archive) from error
        raise
    return scratch


def _check_limits(archive: Path, members: list[zipfile.ZipInfo]) -> None:
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{archive} holds more than {MAX_FILES:,} files or {MAX_UNPACKED_BYTES // 10**9} GB; "
            "unzip it, and give the folder of one study."
        )
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{archive} needs a password; unzip it first.")
