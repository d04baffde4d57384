"""Which of the scene's volumes make up one study, and which sequence each is. Where that is unclear, none is picked."""

import re
from typing import Any

from btrsuper.formats.ranking import Candidate, best_of, is_fat_image
from btrsuper.schema.result import PassedOver
from btrsuper.schema.terms import SCANS, Modality, Scan
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass
from BTRSuperLib.Scene.Origins import candidateOf, fileOf, patientOf, sequenceOf, studyKey

ALIGNED = "BTRSuper.Aligned"  # an attribute of a case's copies of its sequences, which are no study of their own


def findStudies(scene: Any) -> dict[tuple[str, str], Inputs]:
    """In the order of loading. Each sequence has its best candidate, and is left empty if two are as good."""
    studies = {
        key: Inputs({name: found[name][0] for name in SCANS.values() if len(found.get(name, ())) == 1})
        for key, found in _best(scene).items()
    }
    return {key: inputs for key, inputs in studies.items() if inputs.images}


def undecided(scene: Any, inputs: Inputs) -> str | None:
    """The candidates for each sequence that is still empty because there are several."""
    own = studyKey(inputs.reference) if inputs.images else None
    lines = [
        f"{name.title_case} could be {' or '.join(f'“{node.GetName()}”' for node in nodes)}."
        for key, found in _best(scene).items()
        for name, nodes in found.items()
        if own in (key, None) and len(nodes) > 1 and name not in inputs.images
    ]
    return " ".join([*lines, "Choose under Inputs; a sequence that is left empty is not used."]) if lines else None


def passedOver(inputs: Inputs) -> list[PassedOver]:
    """The study's other candidates for its sequences."""
    own, passed = _candidates(inputs.reference.GetScene()).get(studyKey(inputs.reference), {}), []
    for name, rivals in own.items():
        _, reasons = best_of(name, rivals)
        otherwise = f"another {name.title_case} was chosen" if name in inputs.images else "not chosen"
        unused = [one for one in rivals if one.source not in inputs.images.values()]
        passed += [PassedOver(name=one.name, reason=reasons.get(one, otherwise)) for one in unused]
    return passed


def _best(scene: Any) -> dict[tuple[str, str], dict[Scan, list[Node]]]:
    return {
        key: {name: [one.source for one in best_of(name, rivals)[0]] for name, rivals in found.items()}
        for key, found in _candidates(scene).items()
    }


def _candidates(scene: Any) -> dict[tuple[str, str], dict[Scan, list[Candidate]]]:
    """A CT counts only in a study that has no MRI."""
    candidates: dict[tuple[str, str], dict[Scan, list[Candidate]]] = {}
    for node in nodesOfClass(scene, "vtkMRMLScalarVolumeNode"):
        scanned = node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetAttribute(ALIGNED)
        if scanned and (sequence := sequenceOf(node)) and not is_fat_image(one := candidateOf(node, sequence)):
            candidates.setdefault(studyKey(node), {}).setdefault(sequence, []).append(one)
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
