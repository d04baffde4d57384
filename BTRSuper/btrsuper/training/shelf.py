"""Prepared cases on disk. They are read when they are needed, so memory does not grow with their number."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from btrsuper import __version__
from btrsuper.files import staged
from btrsuper.formats.data_sets import data_set_table
from btrsuper.formats.labels import LabelMap
from btrsuper.language.parsing import Cues
from btrsuper.segmentation.inputs import Stage
from btrsuper.training import team
from btrsuper.training.cases import Case, Surroundings, Truth
from btrsuper.training.examples import REPORT, Example
from btrsuper.training.fields import Field
from btrsuper.training.preparing import examine, prepare_cases

KINDS = {kind.__name__: kind for kind in (Case, Surroundings, Truth, Field)}
GPU_SHARE = 0.3  # of a card's memory, which cases may stay in


@dataclass(frozen=True)
class Entry:
    """A case's file, with what choosing it takes. `truth` is a file whose labels replace the case's own."""

    path: Path
    cues: Cues | None
    weight: float
    masked: bool
    synthetic: bool
    donor: bool  # has every sequence, and a tumour whose every voxel is known
    truth: Path | None = None

    @classmethod
    def of(cls, path: Path, cues: Cues | None = None, weight: float = 1) -> "Entry":
        case = load(path)
        donor = bool(case.truth and case.truth.complete and len(case.truth.points_mm[0]) and case.gain.all())
        return cls(path, cues, weight, case.truth is not None, case.head.synthetic, donor and not case.head.synthetic)


class Shelf:
    """Hands out cases on a device. A GPU keeps as many as it has room for."""

    def __init__(self, device: torch.device) -> None:
        self.device, self._kept = device, dict[tuple[Path, Path | None], Case]()
        self._room = GPU_SHARE * torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0

    def __getitem__(self, entry: Entry) -> Case:
        key = entry.path, entry.truth
        if key in self._kept:
            return self._kept[key]
        case: Case = load(entry.path)
        case = (replace(case, truth=load(entry.truth)) if entry.truth else case).to(self.device)
        if (size := entry.path.stat().st_size) < self._room:
            self._kept[key], self._room = case, self._room - size
        return case


def stock(
    examples: Sequence[Example], labels: LabelMap | None, cache: Path, stage: Stage, progress: Callable[[str], None]
) -> list[Entry]:
    """Prepare the studies that `cache` lacks, for both stages. The members of a team share the work."""
    folders = [cache / _key(example, labels) for example in examples]
    for number in range(team.rank(), len(examples), team.size()):
        if not all((folders[number] / f"{each}.case").exists() for each in Stage):
            progress(f"Preparing study {number + 1} of {len(examples)}")
            for each, case in prepare_cases(examples[number], examine(examples[number], labels)).items():
                save(case, folders[number] / f"{each}.case")
    team.wait()
    return [
        Entry.of(folder / f"{stage}.case", example.cues, example.collection.weight)
        for folder, example in zip(folders, examples, strict=True)
    ]


def save(item: Case | Truth, path: Path) -> None:
    with staged(path.parent) as scratch:
        torch.save(_packed(item), scratch / path.name)


def load(path: Path) -> Any:
    return _unpacked(torch.load(path, mmap=True, weights_only=True))


def _key(example: Example, labels: LabelMap | None) -> str:
    """Changes with anything that the case is made from."""
    files = sorted(path for path in example.folder.rglob("*") if path.is_file() and path.name != REPORT)
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    table = example.mask and data_set_table(example.mask, "labels")
    drawing = example.collection.drawn, example.collection.margin_mm, labels, table and table[1]
    return hashlib.sha256(json.dumps([__version__, stamps, drawing]).encode()).hexdigest()[:24]


def _packed(item: Any) -> Any:
    """As tensors and plain values, which load without running any code."""
    if is_dataclass(item):
        return {"kind": type(item).__name__, "parts": [_packed(getattr(item, each.name)) for each in fields(item)]}
    if isinstance(item, np.ndarray):
        return {"array": torch.from_numpy(item.copy())}
    return tuple(map(_packed, item)) if isinstance(item, tuple) else item


def _unpacked(item: Any) -> Any:
    if isinstance(item, dict):
        return item["array"].numpy().copy() if "array" in item else KINDS[item["kind"]](*map(_unpacked, item["parts"]))
    return tuple(map(_unpacked, item)) if isinstance(item, tuple) else item
