"""Which folders and files under a root are studies. Which image is which scan is left to `formats.discovery`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from btrsuper.errors import InputError
from btrsuper.formats import data_sets
from btrsuper.formats.recognition import MASK, role_of
from btrsuper.formats.sources import is_dicom, is_image
from btrsuper.outputs import folder as documents
from btrsuper.research.cohort.cases import COHORT_FILES, MARKER, Case
from btrsuper.schema.terms import SCANS

_NOT_RAW_BIDS = ("derivatives", "sourcedata", "code")
_EXTENSION = re.compile(r"\.(nii|nii\.gz|nrrd|nhdr|mha|mhd|mgz|mgh|hdr|hdr\.gz)$", re.IGNORECASE)


class _Found(NamedTuple):
    place: Path  # what names it
    case: Case
    examination: tuple[str, str] | None = None  # DICOM's patient and study


def cases_under(root: Path, masks: bool) -> list[Case]:
    """Each is named by its folder or, where that is not enough, by its path below the root."""
    found = list(_search(root, masks, set(), top=True))
    if not found:
        raise InputError(f"{root} holds no NIfTI, NRRD or DICOM study; give the folder that holds the studies.")
    own_first = sorted(found, key=lambda one: one.place.resolve() != root.resolve() / one.place.relative_to(root))
    found = list({one.place.resolve(): one for one in reversed(own_first)}.values())  # a link to a study is that study
    counts = Counter(one.place.name.casefold() for one in found)

    def name_of(place: Path) -> str:
        if counts[place.name.casefold()] > 1 or place.name.startswith("ses-"):
            name = "_".join(place.relative_to(root).parts or [place.name])
        else:
            name = place.name
        name = re.sub(r"[\ud800-\udfff]", "_", name)
        return f"{name}_" if name.casefold() in map(str.casefold, COHORT_FILES) else name

    cases = sorted((replace(one.case, name=name_of(one.place)) for one in found), key=lambda case: case.name)
    if twice := [name for name, count in Counter(case.name.casefold() for case in cases).items() if count > 1]:
        raise InputError(f"{root} has two studies that would be named {twice[0]}; rename one, or give a list with ids.")
    return cases


def _search(folder: Path, masks: bool, ancestors: set[Path], top: bool = False) -> Iterator[_Found]:
    whole = _Found(folder, Case("", folder))
    if folder.resolve() in ancestors or (folder / MARKER).exists():
        return
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
        images = [path for path in entries if is_image(path) and not path.is_dir()]
        scans = [path for path in images if role_of(path) in SCANS or data_sets.NNUNET_CHANNEL.fullmatch(path.name)]
        examination = None if scans else _examination(entries)
    except PermissionError:
        if top:
            raise
        if folder.name != "lost+found":
            yield whole  # so that it is reported as a failed case
        return
    children = [path for path in entries if path.is_dir()]
    if (folder / "dataset_description.json").exists():
        children = [path for path in children if path.name not in _NOT_RAW_BIDS]
    if folder.name.startswith(("imagesTr", "imagesTs")) and images:
        yield from _data_set(folder, images, masks)
        return
    if folder / "anat" in children or (scans and not top):
        yield whole
        return

    below = [one for child in children for one in _search(child, masks, ancestors | {folder.resolve()})]
    examinations = {one.examination for one in below} | ({examination} if examination else set())
    if len(examinations) == 1 and None not in examinations and not (top and len(below) == 1 and not examination):
        yield whole._replace(examination=examinations.pop())
    elif _one_for_each_scan(folder, below):
        yield whole
    elif below:
        yield from below
    elif scans or examination or _unrecognised(folder, images):
        yield whole


def _one_for_each_scan(folder: Path, below: list[_Found]) -> bool:
    """As in case/t1/ and case/flair/."""
    roles = [role_of(one.place) if one.place.parent == folder and not one.examination else None for one in below]
    return bool(roles) and len(set(roles)) == len(roles) and all(role in SCANS for role in roles)


def _unrecognised(folder: Path, images: list[Path]) -> bool:
    """Such a folder becomes a case, whose failure says what to do. Masks alone and our own results do not."""
    if folder.name.startswith("labelsT") or (folder / documents.RESULT).exists():
        return False
    return any(role_of(path) != MASK for path in images)


def _examination(entries: list[Path]) -> tuple[str, str] | None:
    """From the folder's first DICOM file. One that is damaged makes the folder a study of its own, which then fails."""
    if not (first := next((path for path in entries if path.name.upper() != "DICOMDIR" and is_dicom(path)), None)):
        return None
    from pydicom import dcmread

    try:
        header = dcmread(first, force=True, specific_tags=["PatientID", "StudyInstanceUID"], stop_before_pixels=True)
        return str(header.get("PatientID", "")), str(header.get("StudyInstanceUID") or first.parent)
    except Exception:  # pydicom has no one error for a damaged file
        return "", str(first.parent)


def _data_set(folder: Path, images: list[Path], masks: bool) -> Iterator[_Found]:
    """nnU-Net and the Decathlon keep all cases in one folder, and their masks in another."""

    def stem(path: Path) -> str:
        channel = data_sets.NNUNET_CHANNEL.fullmatch(path.name)
        return channel[1] if channel else _EXTENSION.sub("", path.name)

    for name, group in groupby(sorted(images, key=stem), stem):
        files = list(group)
        labels = folder.with_name(folder.name.replace("images", "labels", 1))
        mask = labels / f"{name}.{_EXTENSION.findall(files[0].name)[0]}" if masks else None
        channels = {int(found[2]): path for path in files if (found := data_sets.NNUNET_CHANNEL.fullmatch(path.name))}
        usual = data_sets.NNUNET_ORDER if channels.keys() == set(range(len(data_sets.NNUNET_ORDER))) else ()
        roles = data_sets.channel_roles(files[0], usual)
        scans = {roles[index]: path for index, path in channels.items() if index in roles}
        yield _Found(folder / name, Case("", None if scans else files[0], scans, mask))
