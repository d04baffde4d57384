"""From the worker's output folder to the reader's."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.files import LOCK, locked, staged
from btrsuper.outputs import folder as documents

LONGEST_NAME = 60


def refuseReadersWork(folder: Path) -> None:
    """Only a result that nobody has typed in, painted or overridden may be replaced."""
    if (there := documents.read_folder(folder)) and there.has_readers_work:
        raise InputError(f"{folder} holds a result with a reader's edits", "choose another folder", Code.READERS_WORK)


def publish(written: Path, folder: Path) -> None:
    """All of it or none. The folder is looked at again, as someone may have worked in it while the job ran."""
    with _writable(folder), locked(folder):
        refuseReadersWork(folder)
        _copyAll(written, folder, [name for name in documents.OUTPUTS if not (written / name).exists()])


def publishDicom(written: Path, folder: Path) -> None:
    with _writable(folder):
        documents.check_dicom_destination(folder)
        _copyAll(written, folder)


def newFolder(parent: Path, study: str) -> Path:
    """A name in `parent` that is not taken, so that an export never replaces another."""
    name = "BTRSuper-" + re.sub(r"[^\w-]+", "-", study)[:LONGEST_NAME].strip("-")
    folder, number = parent / name, 1
    while folder.exists():
        number += 1
        folder = parent / f"{name}-{number}"
    return folder


def _copyAll(written: Path, folder: Path, obsolete: Iterable[str] = ()) -> None:
    with staged(folder, obsolete) as scratch:
        for path in written.iterdir():
            if path.name != LOCK:
                shutil.copyfile(path, scratch / path.name)


@contextmanager
def _writable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror})", "choose another folder") from error
