"""Which of the scene's volumes make up one study, and which sequence each is. Where that is unclear, none is picked."""

import re
from typing import Any

from btrsuper.schema.terms import SCANS, Modality, Scan
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass
from BTRSuperLib.Scene.Origins import fileOf, patientOf, sequenceOf, studyKey

ALIGNED = "BTRSuper.Aligned"  # an attribute of a case's copies of its sequences, which are no study of their own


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
