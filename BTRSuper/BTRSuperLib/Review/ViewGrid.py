"""The study's own views: a column for each sequence and a row for each plane, linked."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
import vtk

from btrsuper.vocabulary import SCANS, Scan
from BTRSuperLib.Geometry import Node
from BTRSuperLib.Studies import nodesOfClass
from BTRSuperLib.Views import CAMERA_MM

FIRST_LAYOUT = 8400  # of the ids from here on, one for each arrangement and set of scans
VIEW_GROUP = 84  # linking stays within a group, and so leaves Slicer's own views alone
AXES = {"Axial": (0, 1, 2), "Coronal": (0, 2, 1), "Sagittal": (1, 2, 0)}  # across, up and through each plane
SPACE = "3D"
MARGIN = 1.12
GREY = (0.72, 0.75, 0.8)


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
    """Views are made when first needed. In 3D, each sequence shows its three planes where they were left."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._views: dict[tuple[str, Scan], Node] = {}
        self._sizes: dict[Node, tuple[int, ...]] = {}
        self._tags: dict[Node, int] = {}
        self._images: Mapping[Scan, Node] = {}
        self._bounds, self._point = np.array([[-1.0] * 3, [1.0] * 3]), np.zeros(3)
        self._shown: list[tuple[str, Scan]] = []
        self._before = layout.GetViewArrangement() if (layout := self._layoutNode) else None

    def view(self, row: str, scan: Scan) -> Node:
        return self._views[row, scan]

    def shown(self, without: str | None = None) -> list[Node]:
        return [self._views[row, scan] for row, scan in self._shown if row != without]

    def showCase(self, images: Mapping[Scan, Node], bounds: np.ndarray, point: np.ndarray, how: Arrangement) -> None:
        self._images, self._bounds, self._point, self._shown = images, bounds, point.round(), []
        self.arrange(how)

    def arrange(self, how: Arrangement) -> None:
        """Each plane stays at the slice that the reader left it on."""
        self._followReader()
        self._shown = [(row, scan) for row in how.rows for scan in self._images]
        planes = self._shown
        if how is Arrangement.SPACE:
            planes = [(plane, scan) for plane in AXES for scan in self._images]
        for (row, scan), view in self._views.items():
            if row != SPACE and (row, scan) not in planes:  # an idle view would still be cut at every change
                self._layers(view).SetBackgroundVolumeID(None)
                view.SetSliceVisible(False)
        spaces = {scan: self._space(scan) for row, scan in self._shown if row == SPACE}
        for plane, scan in planes:
            self._slice(plane, scan, spaces.get(scan))
        self._layOut(how)

    def step(self, slices: int) -> None:
        """Move the first plane on screen by whole millimetres; in 3D, the axial one."""
        plane = self._shown[0][0] if self._shown[0][0] in AXES else "Axial"
        self._followReader()
        through = AXES[plane][2]
        self._point[through] = np.clip(self._point[through] + slices, *self._bounds[:, through])
        for scan in self._images:
            self._views[plane, scan].JumpSliceByOffsetting(*self._point)

    def close(self) -> None:
        """Slicer gets its layout back, and these views go."""
        if (layout := self._layoutNode) and self._before is not None:
            layout.SetViewArrangement(self._before)
        for view, tag in self._tags.items():
            view.RemoveObserver(tag)
        for (row, _), view in self._views.items():
            for node in (view, self._camera(view) if row == SPACE else self._layers(view)):
                if node and node.GetScene():
                    self._scene.RemoveNode(node)
        self._views, self._sizes, self._tags, self._shown = {}, {}, {}, []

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
        view.SetLayoutColor(*GREY)
        view.SetViewGroup(VIEW_GROUP)
        view.SetSaveWithScene(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeAxes)
        if not view.GetScene():
            self._scene.AddNode(view)
        return view

    def _slice(self, plane: str, scan: Scan, space: Node) -> None:
        view = self._node("vtkMRMLSliceNode", plane, scan)
        layers = self._layers(view)
        layers.SetSaveWithScene(False)
        layers.SetDoPropagateVolumeSelection(False)  # or any volume that is loaded meanwhile would take its place
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
        layers.SetForegroundVolumeID(None)
        layers.SetLabelVolumeID(None)
        layers.SetBackgroundVolumeID(self._images[scan].GetID())
        modifying = view.StartModify()
        view.SetDefaultOrientation(plane)
        view.SetOrientation(plane)
        view.SetSliceSpacingModeToPrescribed()  # the same step in every column, whatever its slices' thickness
        view.SetPrescribedSliceSpacing(1, 1, 1)
        view.SetSliceResolutionMode(view.SliceResolutionMatchVolumes if space else view.SliceResolutionMatch2DView)
        view.RemoveAllThreeDViewIDs()
        if space:
            view.AddThreeDViewID(space.GetID())
        view.SetSliceVisible(bool(space))
        view.SetSliceEdgeVisibility3D(False)
        centre, through = self._bounds.mean(axis=0), AXES[plane][2]
        centre[through] = self._point[through]
        view.SetXYZOrigin(0, 0, 0)
        view.JumpSliceByCentering(*centre)
        self._fit(view, plane)
        view.EndModify(modifying)
        if view not in self._tags:
            self._tags[view] = view.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self._resized(view, plane))

    def _resized(self, view: Node, plane: str) -> None:
        """Slicer keeps a view's height in millimetres, which in a narrow column cuts off the sides of the head."""
        if view.GetDimensions()[:2] != self._sizes[view]:
            self._fit(view, plane)

    def _fit(self, view: Node, plane: str) -> None:
        self._sizes[view] = view.GetDimensions()[:2]
        pixels = np.maximum(self._sizes[view], 1)
        mmPerPixel = MARGIN * (np.ptp(self._bounds, axis=0)[list(AXES[plane][:2])] / pixels).max()
        view.SetFieldOfView(*(mmPerPixel * pixels), view.GetFieldOfView()[2])

    def _space(self, scan: Scan) -> Node:
        view = self._node("vtkMRMLViewNode", SPACE, scan)
        view.SetLinkedControl(True)
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0, 0, 0)
        view.SetBackgroundColor2(0, 0, 0)
        if camera := self._camera(view):
            centre, side = self._bounds.mean(axis=0), 1 if self._point[0] >= 0 else -1
            camera.SetSaveWithScene(False)
            camera.SetFocalPoint(*centre)
            camera.SetPosition(*(centre + 1.6 * np.multiply(CAMERA_MM, (side, 1, 2))))
            camera.SetViewUp(0, 0, 1)
            camera.ResetClippingRange()
        return view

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
        layout.SetViewArrangement(number)


def _cell(view: Node) -> str:
    return f'<item><view class="{view.GetClassName()}" singletontag="{view.GetLayoutName()}"/></item>'


def _name(row: str, scan: Scan) -> str:
    return f"Review{row}{scan.title_case}"
