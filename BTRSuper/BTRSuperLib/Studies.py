"""Which of the scene's volumes make up one study, and which sequence each is. Where that is unclear, none is picked."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import nibabel

import slicer
from btrsuper.errors import InputError
from btrsuper.imaging.reading import SYNTHETIC_MARK
from btrsuper.imaging.recognition import role_of
from btrsuper.vocabulary import Sequence
from BTRSuperLib.Geometry import Node

SYNTHETIC = "BTRSuper.Synthetic"  # an attribute of the volumes that Sample Data makes
SERIES_DESCRIPTION = "0008,103e"
_SUFFIX = re.compile(r"(\.(nii|nrrd|nhdr|mha|mhd|mgz|img|hdr|gz|dcm))+$", re.IGNORECASE)
_PLANES = {"ax", "axial", "tra", "sag", "sagittal", "cor", "coronal", "2d", "3d"}
_CONTRAST = {"ce", "gd", "gad", "pre", "post"}


@dataclass(frozen=True)
class Inputs:
    """The nodes of one analysis. `mask` is a segmentation or a label volume that replaces the model."""

    images: dict[Sequence, Node] = field(default_factory=dict)
    mask: Node = None

    @property
    def reference(self) -> Node:
        """The volume whose grid results lie on."""
        return self.images.get(Sequence.T1) or self.images.get(Sequence.T1C)

    def check(self) -> None:
        nodes = [*self.images.values(), *([self.mask] if self.mask else [])]
        for node in nodes:
            kinds = ["vtkMRMLScalarVolumeNode"] + ["vtkMRMLSegmentationNode"] * (node is self.mask)
            if not hasattr(node, "GetScene") or not any(map(node.IsA, kinds)) or not node.GetScene():
                raise InputError("Each input must be a volume node in the scene; the mask may also be a segmentation.")
            if nodes.count(node) > 1:
                raise InputError(f"“{node.GetName()}” is chosen twice; give each sequence its own volume.")
        if not self.reference:
            raise InputError("Choose a T1 or T1c volume.")
        if not self.mask and (absent := [name.title_case for name in Sequence if name not in self.images]):
            raise InputError(f"The model needs all four sequences; choose {' and '.join(absent)}, or a segmentation.")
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
    candidates: dict[tuple[str, str], dict[Sequence, list[Node]]] = {}
    for node in nodesOfClass(scene, "vtkMRMLScalarVolumeNode"):
        if node.GetClassName() == "vtkMRMLScalarVolumeNode" and (sequence := sequenceOf(node)):
            candidates.setdefault(studyKey(node), {}).setdefault(sequence, []).append(node)
    studies = {
        key: Inputs({name: found[name][0] for name in Sequence if len(found.get(name, ())) == 1})
        for key, found in candidates.items()
    }
    return {key: inputs for key, inputs in studies.items() if inputs.images}


def nodesOfClass(scene: Any, className: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, className) for index in range(scene.GetNumberOfNodesByClass(className))]


def sequenceOf(node: Node) -> Sequence | None:
    """By the node's name, and failing that by its DICOM series description or its file's name."""
    path = fileOf(node)
    for name in (node.GetName(), _seriesDescription(node), path and path.name):
        if name and (role := _role(name)):
            return Sequence(role) if role in list(Sequence) else None
    return None


def studyKey(node: Node) -> tuple[str, str]:
    """The DICOM study; or else the folder, and what the name says apart from the sequence."""
    if uid := _dicom(node, "StudyInstanceUID"):
        return uid, ""
    path = fileOf(node)
    name = _SUFFIX.sub("", path.name) if path else node.GetName() or ""
    words = re.findall(r"[^\W_]+", re.sub(r"^\d+: ", "", name).lower())
    first = next((index for index, word in enumerate(words) if _role(word)), len(words))
    numbered = [word for word in words[first:] if not _role(word) and re.search(r"\d", word)]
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
    """What Slicer's DICOM import recorded, in the fields of the engine's Patient."""
    name = " ".join(_dicom(node, "PatientName").replace("^", " ").split())
    identifier = _dicom(node, "PatientID")
    about: dict[str, Any] = {"name": f"{name} ({identifier})" if name and identifier else name or identifier}
    about["sex"] = _dicom(node, "PatientSex")
    with suppress(ValueError):
        date = datetime.strptime(_dicom(node, "StudyDate"), "%Y%m%d").date()
        about["study_date"] = date.isoformat()
        born = datetime.strptime(_dicom(node, "PatientBirthDate"), "%Y%m%d").date()
        age = date.year - born.year - ((date.month, date.day) < (born.month, born.day))
        about["age"] = age if 0 < age < 120 else None  # anonymisers invent birth dates
    return {key: value for key, value in about.items() if value}


def isSynthetic(node: Node) -> bool:
    """Slicer drops the header's description, by which the files of `btrsuper demo` say so."""
    with suppress(Exception):
        header: Any = nibabel.load(fileOf(node) or "").header
        return bool(header["descrip"].item() == SYNTHETIC_MARK.encode() or node.GetAttribute(SYNTHETIC))
    return bool(node.GetAttribute(SYNTHETIC))


def fileOf(node: Node) -> Path | None:
    storage = node.GetStorageNode()
    return Path(storage.GetFullNameFromFileName()) if storage and storage.GetFileName() else None


def _role(name: str) -> str | None:
    return role_of(Path(re.sub(r"[/\\:]", " ", name)))


def _dicom(node: Node, tag: str) -> str:
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(node)
    while item:
        if value := hierarchy.GetItemAttribute(item, f"DICOM.{tag}"):
            return str(value)
        item = hierarchy.GetItemParent(item)
    return ""


def _seriesDescription(node: Node) -> str:
    instances, database = (
        (node.GetAttribute("DICOM.instanceUIDs") or "").split(),
        getattr(slicer, "dicomDatabase", None),
    )
    return str(database.instanceValue(instances[0], SERIES_DESCRIPTION)) if instances and database else ""
