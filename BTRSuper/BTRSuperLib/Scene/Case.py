"""One study's results. All of it lives in the scene, so saving, loading and closing need no help."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from btrsuper.apps.worker.messages import Motion
from btrsuper.errors import InputError
from btrsuper.language import wording
from btrsuper.language.document import findings_document
from btrsuper.outputs.tables import vasari_rows
from btrsuper.schema.report import Conflict
from btrsuper.schema.result import Result
from btrsuper.schema.terms import SCANS, Scan, Status
from btrsuper.workflow.corrections import override
from BTRSuperLib.Scene import Fingerprints, Geometry, Masks, Midline, Outputs, Ruler, Tables
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node, textOf
from BTRSuperLib.Scene.Outputs import ROLES
from BTRSuperLib.Scene.Staleness import Staleness, staleness
from BTRSuperLib.Scene.State import State, checksum, inFirstFormat, store, storedText
from BTRSuperLib.Scene.Studies import ALIGNED

OUT_OF_DATE = " (out of date)"
_MARKED = ("profile", "vasari", "lesions", "findings")


class Case:
    """`result` is the engine's Result with the reader's edits and text, or None if the study is only segmented.

    The nodes are `segmentation`, `patientMidline`, `idealMidline`, `ruler`, `profile`, `chart`, `vasari`, `lesions`
    and `findings`; each is None until its step has run. All but the segmentation are views of the result.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._parsed: tuple[str, State] | None = None
        self._writing = False

    @classmethod
    def create(cls, inputs: Inputs, state: State) -> "Case":
        node = inputs.reference.GetScene().CreateNodeByClass("vtkMRMLScriptedModuleNode")
        node.UnRegister(None)
        node.SetName(f"BTRSuper {state.name}")
        store(node, state)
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
    def state(self) -> State:
        """Raises InputError if the node is damaged, or of a newer format."""
        text = storedText(self.node)
        if not self._parsed or text != self._parsed[0]:
            self._parsed = text, State.from_json(text, f"“{self.node.GetName()}”")
        return self._parsed[1]

    @property
    def name(self) -> str:
        return self.state.name

    @property
    def inputs(self) -> Inputs:
        images = {name: node for name in SCANS.values() if (node := self.node.GetNodeReference(name.value))}
        return Inputs(images, self.node.GetNodeReference("mask"))

    @property
    def movedMm(self) -> dict[Scan, float]:
        """The sequences that lie off the reference, as the patient moved, and by how much."""
        return self.state.movedMm

    @property
    def shown(self) -> Inputs:
        """The images that the results lie over: the inputs, with aligned copies in place of those that moved."""
        inputs = self.inputs
        images = inputs.images | {name: self.node.GetNodeReference(f"{name}Aligned") for name in self.movedMm}
        return Inputs({name: node for name, node in images.items() if node}, inputs.mask)

    @property
    def result(self) -> Result | None:
        """Whatever has been typed into the findings node, as in the Texts module, is taken in first."""
        state, typed, scene = self.state, textOf(self.findings), self.node.GetScene()
        # An empty node has only lost its file.
        if state.result and typed and checksum(typed) != state.shownText and scene and not scene.IsImporting():
            self._showText(wording.with_typed(state.result, typed))
        return self.state.result

    @property
    def drafted(self) -> bool:
        return bool(self.result) and (bool(self.findings) or self.rewritten)

    @property
    def text(self) -> str:
        """The Findings as the reader has left them, current or not; `reportText()` checks."""
        return self._measured().text if self.drafted else ""

    @text.setter
    def text(self, text: str) -> None:
        self._showText(wording.with_typed(self._measured(), text))

    @property
    def rewritten(self) -> bool:
        """Whether the Findings differ from the built-in draft."""
        return bool((result := self.result) and result.wording)

    @property
    def conflicts(self) -> list[Conflict]:
        """Where a measurement has changed under a sentence that the reader rewrote."""
        return result.wording.conflicts if (result := self.result) and result.wording else []

    @property
    def outOfDate(self) -> Staleness | None:
        return staleness(self.state, self.inputs, self.segmentation)

    @property
    def segmentationEdited(self) -> bool:
        node = self.segmentation
        return bool(node) and not Fingerprints.same(Masks.fingerprints(node), self.state.segmented)

    def override(self, changes: Mapping[str, Any]) -> Result:
        """As `btrsuper.override`: {"F16": "no", "lesion3.F2": "left"} sets values, and None restores one."""
        result = override(self._measured(), changes)
        self.show(result)
        return result

    def draftFindings(self, afresh: bool = False) -> str:
        """Show the Findings. Only `afresh` discards the reader's typing."""
        self._showText(wording.with_draft(self._measured()) if afresh else self._measured())
        return self.text

    def settleConflicts(self, insert: bool) -> None:
        """The reader has seen the `conflicts`; with `insert` the new wording is added to the text."""
        self._showText(wording.settled(self._measured(), insert))

    def reportText(self) -> str:
        """The text of findings.txt, with the reader's edits. Raises InputError unless it can be relied on."""
        return findings_document(self.currentResult())

    def currentResult(self) -> Result:
        """The result, if it may be copied or exported."""
        self.followRuler()
        result = self._measured()
        if stale := self.outOfDate:
            raise InputError(stale.value)
        if self.conflicts:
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
            if self.findings or result.wording:
                self._showText(result)
            else:
                self.store(result=result)
            Ruler.show(self.output("ruler"), result.midline)
            Midline.showProfile(self.output, result)
            rows = vasari_rows(result)
            Tables.fill(self.output("vasari"), tuple(rows[0]), rows)
            Tables.fill(self.output("lesions"), Tables.LESION_COLUMNS, Tables.lesionRows(result))
            self.markNodes()

    def refresh(self) -> None:
        """Bring what an earlier version stored, or a lost file has emptied, into line with the result."""
        result = self.result
        if result and (inFirstFormat(self.node) or (self.findings and textOf(self.findings) != result.text)):
            self.show(result)
        elif inFirstFormat(self.node):
            self.store()

    def align(self, motions: Mapping[Scan, Motion], afresh: bool) -> None:
        """Keep a copy of each sequence that moved, placed over the reference. The reader's own volumes stay put."""
        self.store(movedMm={name: motion.mm for name, motion in motions.items()})
        for name, source in self.inputs.images.items():
            copy = self.node.GetNodeReference(f"{name}Aligned")
            if name not in motions and copy:
                self.node.GetScene().RemoveNode(copy)
            elif name in motions and (afresh or not copy):
                copy = self.output(f"{name}Aligned")
                copy.SetAttribute(ALIGNED, "1")
                copy.SetName(f"{name.title_case} aligned, {self.name}")  # the views cut a long name in the middle
                copy.SetAndObserveTransformNodeID(None)
                Geometry.fillVolume(copy, Geometry.worldVolume(source).moved(np.array(motions[name].matrix)))
                if (display := source.GetDisplayNode()) and not display.GetAutoWindowLevel():
                    copy.GetDisplayNode().SetAutoWindowLevel(False)
                    copy.GetDisplayNode().SetWindowLevel(display.GetWindow(), display.GetLevel())

    def markNodes(self) -> None:
        """Say in their names whether the nodes are current, for a reader who meets them outside the panel."""
        mark, midline = OUT_OF_DATE if self.outOfDate else "", self.result and self.result.midline
        for node in filter(None, map(self.node.GetNodeReference, _MARKED)):
            node.SetName(node.GetName().removesuffix(OUT_OF_DATE) + mark)
        if self.ruler and midline:
            shift = (
                "Midline shift" if midline.shift_mm is None else Midline.shiftText(midline.shift_mm, midline.direction)
            )
            self.ruler.SetName(f"{shift} (edited){mark}" if midline.status is Status.EDITED else shift + mark)

    def store(self, **changes: Any) -> None:
        state = self.state.model_copy(update=changes)
        with self.writing():
            self._parsed = store(self.node, state), state

    def output(self, role: str) -> Node:
        """The node in that role; a missing one is added."""
        return self.node.GetNodeReference(role) or Outputs.add(self.node, role, self.name, self.inputs.reference)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Observers hear of the changes once, when all are made."""
        was, modifying, self._writing = self._writing, self.node.StartModify(), True
        try:
            yield
        finally:
            self._writing = was
            self.node.EndModify(modifying)

    def _measured(self) -> Result:
        if not self.result:
            raise InputError("The study has not been measured yet; run Measure first.")
        return self.result

    def _showText(self, result: Result) -> None:
        text = result.text
        with self.writing():
            node = self.output("findings")
            self.store(result=result, shownText=checksum(text))
            node.SetText(text)
