"""One study's results. All of it lives in the scene, so saving, loading and closing need no help."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any

import numpy as np

from btrsuper.errors import InputError
from btrsuper.findings.editing import override
from btrsuper.language.drafting import draft_findings, findings_document
from btrsuper.language.rewording import document_with
from btrsuper.outputs.tables import vasari_rows
from btrsuper.schema.result import Result
from btrsuper.schema.terms import SCANS, Scan, Sequence, Status
from BTRSuperLib.Scene import Fingerprints, Geometry, Masks, Ruler, Tables
from BTRSuperLib.Scene.Draft import Draft
from BTRSuperLib.Scene.Fingerprints import Fingerprint
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Midline import shiftText
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Studies import ALIGNED

FORMAT = 1
FORMAT_ATTRIBUTE = "BTRSuper.Format"
OUT_OF_DATE = " (out of date)"
LINE = 1024  # characters of the stored registration
ROLES = {
    "segmentation": ("vtkMRMLSegmentationNode", "tumour"),
    "patientMidline": ("vtkMRMLModelNode", "patient's midline"),
    "idealMidline": ("vtkMRMLModelNode", "ideal midline"),
    "shiftColours": ("vtkMRMLProceduralColorNode", "shift colours"),
    "ruler": ("vtkMRMLMarkupsLineNode", "ruler"),
    "profile": ("vtkMRMLTableNode", "shift by slice"),
    "series": ("vtkMRMLPlotSeriesNode", "shift"),
    "chart": ("vtkMRMLPlotChartNode", "shift plot"),
    "vasari": ("vtkMRMLTableNode", "VASARI"),
    "lesions": ("vtkMRMLTableNode", "lesions"),
    "findings": ("vtkMRMLTextNode", "findings"),
    "registration": ("vtkMRMLTextNode", "stored registration"),
    **{f"{name}Aligned": ("vtkMRMLScalarVolumeNode", f"{name.title_case} aligned") for name in Sequence},
}
_MARKED = ("profile", "vasari", "lesions", "findings")


class Staleness(Enum):
    """Why the results no longer describe the scene. The value is what the reader is told."""

    EDITED = "The segmentation has changed. Update the results before using them."
    MOVED = "The images have changed. Update the results before using them."
    REPLACED = "The inputs have changed since the segmentation was made. Analyse again before using the results."


class Case:
    """`result` is the engine's Result with the reader's overrides, or None if the study is only segmented.

    The nodes are `segmentation`, `patientMidline`, `idealMidline`, `ruler`, `profile`, `chart`, `vasari`, `lesions`
    and `findings`; each is None until its step has run.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._parsed: tuple[str, Result | None] = ("", None)
        self._writing = False

    @classmethod
    def create(cls, inputs: Inputs, name: str) -> "Case":
        node = inputs.reference.GetScene().CreateNodeByClass("vtkMRMLScriptedModuleNode")
        node.UnRegister(None)
        node.SetName(f"BTRSuper {name}")
        node.SetAttribute(FORMAT_ATTRIBUTE, str(FORMAT))
        node.SetParameter("name", json.dumps(name))
        inputs.reference.GetScene().AddNode(node)
        for role, source in [*inputs.images.items(), ("mask", inputs.mask)]:
            node.SetNodeReferenceID(str(role), source.GetID() if source else None)
        return cls(node)

    def __getattr__(self, role: str) -> Node:
        if role not in ROLES:
            raise AttributeError(role)
        return self.node.GetNodeReference(role)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *ROLES]

    @property
    def name(self) -> str:
        return str(self.stored("name"))

    @property
    def inputs(self) -> Inputs:
        images = {name: node for name in SCANS.values() if (node := self.node.GetNodeReference(name.value))}
        return Inputs(images, self.node.GetNodeReference("mask"))

    @property
    def movedMm(self) -> dict[Scan, float]:
        """The sequences that lie off the reference, as the patient moved, and by how much."""
        return {SCANS[name]: mm for name, mm in (self.stored("moved") or {}).items()}

    @property
    def shown(self) -> Inputs:
        """The images that the results lie over: the inputs, with aligned copies in place of those that moved."""
        inputs = self.inputs
        images = inputs.images | {name: self.node.GetNodeReference(f"{name}Aligned") for name in self.movedMm}
        return Inputs({name: node for name, node in images.items() if node}, inputs.mask)

    @property
    def result(self) -> Result | None:
        text = self.node.GetParameter("result")
        if text != self._parsed[0]:
            self._parsed = text, Result.model_validate_json(text) if text else None
        return self._parsed[1]

    @property
    def draft(self) -> Draft:
        return Draft.model_validate(self.stored("draft") or {})

    @property
    def text(self) -> str:
        """The Findings as the reader has left them, current or not; `reportText()` checks."""
        return (self.findings.GetText() or "") if self.findings else ""

    @text.setter
    def text(self, text: str) -> None:
        self.output("findings").SetText(text)

    @property
    def rewritten(self) -> bool:
        """Whether the Findings differ from the built-in draft."""
        return bool(self.findings) and self.text != self.draft.text

    @property
    def outOfDate(self) -> Staleness | None:
        """Judged on content, so that undoing an edit makes the results current again."""
        try:
            images, made = imageFingerprints(self.inputs), self.stored("images") or {}
            if not self.segmentation or not Fingerprints.sameVoxels(images, made):
                return Staleness.REPLACED
            if not Fingerprints.same(images, made):
                own = Fingerprints.volumeFingerprint(self.inputs.reference)["place"]
                return (
                    Staleness.MOVED
                    if Fingerprints.samePlace(Masks.place(self.segmentation), own)
                    else Staleness.REPLACED
                )
            if self.inputs.mask and not Fingerprints.same(Masks.fingerprints(self.inputs.mask), self.stored("given")):
                return Staleness.REPLACED
            if self.result and not self.registeredTo(images):
                return Staleness.MOVED
            if self.result and not Fingerprints.same(Masks.fingerprints(self.segmentation), self.stored("measured")):
                return Staleness.EDITED
        except InputError:
            return Staleness.REPLACED
        return None

    @property
    def segmentationEdited(self) -> bool:
        made = self.stored("segmented") or {}
        return bool(self.segmentation) and not Fingerprints.same(Masks.fingerprints(self.segmentation), made)

    def registeredTo(self, images: dict[str, Fingerprint]) -> bool:
        """Whether the stored registration, and the result's points, are of these images where they now lie."""
        return Fingerprints.same(images, self.stored("registered") or {})

    def override(self, changes: Mapping[str, Any]) -> Result:
        """As `btrsuper.override`: {"F16": "no"} sets a value and {"F16": None} restores it. Everything follows."""
        result = override(self._measured(), changes)
        self.show(result)
        return result

    def draftFindings(self, afresh: bool = False) -> str:
        """Draft the Findings or bring them up to date. Only `afresh` discards the reader's typing."""
        draft = self.draft if self.findings and not afresh else Draft()
        self._setDraft(*draft.follow(self.text if draft.lines else "", draft_findings(self._measured())))
        return self.text

    def settleConflicts(self, insert: bool) -> None:
        """The reader has seen `draft.conflicts`; with `insert` the new wording is added to the text."""
        self._setDraft(*self.draft.settled(self.text, insert))

    def reportText(self) -> str:
        """The text of findings.txt, with the reader's edits. Raises InputError unless it can be relied on."""
        result = self.currentResult()
        return document_with(result, self.text) if self.findings else findings_document(result)

    def currentResult(self) -> Result:
        """The result, if it may be copied or exported."""
        self.followRuler()
        result = self._measured()
        if stale := self.outOfDate:
            raise InputError(stale.value)
        if self.findings and self.draft.conflicts:
            raise InputError("A measurement has changed under a sentence that you rewrote. Check the Findings first.")
        return result

    def followRuler(self) -> None:
        """Take the shift from the ruler if it was moved. One that cannot be a shift is put back."""
        result, points = self.result, Ruler.ends(self.ruler)
        if self._writing or not result or not points or Ruler.shows(self.ruler, result.midline):
            return
        try:
            usable = not self.ruler.GetParentTransformNode() and self.outOfDate in (None, Staleness.EDITED)
            self.show(override(result, {"ruler": points}) if usable else result)
        except InputError:
            self.show(result)

    def show(self, result: Result) -> None:
        """Store a result, and bring the ruler, the tables and any Findings into line with it."""
        with self.writing():
            self._parsed = json.dumps(result.model_dump(mode="json")), result
            self.node.SetParameter("result", self._parsed[0])
            Ruler.show(self.output("ruler"), result.midline)
            rows = vasari_rows(result)
            Tables.fill(self.output("vasari"), tuple(rows[0]), rows)
            Tables.fill(self.output("lesions"), Tables.LESION_COLUMNS, Tables.lesionRows(result))
            if self.findings:
                self.draftFindings()
            self.markNodes()

    def align(self, motions: Mapping[str, Any], afresh: bool) -> None:
        """Keep a copy of each sequence that moved, placed over the reference. The reader's own volumes stay put."""
        self.store(moved={name: motion["mm"] for name, motion in motions.items()})
        for name, source in self.inputs.images.items():
            copy = self.node.GetNodeReference(f"{name}Aligned")
            if name not in motions and copy:
                self.node.GetScene().RemoveNode(copy)
            elif name in motions and (afresh or not copy):
                copy = self.output(f"{name}Aligned")
                copy.SetAttribute(ALIGNED, "1")
                copy.SetName(f"{name.title_case} aligned, {self.name}")  # the views cut a long name in the middle
                copy.SetAndObserveTransformNodeID(None)
                Geometry.fillVolume(copy, Geometry.worldVolume(source).moved(np.array(motions[name]["matrix"])))
                if (display := source.GetDisplayNode()) and not display.GetAutoWindowLevel():
                    copy.GetDisplayNode().SetAutoWindowLevel(False)
                    copy.GetDisplayNode().SetWindowLevel(display.GetWindow(), display.GetLevel())

    def markNodes(self) -> None:
        """Say in their names whether the nodes are current, for a reader who meets them outside the panel."""
        mark, midline = OUT_OF_DATE * bool(self.outOfDate), self.result and self.result.midline
        for node in filter(None, map(self.node.GetNodeReference, _MARKED)):
            node.SetName(node.GetName().removesuffix(OUT_OF_DATE) + mark)
        if self.ruler and midline:
            shift = "Midline shift" if midline.shift_mm is None else shiftText(midline.shift_mm, midline.direction)
            self.ruler.SetName(shift + " (edited)" * (midline.status is Status.EDITED) + mark)

    @property
    def storedRegistration(self) -> bytes:
        return base64.b64decode(self.registration.GetText() or "") if self.registration else b""

    @storedRegistration.setter
    def storedRegistration(self, content: bytes) -> None:
        text = base64.b64encode(content).decode()
        self.output("registration").SetText("\n".join(text[at : at + LINE] for at in range(0, len(text), LINE)))

    def stored(self, key: str) -> Any:
        return json.loads(self.node.GetParameter(key) or "null")

    def store(self, **values: Any) -> None:
        for key, value in values.items():
            self.node.SetParameter(key, json.dumps(value))

    def output(self, role: str) -> Node:
        """The node in that role; a missing one is added, in the case's folder."""
        if node := self.node.GetNodeReference(role):
            return node
        (className, title), scene = ROLES[role], self.node.GetScene()
        node = scene.AddNewNodeByClass(className, scene.GenerateUniqueName(f"{self.name} {title}"))
        if node.IsA("vtkMRMLTextNode"):
            node.SetForceCreateStorageNode(True)  # a file keeps line breaks and any script
        self.node.SetNodeReferenceID(role, node.GetID())
        if not node.GetHideFromEditors():
            hierarchy = scene.GetSubjectHierarchyNode()
            item = hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
            hierarchy.SetItemParent(item, self._folder(hierarchy, role))
        return node

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Observers hear of the changes once, when all are made."""
        was, modifying, self._writing = self._writing, self.node.StartModify(), True
        try:
            yield
        finally:
            self._writing = was
            self.node.EndModify(modifying)

    def _folder(self, hierarchy: Any, newRole: str) -> int:
        sibling = self.segmentation if newRole != "segmentation" else self.vasari
        if sibling and (item := hierarchy.GetItemByDataNode(sibling)):
            return int(hierarchy.GetItemParent(item))
        beside = hierarchy.GetItemByDataNode(self.inputs.reference)
        parent = hierarchy.GetItemParent(beside) if beside else hierarchy.GetSceneItemID()
        return int(hierarchy.CreateFolderItem(parent, self.node.GetName()))

    def _measured(self) -> Result:
        if not self.result:
            raise InputError("The study has not been measured yet; run Measure first.")
        return self.result

    def _setDraft(self, draft: Draft, text: str) -> None:
        with self.writing():
            self.store(draft=draft.model_dump(mode="json"))
            self.text = text


def imageFingerprints(inputs: Inputs) -> dict[str, Fingerprint]:
    return {name.value: Fingerprints.volumeFingerprint(node) for name, node in inputs.images.items()}
