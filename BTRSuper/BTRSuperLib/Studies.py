"""Which of the scene's volumes make up one study, and which sequence each is. Where that is unclear, none is picked."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

import slicer
from btrsuper.errors import InputError
from btrsuper.formats.dicom_series import Series
from btrsuper.formats.identity import patient_from
from btrsuper.formats.image_file import MIN_SLICES
from btrsuper.formats.reading import SYNTHETIC_MARK
from btrsuper.formats.recognition import role_named
from btrsuper.formats.sources import series_in
from btrsuper.formats.study import reference_among
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import SCANS, Modality, Scan
from BTRSuperLib.Geometry import Node

SYNTHETIC = "BTRSuper.Synthetic"  # an attribute of the volumes that Sample Data makes
ALIGNED = "BTRSuper.Aligned"  # and of a case's copies of its sequences, which are no study of their own
SERIES_KEPT = 256
_SUFFIX = re.compile(r"(\.(nii|nrrd|nhdr|mha|mhd|mgz|img|hdr|gz|dcm))+$", re.IGNORECASE)
_PLANES = {"ax", "axial", "tra", "sag", "sagittal", "cor", "coronal", "2d", "3d"}
_CONTRAST = {"ce", "gd", "gad", "pre", "post"}


@dataclass(frozen=True)
class Inputs:
    """The nodes of one analysis. `mask` is a segmentation or a label volume that replaces the model."""

    images: dict[Scan, Node] = field(default_factory=dict)
    mask: Node = None

    @property
    def reference(self) -> Node:
        """The volume whose grid results lie on."""
        return self.images.get(reference_among({name: _grid(node) for name, node in self.images.items()}))

    def check(self) -> None:
        nodes = [*self.images.values(), *([self.mask] if self.mask else [])]
        for node in nodes:
            kinds = ["vtkMRMLScalarVolumeNode"] + ["vtkMRMLSegmentationNode"] * (node is self.mask)
            if not hasattr(node, "GetScene") or not any(map(node.IsA, kinds)) or not node.GetScene():
                raise InputError("Each input must be a volume node in the scene; the mask may also be a segmentation.")
            if nodes.count(node) > 1:
                raise InputError(f"“{node.GetName()}” is chosen twice; give each sequence its own volume.")
        if not self.images:
            raise InputError("Choose at least one sequence, or a CT.")
        if Modality.CT in self.images and len(self.images) > 1:
            raise InputError("A CT is analysed on its own; choose it or the MRI, not both.")
        for tag, what, among in (
            ("PatientID", "patients", nodes),
            ("StudyInstanceUID", "studies", self.images.values()),
        ):
            owners = {value: node for node in among if (value := _dicom(node, tag))}
            if len(owners) > 1:
                one, other, *_ = (node.GetName() for node in owners.values())
                raise InputError(f"“{one}” and “{other}” belong to different {what}; choose the volumes of one study.")

    def doubt(self) -> str | None:
        """Volumes from files carry no identity, so a mix can only be suspected."""
        origins = {studyKey(node): node for node in self.images.values()}
        if len(origins) == 1 and self.mask and (path := fileOf(self.mask)) and fileOf(self.reference):
            (folder, stem), (ownFolder, ownStem) = studyKey(self.mask), studyKey(self.reference)
            if not (stem == ownStem and (stem or folder == ownFolder)) and (stem or str(path.parent) != ownFolder):
                origins[folder, stem] = self.mask
        if len(origins) < 2:
            return None
        one, other, *_ = (node.GetName() for node in origins.values())
        return f"“{one}” and “{other}” differ in folder or name. Check that they are of the same patient and date."


def findStudies(scene: Any) -> dict[tuple[str, str], Inputs]:
    """In the order of loading. A sequence with two candidates is left empty."""
    studies = {
        key: Inputs({name: found[name][0] for name in SCANS.values() if len(found.get(name, ())) == 1})
        for key, found in _candidates(scene).items()
    }
    return {key: inputs for key, inputs in studies.items() if inputs.images}


def undecided(scene: Any, inputs: Inputs) -> str | None:
    """The candidates for each sequence that is still empty because there are several."""
    own = studyKey(inputs.reference) if inputs.images else None
    lines = [
        f"{name.title_case} could be {' or '.join(f'“{node.GetName()}”' for node in nodes)}."
        for key, found in _candidates(scene).items()
        for name, nodes in found.items()
        if own in (key, None) and len(nodes) > 1 and name not in inputs.images
    ]
    return " ".join([*lines, "Choose under Inputs; a sequence that is left empty is not used."]) if lines else None


def _candidates(scene: Any) -> dict[tuple[str, str], dict[Scan, list[Node]]]:
    """A CT counts only in a study that has no MRI."""
    candidates: dict[tuple[str, str], dict[Scan, list[Node]]] = {}
    for node in nodesOfClass(scene, "vtkMRMLScalarVolumeNode"):
        scanned = node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetAttribute(ALIGNED)
        if scanned and (sequence := sequenceOf(node)):
            candidates.setdefault(studyKey(node), {}).setdefault(sequence, []).append(node)
    for found in candidates.values():
        if len(found) > 1:
            found.pop(Modality.CT, None)
    return candidates


def nodesOfClass(scene: Any, className: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, className) for index in range(scene.GetNumberOfNodesByClass(className))]


def sequenceOf(node: Node) -> Scan | None:
    """By its DICOM tags, unless it has been renamed to a sequence; or else by its name, or its file's."""
    path, name = fileOf(node), node.GetName() or ""
    if tagged := _tagged(tuple(dicomFiles(node, MIN_SLICES)), len(_instances(node))):
        description, scan = tagged
        if (description and description in name) or not role_named(name):
            return scan
    return SCANS.get(role_named(name) or role_named(path.name if path else "") or "")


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
    if uid := _dicom(node, "StudyInstanceUID"):
        return uid, ""
    path = fileOf(node)
    name = _SUFFIX.sub("", path.name) if path else node.GetName() or ""
    words = re.findall(r"[^\W_]+", re.sub(r"^\d+: ", "", name).lower())
    first = next((index for index, word in enumerate(words) if role_named(word)), len(words))
    numbered = [word for word in words[first:] if not role_named(word) and re.search(r"\d", word)]
    stem = [word for word in words[:first] + numbered if word not in _PLANES | _CONTRAST]
    return str(path.parent) if path else "", "-".join(stem)


def studyName(inputs: Inputs) -> str:
    node = inputs.reference or next(iter(inputs.images.values()))
    about = patientOf(node)
    if known := [about[key] for key in ("name", "study_date") if key in about]:
        return ", ".join(known)
    (_, stem), path = studyKey(node), fileOf(node)
    spelt = re.search(r"[\W_]+".join(map(re.escape, stem.split("-"))), path.name if path else node.GetName(), re.I)
    if stem and (not path or not stem.isdigit()):
        return spelt[0] if spelt else stem
    return path.parent.name if path else node.GetName()


def patientOf(node: Node) -> dict[str, Any]:
    """What Slicer's DICOM import recorded, and else the files, in the fields of the engine's Patient."""
    series = _series(tuple(dicomFiles(node, MIN_SLICES)))
    return patient_from(lambda tag: _dicom(node, tag) or (series.first.text(tag) if series else ""))


def isSynthetic(node: Node) -> bool:
    """Slicer drops the header's description, by which the files of `btrsuper demo` say so."""
    with suppress(Exception):
        header: Any = nibabel.load(fileOf(node) or "").header
        return bool(header["descrip"].item() == SYNTHETIC_MARK.encode() or node.GetAttribute(SYNTHETIC))
    return bool(node.GetAttribute(SYNTHETIC))


def fileOf(node: Node) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def _grid(node: Node) -> Grid:
    """Its size and spacing only."""
    image = node.GetImageData()
    return Grid(image.GetDimensions() if image else (0, 0, 0), np.diag([*node.GetSpacing(), 1]))


def _dicom(node: Node, tag: str) -> str:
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
    from btrsuper.formats.dicom_roles import role_of_series

    folder = files[0].parent
    with suppress(InputError):
        return series.description, role_of_series(series, folder.name * (len(list(folder.glob("[!.]*"))) == count))
    return None
