"""The study's own views: a column for each sequence and a row for each plane, linked."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np
import vtk

from btrsuper.schema.terms import SCANS, Scan
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass

FIRST_LAYOUT = 8400  # of the ids from here on, one for each arrangement and set of scans
VIEW_GROUP = 84  # linking stays within a group, and so leaves Slicer's own views alone
AXES = {"Axial": (0, 1, 2), "Coronal": (0, 2, 1), "Sagittal": (1, 2, 0)}  # across, up and through each plane
SPACE = "3D"
MARGIN = 1.1
CAMERA_MM = (250, 330, 440)  # from the front and above, on the tumour's side

OnNewView = Callable[[Node, Callable[[], None]], None]  # with what to call once the view has been resized


class Arrangement(Enum):
    AXIAL = "Axial"
    CORONAL = "Coronal"
    SAGITTAL = "Sagittal"
    ALL = "All three"
    SPACE = "3D"

    @property
    def rows(self) -> tuple[str, ...]:
        return tuple(AXES) if self is Arrangement.ALL else (self.value,)


class ViewGrid:
    """Views are made when first needed. `onNewView` then gets each, before it is set up."""

    def __init__(self, scene: Any, onNewView: OnNewView) -> None:
        self._scene, self._onNewView = scene, onNewView
        self._views: dict[tuple[str, Scan], Node] = {}
        self._images: Mapping[Scan, Node] = {}
        self._bounds, self._point = np.array([[-1.0] * 3, [1.0] * 3]), np.zeros(3)
        self._side = 1
        self._pinned: dict[Node, int] = {}
        self._shown: list[tuple[str, Scan]] = []
        self._before = layout.GetViewArrangement() if (layout := self._layoutNode) else None

    @property
    def heightMm(self) -> float:
        """Of the axial slice, as it was last left or stepped to."""
        return float(self._point[2])

    def view(self, row: str, scan: Scan) -> Node:
        return self._views[row, scan]

    def shown(self, without: str | None = None) -> list[Node]:
        return [self._views[row, scan] for row, scan in self._shown if row != without]

    def showCase(self, images: Mapping[Scan, Node], bounds: np.ndarray, point: np.ndarray, how: Arrangement) -> None:
        self._images, self._bounds, self._point, self._shown = images, bounds, point.round(), []
        self._side = 1 if point[0] >= 0 else -1
        self.arrange(how)

    def arrange(self, how: Arrangement) -> None:
        """Each plane stays at the slice that the reader left it on."""
        self._followReader()
        self._shown = [(row, scan) for row in how.rows for scan in self._images]
        for (row, scan), view in self._views.items():
            if row in AXES and (row, scan) not in self._shown:  # an idle view would still be cut at every change
                self._layers(view).SetBackgroundVolumeID(None)
        for row, scan in self._shown:
            if row in AXES:
                self._slice(row, scan)
            else:
                self._space(scan)
        self._layOut(how)

    def step(self, slices: int) -> None:
        """Move the first plane on screen by whole millimetres; in 3D, the axial one."""
        plane = self._shown[0][0] if self._shown[0][0] in AXES else "Axial"
        self._followReader()
        through = AXES[plane][2]
        self._point[through] = np.clip(self._point[through] + slices, *self._bounds[:, through])
        for row, scan in self._shown:
            if row == plane:
                self._views[row, scan].JumpSliceByOffsetting(*self._point)

    def close(self) -> None:
        """Slicer gets its layout back, and these views go."""
        if (layout := self._layoutNode) and self._before is not None:
            _switch(layout, self._before)
        for layers, tag in self._pinned.items():
            layers.RemoveObserver(tag)
        for (row, _), view in self._views.items():
            for node in (view, self._camera(view) if row == SPACE else self._layers(view)):
                if node and node.GetScene():
                    self._scene.RemoveNode(node)
        self._views, self._pinned, self._shown = {}, {}, []

    @property
    def _layoutNode(self) -> Node:
        return self._scene.GetFirstNodeByClass("vtkMRMLLayoutNode")

    def _followReader(self) -> None:
        for row, scan in self._shown:
            if row in AXES:
                through = AXES[row][2]
                self._point[through] = self._views[row, scan].GetSliceToRAS().GetElement(through, 3)

    def _node(self, className: str, row: str, scan: Scan) -> Node:
        """Set up afresh each time, as closing the scene resets every view."""
        view = self._views.get((row, scan))
        if not view:
            view = self._views[row, scan] = self._scene.CreateNodeByClass(className)
            view.UnRegister(None)
        view.SetLayoutName(_name(row, scan))
        view.SetName(_name(row, scan))
        view.SetLayoutLabel(scan.title_case)
        view.SetViewGroup(VIEW_GROUP)
        view.SetSaveWithScene(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
        if not view.GetScene():
            self._onNewView(self._scene.AddNode(view), lambda: self._fit(view, row))
        return view

    def _slice(self, plane: str, scan: Scan) -> None:
        view = self._node("vtkMRMLSliceNode", plane, scan)
        layers = self._layers(view)
        layers.SetSaveWithScene(False)
        layers.SetDoPropagateVolumeSelection(False)  # or any volume that is loaded meanwhile would take its place
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
        layers.SetForegroundVolumeID(None)
        layers.SetLabelVolumeID(None)
        self._pin(plane, scan)
        if layers not in self._pinned:
            self._pinned[layers] = layers.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self._pin(plane, scan))
        modifying = view.StartModify()
        view.SetDefaultOrientation(plane)
        view.SetOrientation(plane)
        view.SetSliceSpacingModeToPrescribed()  # the same step in every column, whatever its slices' thickness
        view.SetPrescribedSliceSpacing(1, 1, 1)
        centre, through = self._bounds.mean(axis=0), AXES[plane][2]
        centre[through] = self._point[through]
        view.SetXYZOrigin(0, 0, 0)
        view.JumpSliceByCentering(*centre)
        self._fit(view, plane)
        view.EndModify(modifying)

    def _pin(self, plane: str, scan: Scan) -> None:
        """A key of Slicer's, or another module, could put any image under this sequence's name."""
        if (plane, scan) in self._shown and self._images[scan].GetScene() and not self._scene.IsClosing():
            self._layers(self._views[plane, scan]).SetBackgroundVolumeID(self._images[scan].GetID())

    def _fit(self, view: Node, row: str) -> None:
        """On resizing, Slicer keeps a view's height in millimetres, and a narrow one loses the sides of the head."""
        if row in AXES:
            pixels = np.maximum(view.GetDimensions()[:2], 1)
            mmPerPixel = MARGIN * (np.ptp(self._bounds, axis=0)[list(AXES[row][:2])] / pixels).max()
            view.SetFieldOfView(*(mmPerPixel * pixels), view.GetFieldOfView()[2])

    def _space(self, scan: Scan) -> None:
        view = self._node("vtkMRMLViewNode", SPACE, scan)
        view.SetLinkedControl(True)
        view.SetUseDepthPeeling(False)  # it would draw the brain several times over
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0, 0, 0)
        view.SetBackgroundColor2(0, 0, 0)
        if camera := self._camera(view):
            centre, side = self._bounds.mean(axis=0), self._side
            camera.SetSaveWithScene(False)
            camera.SetFocalPoint(*centre)
            camera.SetPosition(*(centre + np.multiply(CAMERA_MM, (side, 1, 1))))
            camera.SetViewUp(0, 0, 1)
            camera.ResetClippingRange()

    def _layers(self, view: Node) -> Node:
        """The application adds one for each slice view; a bare scene does not."""
        if not (layers := self._scene.GetSingletonNode(view.GetLayoutName(), "vtkMRMLSliceCompositeNode")):
            layers = self._scene.CreateNodeByClass("vtkMRMLSliceCompositeNode")
            layers.UnRegister(None)
            layers.SetLayoutName(view.GetLayoutName())
            self._scene.AddNode(layers)
        return layers

    def _camera(self, view: Node) -> Node:
        cameras = nodesOfClass(self._scene, "vtkMRMLCameraNode")
        return next((camera for camera in cameras if camera.GetLayoutName() == view.GetLayoutName()), None)

    def _layOut(self, how: Arrangement) -> None:
        if not (layout := self._layoutNode):
            return
        scans = sum(1 << index for index, scan in enumerate(SCANS.values()) if scan in self._images)
        number = FIRST_LAYOUT + (list(Arrangement).index(how) << len(SCANS)) + scans
        if not layout.IsLayoutDescription(number):
            rows = ("".join(_cell(self._views[row, scan]) for scan in self._images) for row in how.rows)
            items = "".join(f'<item><layout type="horizontal">{cells}</layout></item>' for cells in rows)
            layout.AddLayoutDescription(number, f'<layout type="vertical">{items}</layout>')
        _switch(layout, number)


def _switch(layout: Node, number: int) -> None:
    """A view that the reader has enlarged stays so from case to case, but not into another layout."""
    if layout.GetViewArrangement() != number:
        layout.RemoveAllMaximizedViewNodes()
        layout.SetViewArrangement(number)


def _cell(view: Node) -> str:
    return f'<item><view class="{view.GetClassName()}" singletontag="{view.GetLayoutName()}"/></item>'


def _name(row: str, scan: Scan) -> str:
    return f"Review{row}{scan.title_case}"
