"""Digests of what a result depends on. They are of content, so copying or touching a file changes nothing."""

import hashlib
import json
from pathlib import Path
from typing import Any

from btrsuper.files import file_digest
from btrsuper.formats.data_sets import data_set_table
from btrsuper.formats.label_files import label_file_beside, label_names
from btrsuper.formats.reading import detached_voxels
from btrsuper.formats.sources import Channel, OnDisk
from btrsuper.segmentation.digest import weights_digest


def of_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def of_image(source: OnDisk) -> str:
    if isinstance(source, Channel):
        return of_values(of_image(source.path), source.index)
    if not isinstance(source, Path):
        return of_values([file_digest(file) for file in source.files])
    return of_values(source.name, [file_digest(file) for file in (source, *_detached(source))])


def of_mask(path: Path) -> str:
    """With the dataset.json or label file that gives its labels their meanings."""
    table, label_file = data_set_table(path, "labels"), label_file_beside(path)
    return of_values(of_image(path), label_names(label_file) if label_file else table and table[1])


def of_model(weights: Path | None, mirror: bool) -> str:
    return of_values(weights_digest(weights), mirror)


def _detached(path: Path) -> list[Path]:
    data = detached_voxels(path)
    return [data] if data and data.is_file() else []
