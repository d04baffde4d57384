"""From the worker's output folder to the reader's, with the reader's own text in place of the draft."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from btrsuper.language.rewording import page_with

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.outputs import folder as documents

LONGEST_NAME = 60


def publish(written: Path, folder: Path, document: str, rewritten: str | None) -> None:
    """All of it or none. `rewritten` is the Findings if the reader has typed in them."""
    (written / documents.FINDINGS).write_text(document, encoding="utf-8")
    if rewritten is not None:
        page = page_with((written / documents.REPORT).read_text(encoding="utf-8"), rewritten, documents.TEXT_EDITED)
        (written / documents.REPORT).write_text(page, encoding="utf-8")
    copyAll(written, folder, [name for name in documents.OUTPUTS if not (written / name).exists()])


def copyAll(written: Path, folder: Path, obsolete: Iterable[str] = ()) -> None:
    try:
        with staged(folder, obsolete) as scratch:
            for path in written.iterdir():
                shutil.copyfile(path, scratch / path.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}); choose another folder.") from error


def newFolder(parent: Path, study: str) -> Path:
    """A name in `parent` that is not taken, so that an export never replaces another."""
    name = "BTRSuper-" + re.sub(r"[^\w-]+", "-", study)[:LONGEST_NAME].strip("-")
    folder, number = parent / name, 1
    while folder.exists():
        number += 1
        folder = parent / f"{name}-{number}"
    return folder
