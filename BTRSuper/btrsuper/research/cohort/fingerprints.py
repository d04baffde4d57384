"""Digests of what a result depends on. They are of content, so copying or touching a file changes nothing."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from btrsuper.imaging.data_sets import data_set_table
from btrsuper.imaging.sources import Channel, Source, files_under


def of_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def of_path(path: Path) -> str:
    """A file, or every file in a folder."""
    if path.is_dir():
        return of_values({file.relative_to(path).as_posix(): of_path(file) for file in files_under(path)})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_image(source: Source) -> str:
    if isinstance(source, Channel):
        return of_values(of_image(source.path), source.index)
    if not isinstance(source, Path):
        return of_values([of_path(file) for file in source.files])
    return of_values(source.name, [of_path(file) for file in (source, *_detached(source))])


def of_mask(path: Path) -> str:
    """With the dataset.json that gives its labels their meanings."""
    table = data_set_table(path, "labels")
    return of_values(of_image(path), table and table[1])


def _detached(path: Path) -> list[Path]:
    """The voxels of a .nhdr lie in another file."""
    if path.suffix.lower() != ".nhdr":
        return []
    names = re.findall(r"^data ?file: *(.+?)\s*$", path.read_text(errors="replace"), re.MULTILINE | re.IGNORECASE)
    return [path.parent / name for name in names if (path.parent / name).is_file()]
