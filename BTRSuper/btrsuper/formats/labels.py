"""What the numbers in a given mask mean. Collections disagree, so an ambiguous mask is refused."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from btrsuper.errors import Code, InputError
from btrsuper.formats import label_files
from btrsuper.formats.data_sets import data_set_table
from btrsuper.formats.image_file import ImageFile
from btrsuper.formats.recognition import says
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import bounding_box
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Detail, Tissue

LabelMap = Mapping[int, Tissue | Detail]  # the one Detail is WHOLE, for an outline of the whole abnormality

BRATS: LabelMap = {1: Tissue.NECROSIS, 2: Tissue.EDEMA, 3: Tissue.ENHANCING, 4: Tissue.ENHANCING}
WITH_CAVITY: LabelMap = {**BRATS, 4: Tissue.CAVITY}
BINARY = (1, 255)
OVERLAP_ORDER = (Tissue.EDEMA, Tissue.NECROSIS, Tissue.ENHANCING)  # where segments overlap, the later one counts
PAINTING_ORDER = (*OVERLAP_ORDER, Detail.WHOLE, Tissue.CAVITY)
# The share of its surface at which a label meets normal brain. Experts' oedema has at least 0.5.
BURIED, HALF_BURIED = 0.1, 0.4
LABELS_REMEDY = "say what the labels mean, for example --labels 1=necrosis,2=edema,3=enhancing,4=background"
CAVITY_NAMES = r"((resection|surgical|gtv) )?cavity( rc)?|rc"
CAVITY_MARK = "cavity"  # in the description of our own segmentation, if its label 4 is one
OWN_MARK = "BTRSuper"  # in that description always
_NAMES: tuple[tuple[str, Tissue | Detail], ...] = (
    (r"background|ignore|clear label", Tissue.BACKGROUND),
    (r"gtv .*flair.*", Detail.WHOLE),
    (r"o?edema|ed|snfh|.*flair.*|peritumou?ral.*", Tissue.EDEMA),
    (r"necro.*|non ?enhancing.*|ncr|net|netc|ncr net", Tissue.NECROSIS),
    (r"((gd|contrast) )?enhancing.*|et", Tissue.ENHANCING),
    (CAVITY_NAMES, Tissue.CAVITY),
    (r"whole(?! brain).*|undivided.*|abnormality|tumou?r|lesion|gtv( ?[a-z]| mri?| t c| tumou?r)?", Detail.WHOLE),
)
_DEFAULT_NAME = r"(label|segment)[ _]?\d+"  # what an editor calls a label that nobody has named


class Assumed(Segmentation):
    """A mask that came with no meanings and was given BraTS', which the scans have yet to bear out."""


def unclear(cause: str, remedy: str = LABELS_REMEDY) -> InputError:
    """A model's labels have a remedy of their own, which no interface's way of naming a mask's labels replaces."""
    return InputError(cause, remedy, Code.UNCLEAR_LABELS if remedy == LABELS_REMEDY else Code.BAD_WEIGHTS)


def parse_label_map(text: str) -> LabelMap:
    """Read "1=necrosis,2=edema,4=enhancing", or the label file at this path."""
    if Path(text).suffix.lower() in label_files.SUFFIXES:
        if not (named := _file_meanings(Path(text).expanduser(), None)):
            raise unclear(f"{text} names no tissue in the format of ITK-SNAP, a colour table or BIDS")
        return named
    pairs = [re.fullmatch(r"\s*(\d+)\s*[=:]\s*(.+?)\s*", part) for part in re.split("[,;]", text) if part.strip()]
    names = {int(pair[1]): pair[2] for pair in pairs if pair}
    if not names or len(names) < len(pairs):
        raise unclear(f"--labels {text!r} is not a list of distinct number=name pairs")
    return {number: _tissue_named(name, "--labels") for number, name in names.items()}


def as_segmentation(mask: ImageFile, meanings: LabelMap | None) -> Segmentation:
    """The mask in Tissue labels: by `meanings`, its segments' names, a file near it, or as BraTS has them."""
    array, affine = mask.volume.array, mask.volume.affine
    segmentation = np.zeros(array.shape, np.uint8)
    stated = LabelScheme() if meanings else _stated_scheme(mask)
    if stated.cavity:
        meanings = WITH_CAVITY
    if not array.any():
        return Segmentation(segmentation, affine, LabelScheme(stated.detail, _names_cavity(meanings)))
    box = bounding_box(array != 0, margin=1)
    numbers = np.rint(array[box])
    if np.abs(numbers - array[box]).max() > 0.01:
        raise InputError(f"{mask.path} holds fractions, not labels; resample masks by nearest neighbour.")
    present = [int(number) for number in np.unique(numbers[numbers != 0])]
    meanings = meanings or _segment_meanings(mask, present)
    if not meanings and not mask.in_memory:
        meanings = meanings_beside(mask.path, present)
    kind = Segmentation if meanings or OWN_MARK in mask.description else Assumed
    meanings = meanings or _customary_meanings(mask.path, numbers, present)
    if unknown := [number for number in present if number not in meanings]:
        raise unclear(f"{mask.path} has label {unknown[0]}, whose meaning is unknown")
    used = {meanings[number] for number in present} - {Tissue.BACKGROUND, Tissue.CAVITY}
    if Detail.WHOLE in used and len(used) > 1:
        raise unclear(f"{mask.path} has a label for a whole tumour beside labels for its parts")
    for number in present:
        segmentation[box][numbers == number] = Tissue.EDEMA if meanings[number] is Detail.WHOLE else meanings[number]
    if Detail.WHOLE in used:
        return Segmentation(segmentation, affine, LabelScheme(Detail.WHOLE, _names_cavity(meanings)))
    return kind(segmentation, affine, LabelScheme(cavity=_names_cavity(meanings))).limited_to(stated.detail)


def _stated_scheme(mask: ImageFile) -> LabelScheme:
    """BTRSuper's own segmentations begin their header's description with marks that say what they tell apart."""
    marks = mask.description.split("; ")[:-1]
    return LabelScheme(next((detail for detail in Detail if detail in marks), Detail.FULL), CAVITY_MARK in marks)


def _names_cavity(meanings: LabelMap | None) -> bool:
    return meanings is not None and Tissue.CAVITY in meanings.values()


def _words(name: str) -> str:
    return re.sub(r"[^a-z]+", " ", name.lower()).strip()


def meaning_of(name: str) -> Tissue | Detail | None:
    if re.search(r"\+ ?\d|\d ?[mc]m|(?<![a-z])[cip]tv", name, re.IGNORECASE):  # it includes a margin
        return None
    return next((meaning for pattern, meaning in _NAMES if re.fullmatch(pattern, _words(name))), None)


def _tissue_named(name: str, source: object, remedy: str = LABELS_REMEDY) -> Tissue | Detail:
    if (meaning := meaning_of(name)) is None:
        raise unclear(f"{source} names a label {name!r}, which is not one tissue", remedy)
    return meaning


def _segment_meanings(mask: ImageFile, present: list[int]) -> LabelMap | None:
    """Slicer's own "Segment_2" means nothing, so it passes only as a binary mask or in a whole set of three."""
    segments = [segment for segment in mask.segments if segment.number in present]
    unnamed = all(re.fullmatch(r"Segment_\d+", segment.name) for segment in segments)
    if unnamed and len(segments) == 1:
        return {segments[0].number: Detail.WHOLE}
    if len(segments) >= len(OVERLAP_ORDER) and all(name == f"Segment_{number}" for number, name in segments):
        return None
    named = [(number, _tissue_named(name, mask.path)) for number, name in segments]
    order = (Tissue.BACKGROUND, *PAINTING_ORDER)
    return dict(sorted(named, key=lambda pair: order.index(pair[1])))


def meanings_beside(mask: Path, present: list[int] | None = None) -> LabelMap | None:
    """By a label file, or else a dataset.json."""
    if (file := label_files.label_file_beside(mask)) and (meanings := _file_meanings(file, present)):
        return meanings
    found = data_set_table(mask, "labels")
    return table_meanings(*found) if found else None


def _file_meanings(file: Path, present: list[int] | None) -> LabelMap:
    """Of the labels that are `present`, or else of all that name a tissue: such a file often lists more."""
    listed = label_files.label_names(file).items()
    names = {number: name for number, name in listed if number and not re.fullmatch(_DEFAULT_NAME, name.lower())}
    wanted = [number for number in names if meaning_of(names[number]) is not None] if present is None else present
    return {number: _tissue_named(names[number], file) for number in wanted if number in names}


def table_meanings(path: Path, labels: Mapping[str, Any], remedy: str = LABELS_REMEDY) -> LabelMap:
    """The labels of a dataset.json, in the Decathlon's or nnU-Net's layout."""
    pairs = [(int(key), value) if key.isdecimal() else (value, key) for key, value in labels.items()]
    if any(isinstance(number, list) for number, _ in pairs):
        return _region_meanings(path, pairs, remedy)
    if not all(str(number).isdecimal() for number, _ in pairs):
        raise unclear(f"{path} has no readable table of labels", remedy)
    return {int(number): _tissue_named(str(name), path, remedy) for number, name in pairs}


def _region_meanings(path: Path, pairs: list[tuple[int | list[int], str]], remedy: str) -> LabelMap:
    """nnU-Net lists nested regions; each label takes the meaning of the innermost one that holds it."""
    meanings: dict[int, Tissue] = {}
    for words, tissue in zip((".*whole.*|wt", ".*core.*|tc", ".*enhancing.*|et"), OVERLAP_ORDER, strict=True):
        regions = [numbers for numbers, name in pairs if says(name, words)]
        if len(regions) != 1:
            raise unclear(f"{path} does not list the regions whole, core and enhancing", remedy)
        meanings |= dict.fromkeys(np.atleast_1d(regions[0]).tolist(), tissue)
    for numbers, name in pairs:
        if re.fullmatch(CAVITY_NAMES, _words(name)):
            meanings |= dict.fromkeys(np.atleast_1d(numbers).tolist(), Tissue.CAVITY)
    return meanings


def _customary_meanings(path: Path, numbers: np.ndarray, present: list[int]) -> LabelMap:
    if len(present) == 1 and present[0] in BINARY:
        return {present[0]: Detail.WHOLE}
    if {3, 4} <= set(present):
        raise unclear(f"{path} has both labels 3 and 4, so one may be a resection cavity")
    if 2 in present:
        exposure = _exposure(numbers, 2)
        if exposure < BURIED or (exposure < HALF_BURIED and 1 in present and exposure < _exposure(numbers, 1)):
            raise unclear(f"{path} has label 2 inside the other labels, so 1 and 2 may be swapped")
    return BRATS


def _exposure(numbers: np.ndarray, label: int) -> float:
    own = numbers == label
    neighbours = numbers[ndimage.binary_dilation(own) & ~own]
    return float(np.mean(neighbours == 0)) if neighbours.size else 1.0
