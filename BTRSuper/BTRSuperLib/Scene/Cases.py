"""The cases in a scene, kept in step with their nodes whether or not the panel is open."""

from collections.abc import Callable, Iterator
from typing import Any

import vtk

import slicer
from btrsuper.errors import InputError
from BTRSuperLib.Scene import Midline, Views
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass
from BTRSuperLib.Scene.State import FORMAT_ATTRIBUTE, State

Defer = Callable[[Callable[[], None]], None]  # runs a function soon, once the present burst of events is over
Observers = dict[tuple[Node, int], Callable[..., None]]
_MODIFIED, _MOVED = vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLTransformableNode.TransformModifiedEvent
_SCENE_EVENTS = ("NodeAddedEvent", "NodeRemovedEvent", "EndImportEvent", "EndCloseEvent", "EndBatchProcessEvent")
_SEGMENT_EVENTS = ("SourceRepresentationModified", "SegmentAdded", "SegmentRemoved", "SegmentModified")


class Cases:
    """`listeners` are called after anything has changed that a view of the cases could show."""

    def __init__(self, scene: Any, defer: Defer) -> None:
        self.scene, self.listeners = scene, list[Callable[[], None]]()
        self._defer, self._pending, self._closed = defer, False, False
        self._cases: dict[Node, Case] = {}
        self._observed: dict[tuple[Node, int], int] = {}
        self._sagittal: dict[str, bool] = {}
        self.synchronise()

    def __iter__(self) -> Iterator[Case]:
        return iter([case for case in self._all() if not _fault(case)])

    @property
    def unreadable(self) -> list[str]:
        """What the reader is told of each study whose results are damaged or newer. Those are left as they are."""
        return [fault for case in self._all() if (fault := _fault(case))]

    def find(self, inputs: Inputs) -> Case | None:
        return next((case for case in reversed(list(self)) if inputs.images and case.inputs == inputs), None)

    def add(self, inputs: Inputs, state: State) -> Case:
        name = state.name
        taken, unique, number = {case.name for case in self}, name, 1
        while unique in taken:
            number += 1
            unique = f"{name} ({number})"
        case = Case.create(inputs, state.model_copy(update={"name": unique}))
        return self._cases.setdefault(case.node, case)

    def synchronise(self) -> None:
        self._pending = False
        if self._closed:
            return
        self._observe(self._wanted())
        if self.scene.IsBatchProcessing():
            return
        for case in self:
            case.followRuler()
            case.refresh()
            case.markNodes()
            Midline.attachSeries(case.chart, case.series)
        Views.confine(self.scene, list(self))
        for listener in self.listeners:
            listener()

    def close(self) -> None:
        """Stop following the scene."""
        self._closed = True
        self._observe({})

    def _all(self) -> list[Case]:
        nodes = nodesOfClass(self.scene, "vtkMRMLScriptedModuleNode")
        self._cases = {
            node: self._cases.get(node) or Case(node) for node in nodes if node.GetAttribute(FORMAT_ATTRIBUTE)
        }
        return list(self._cases.values())

    def _wanted(self) -> Observers:
        wanted: Observers = {(self.scene, getattr(self.scene, event)): self._changed for event in _SCENE_EVENTS}
        for view in nodesOfClass(self.scene, "vtkMRMLSliceCompositeNode"):
            wanted[view, _MODIFIED] = self._changed
        for view in nodesOfClass(self.scene, "vtkMRMLSliceNode"):
            wanted[view, _MODIFIED] = self._sliceChanged
        for case in self:
            for node in filter(None, (case.node, case.findings)):
                wanted[node, _MODIFIED] = self._changed
            for node in filter(None, (*case.inputs.images.values(), case.inputs.mask, case.segmentation)):
                if node.IsA("vtkMRMLSegmentationNode"):
                    events = [getattr(slicer.vtkSegmentation, name) for name in _SEGMENT_EVENTS]
                else:
                    events = [_MODIFIED, node.ImageDataModifiedEvent]
                wanted |= {(node, event): self._changed for event in (*events, _MOVED)}
            if ruler := case.ruler:
                events = [ruler.PointModifiedEvent, ruler.PointPositionDefinedEvent]
                wanted |= {(ruler, event): self._rulerMoved for event in events}
        return wanted

    def _observe(self, wanted: Observers) -> None:
        for key in self._observed.keys() - wanted.keys():
            key[0].RemoveObserver(self._observed.pop(key))
        for key in wanted.keys() - self._observed.keys():
            self._observed[key] = key[0].AddObserver(key[1], wanted[key])

    def _changed(self, *_: Any) -> None:
        if not self._pending:
            self._pending = True
            self._defer(self.synchronise)

    def _sliceChanged(self, view: Node, _: str) -> None:
        """Scrolling changes nothing here; turning a view may."""
        if self._sagittal.get(view.GetID()) != Views.isSagittal(view):
            self._sagittal[view.GetID()] = Views.isSagittal(view)
            self._changed()

    def _rulerMoved(self, ruler: Node, _: str) -> None:
        for case in self:
            if case.ruler is ruler and not self.scene.IsBatchProcessing():
                case.followRuler()


def _fault(case: Case) -> str | None:
    try:
        case.state  # noqa: B018
    except InputError as error:
        return str(error)
    return None
