"""Where a volume came from, and so whose it is and which sequence: by its DICOM tags, its file and its name."""

import re
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

import slicer
from btrsuper.errors import InputError
from btrsuper.formats.dicom_series import Series
from btrsuper.formats.identity import patient_from
from btrsuper.formats.image_file import MIN_SLICES
from btrsuper.formats.ranking import Candidate
from btrsuper.formats.reading import SYNTHETIC_MARK
from btrsuper.formats.recognition import role_named
from btrsuper.formats.sources import series_in
from btrsuper.formats.tag_roles import role_of_tags
from btrsuper.formats.tags import series_tags
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import SCANS, Scan
from BTRSuperLib.Scene.Nodes import Node

SYNTHETIC = "BTRSuper.Synthetic"  # an attribute of the volumes that Sample Data makes
SERIES_KEPT = 256
_SUFFIX = re.compile(r"(\.(nii|nrrd|nhdr|mha|mhd|mgz|img|hdr|gz|dcm))+$", re.IGNORECASE)
_PLANES = {"ax", "axial", "tra", "sag", "sagittal", "cor", "coronal", "2d", "3d"}
_CONTRAST = {"ce", "gd", "gad", "pre", "post"}


def sequenceOf(node: Node) -> Scan | None:
    """By its DICOM tags, unless it has been renamed to a sequence; or else by its name, or its file's."""
    path, name = fileOf(node), node.GetName() or ""
    if tagged := _tagged(tuple(dicomFiles(node, MIN_SLICES)), len(_instances(node))):
        description, scan = tagged
        if (description and description in name) or not role_named(name):
            return scan
    return SCANS.get(role_named(name) or role_named(path.name if path else "") or "")


def candidateOf(node: Node, sequence: Scan) -> Candidate:
    """As the engine ranks it against others of that sequence."""
    series, name = _series(tuple(dicomFiles(node, MIN_SLICES))), node.GetName() or ""
    tags = series_tags(series) if series else None
    return Candidate(node, name, sequence, tags, "" if series else name, partial(gridOf, node))


def gridOf(node: Node) -> Grid:
    """Before any transform."""
    image, affine = node.GetImageData(), np.diag([*node.GetSpacing(), 1])
    directions = np.eye(3)
    node.GetIJKToRASDirections(directions)
    affine[:3, :3] = directions @ affine[:3, :3]
    return Grid(image.GetDimensions() if image else (1, 1, 1), affine)


def dicomFiles(node: Node, most: int | None = None) -> list[Path]:
    """The files from which Slicer's DICOM module loaded a volume; none if it did not, or they have gone."""
    instances, database = _instances(node)[:most], getattr(slicer, "dicomDatabase", None)
    files = [Path(database.fileForInstance(instance)) for instance in instances] if database else []
    return list(dict.fromkeys(files)) if all(file.is_file() for file in files) else []


def isRegularised(node: Node) -> bool:
    """Whether its only transform is the one by which the DICOM module undoes a tilted gantry or uneven slices."""
    parent = node.GetParentTransformNode()
    return bool(parent and " acquisition transform" in parent.GetName() and not parent.GetParentTransformNode())


def studyKey(node: Node) -> tuple[str, str]:
    """The DICOM study; or else the folder, and what the name says apart from the sequence."""
    if uid := dicomTag(node, "StudyInstanceUID"):
        return uid, ""
    path = fileOf(node)
    name = _SUFFIX.sub("", path.name) if path else node.GetName() or ""
    words = re.findall(r"[^\W_]+", re.sub(r"^\d+: ", "", name).lower())
    first = next((index for index, word in enumerate(words) if role_named(word)), len(words))
    numbered = [word for word in words[first:] if not role_named(word) and re.search(r"\d", word)]
    stem = [word for word in words[:first] + numbered if word not in _PLANES | _CONTRAST]
    return str(path.parent) if path else "", "-".join(stem)


def patientOf(node: Node) -> dict[str, Any]:
    """What Slicer's DICOM import recorded, and else the files, in the fields of the engine's Patient."""
    series = _series(tuple(dicomFiles(node, MIN_SLICES)))
    return patient_from(lambda tag: dicomTag(node, tag) or (series.first.text(tag) if series else ""))


def statedSliceMm(node: Node) -> float | None:
    series = _series(tuple(dicomFiles(node, MIN_SLICES)))
    return series.slice_mm if series else None


def isSynthetic(node: Node) -> bool:
    """Slicer drops the header's description, by which the files of `btrsuper demo` say so."""
    with suppress(Exception):
        header: Any = nibabel.load(fileOf(node) or "").header
        return bool(header["descrip"].item() == SYNTHETIC_MARK.encode() or node.GetAttribute(SYNTHETIC))
    return bool(node.GetAttribute(SYNTHETIC))


def fileOf(node: Node) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def dicomTag(node: Node, tag: str) -> str:
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    while item:
        if value := hierarchy.GetItemAttribute(item, f"DICOM.{tag}"):
            return str(value)
        item = hierarchy.GetItemParent(item)
    return ""


def _instances(node: Node) -> list[str]:
    return str(node.GetAttribute("DICOM.instanceUIDs") or "").split()


@lru_cache(SERIES_KEPT)
def _series(files: tuple[Path, ...]) -> Series | None:
    with suppress(InputError):
        return next(iter(series_in(list(files))), None)
    return None


@lru_cache(SERIES_KEPT)
def _tagged(files: tuple[Path, ...], count: int) -> tuple[str, Scan | None] | None:
    """A series' description and what it is, from the first few of its `count` files and a folder of its own."""
    if not (series := _series(files)):
        return None
    folder = files[0].parent
    alone = len(list(folder.glob("[!.]*"))) == count
    with suppress(InputError):
        role = role_of_tags(series_tags(series), folder.name if alone else "")
        return series.description, role if series.is_volume else None
    return None
