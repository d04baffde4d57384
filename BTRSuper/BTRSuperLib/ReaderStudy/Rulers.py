"""A reader's rulers: one for the midline shift, and any number of others."""

import math
from collections.abc import Callable
from typing import Any

import vtk

import slicer
from btrsuper.research.review.answers import CaseAnswers, Ends, Shift, ShiftKind
from btrsuper.schema.result import Midline
from BTRSuperLib.ReaderStudy.CaseNodes import keepPrivate, remove
from BTRSuperLib.Scene import Ruler
from BTRSuperLib.Scene.Nodes import Node

LINE = "vtkMRMLMarkupsLineNode"
OTHER_COLOUR = (0.45, 1.0, 1.0)
TEXT_SCALE = 2.8  # for a view that is a quarter of the usual width


class Rulers:
    """`onChange` is called when one has been drawn, moved or deleted, but not while it is being dragged."""

    def __init__(self, scene: Any, onChange: Callable[[], None]) -> None:
        self._scene, self._onChange = scene, onChange
        self.shiftNode: Node = None
        self._tags: dict[Node, list[int]] = {}
        self._dragging = False
        self._sceneTag = scene.AddObserver(scene.NodeRemovedEvent, self._nodeRemoved)

    @property
    def otherNodes(self) -> list[Node]:
        return [node for node in self._tags if node is not self.shiftNode]

    @property
    def shift(self) -> Shift | None:
        ends = Ruler.ends(self.shiftNode)
        return Shift.model_validate({"kind": ShiftKind.RULER, "ruler": ends}) if ends else None

    @property
    def others(self) -> list[list[list[float]]]:
        return [ends for node in self.otherNodes if (ends := Ruler.ends(node))]

    def show(self, answers: CaseAnswers) -> None:
        """Those that were saved, and no others."""
        self._clear()
        if answers.shift and answers.shift.ruler:
            self._add(answers.shift.ruler, forShift=True)
        for ends in answers.rulers:
            self._add(ends, forShift=False)

    def place(self, forShift: bool) -> Node:
        """The next two clicks in a view draw a ruler. One for the shift takes the place of the last."""
        self._stopPlacing()
        for node in list(self._tags):
            if not Ruler.ends(node) or (forShift and node is self.shiftNode):
                self._drop(node)
        node = self._add(None, forShift)
        selection, interaction = self._singleton("Selection"), self._singleton("Interaction")
        selection.SetReferenceActivePlaceNodeClassName(LINE)
        selection.SetActivePlaceNodeID(node.GetID())
        interaction.SetPlaceModePersistence(False)
        interaction.SetCurrentInteractionMode(interaction.Place)
        return node

    def close(self) -> None:
        self._scene.RemoveObserver(self._sceneTag)
        self._clear()

    def _add(self, ends: Ends | None, forShift: bool) -> Node:
        node = self._scene.AddNewNodeByClass(LINE, "Ruler")
        Ruler.show(node, Midline(ruler=ends))
        keepPrivate(node)
        node.GetDisplayNode().SetTextScale(TEXT_SCALE)
        if forShift:
            self.shiftNode = node
        else:
            node.GetDisplayNode().SetSelectedColor(*OTHER_COLOUR)
        self._label(node)
        events = (node.PointModifiedEvent, node.PointPositionDefinedEvent, node.PointRemovedEvent)
        self._tags[node] = [
            *(node.AddObserver(event, lambda *_: self._moved(node)) for event in events),
            node.AddObserver(node.PointStartInteractionEvent, lambda *_: self._drag(True)),
            node.AddObserver(node.PointEndInteractionEvent, lambda *_: self._drag(False)),
        ]
        return node

    def _label(self, node: Node) -> None:
        ends, shift = Ruler.ends(node), self.shift if node is self.shiftNode else None
        lengthMm = shift.size_mm if shift else ends and math.dist(*ends)
        node.SetName(f"{lengthMm:.1f} mm" if ends else " ")

    def _moved(self, node: Node) -> None:
        self._label(node)
        if not self._dragging and not self._scene.IsClosing():
            self._onChange()

    def _drag(self, dragging: bool) -> None:
        self._dragging = dragging
        if not dragging:
            self._onChange()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _nodeRemoved(self, scene: Any, event: str, node: Node) -> None:
        """Deleting a ruler from its menu withdraws it; closing the scene does not."""
        if node in self._tags:
            self._forget(node)
            if not scene.IsClosing():
                self._onChange()

    def _clear(self) -> None:
        self._stopPlacing()
        self._dragging = False
        for node in list(self._tags):
            self._drop(node)

    def _drop(self, node: Node) -> None:
        self._forget(node)
        remove(node)

    def _forget(self, node: Node) -> None:
        for tag in self._tags.pop(node):
            node.RemoveObserver(tag)
        if node is self.shiftNode:
            self.shiftNode = None

    def _stopPlacing(self) -> None:
        interaction = self._singleton("Interaction")
        if interaction.GetCurrentInteractionMode() == slicer.vtkMRMLInteractionNode.Place:
            interaction.SwitchToViewTransformMode()

    def _singleton(self, kind: str) -> Node:
        return self._scene.GetNodeByID(f"vtkMRML{kind}NodeSingleton")
