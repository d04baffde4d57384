"""What the numbers in a given mask mean. Collections disagree, so an ambiguous mask is refused."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy import ndimage

from btrsuper.errors import InputError
from btrsuper.imaging.reading import ImageFile
from btrsuper.imaging.volume import Volume, bounding_box
from btrsuper.vocabulary import Tissue

LabelMap = Mapping[int, Tissue]

BRATS: LabelMap = {1: Tissue.NECROSIS, 2: Tissue.EDEMA, 3: Tissue.ENHANCING, 4: Tissue.ENHANCING}
# The share of its surface at which a label meets normal brain. Experts' oedema has at least 0.5.
BURIED, HALF_BURIED = 0.1, 0.4
_REMEDY = "say what the labels mean, for example --labels 1=necrosis,2=edema,3=enhancing,4=background"
_NAMES = (
    (r"background|ignore", Tissue.BACKGROUND),
    (r"o?edema|ed|snfh|.*flair.*|peritumou?ral.*", Tissue.EDEMA),
    (r"necro.*|non ?enhancing.*|ncr|net|netc|ncr net", Tissue.NECROSIS),
    (r"(gd )?enhancing.*|et", Tissue.ENHANCING),
)


def parse_label_map(text: str) -> LabelMap:
    """Read "1=necrosis,2=edema,4=enhancing"."""
    pairs = [re.fullmatch(r"\s*(\d+)\s*[=:]\s*(.+?)\s*", part) for part in re.split("[,;]", text) if part.strip()]
    names = {int(pair[1]): pair[2] for pair in pairs if pair}
    if not names or len(names) < len(pairs):
        raise InputError(f"--labels {text!r} is not a list of distinct number=name pairs; {_REMEDY}.")
    return {number: _tissue_named(name, "--labels") for number, name in names.items()}


def as_segmentation(mask: ImageFile, meanings: LabelMap | None) -> Volume:
    """The mask in Tissue labels, by `meanings`, else by a dataset.json near it, else as BraTS numbers them."""
    array = mask.volume.array
    segmentation = np.zeros(array.shape, np.uint8)
    if not array.any():
        return mask.volume.with_array(segmentation)
    box = bounding_box(array != 0, margin=1)
    numbers = np.rint(array[box])
    if np.abs(numbers - array[box]).max() > 0.01:
        raise InputError(f"{mask.path} holds fractions, not labels; resample masks by nearest neighbour.")
    present = [int(number) for number in np.unique(numbers[numbers != 0])]
    meanings = meanings or _data_set_meanings(mask.path)
    if meanings is None:
        _refuse_ambiguous(mask.path, numbers, present)
        meanings = BRATS
    if unknown := [number for number in present if number not in meanings]:
        raise InputError(f"{mask.path} has label {unknown[0]}, whose meaning is unknown; {_REMEDY}.")
    for number in present:
        segmentation[box][numbers == number] = meanings[number]
    return mask.volume.with_array(segmentation)


def _tissue_named(name: str, source: object) -> Tissue:
    words = re.sub(r"[^a-z]+", " ", name.lower()).strip()
    for pattern, tissue in _NAMES:
        if re.fullmatch(pattern, words):
            return tissue
    raise InputError(f"{source} names a label {name!r}, which is not one tissue; {_REMEDY}.")


def _data_set_meanings(mask: Path) -> LabelMap | None:
    """Labels from the dataset.json beside the mask or one folder up, in the Decathlon's or nnU-Net's layout."""
    for path in (folder / "dataset.json" for folder in mask.absolute().parents[:2]):
        if not path.is_file():
            continue
        try:
            labels = json.loads(path.read_bytes()).get("labels", {})
            pairs = [(int(key), value) if key.isdigit() else (value, key) for key, value in labels.items()]
        except (ValueError, AttributeError) as error:
            raise InputError(f"{path} has no readable table of labels; {_REMEDY}.") from error
        if any(isinstance(number, list) for number, _ in pairs):
            return _region_meanings(path, pairs)
        if pairs:
            return {int(number): _tissue_named(str(name), path) for number, name in pairs}
    return None


def _region_meanings(path: Path, pairs: list[tuple[int | list[int], str]]) -> LabelMap:
    """nnU-Net lists nested regions; each label takes the meaning of the innermost one that holds it."""
    meanings: dict[int, Tissue] = {}
    for word, tissue in (("whole", Tissue.EDEMA), ("core", Tissue.NECROSIS), ("enhancing", Tissue.ENHANCING)):
        regions = [numbers for numbers, name in pairs if word in name.lower()]
        if len(regions) != 1:
            raise InputError(f"{path} does not list the regions whole, core and enhancing; {_REMEDY}.")
        meanings |= dict.fromkeys(np.atleast_1d(regions[0]).tolist(), tissue)
    return meanings


def _refuse_ambiguous(path: Path, numbers: np.ndarray, present: list[int]) -> None:
    if {3, 4} <= set(present):
        raise InputError(f"{path} has both labels 3 and 4, so one may be a resection cavity; {_REMEDY}.")
    if present == [1]:
        raise InputError(f"{path} has only label 1, which could be any part of a tumour; {_REMEDY}.")
    if 2 in present:
        exposure = _exposure(numbers, 2)
        if exposure < BURIED or (exposure < HALF_BURIED and 1 in present and exposure < _exposure(numbers, 1)):
            raise InputError(f"{path} has label 2 inside the other labels, so 1 and 2 may be swapped; {_REMEDY}.")


def _exposure(numbers: np.ndarray, label: int) -> float:
    own = numbers == label
    neighbours = numbers[ndimage.binary_dilation(own) & ~own]
    return float(np.mean(neighbours == 0)) if neighbours.size else 1.0
