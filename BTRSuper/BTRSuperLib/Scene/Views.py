"""What the slice and 3D views show. One study's overlays never lie on another's images."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

import slicer
from btrsuper.findings.midline.wording import SIGNIFICANT_SHIFT_MM
from btrsuper.schema.finding import Point
from btrsuper.schema.terms import Sequence, Side
from BTRSuperLib.Scene import Masks
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass
from BTRSuperLib.Scene.Origins import studyKey

OVERLAYS = ("segmentation", "patientMidline", "idealMidline", "ruler")
POINTER = "BTRSuper evidence"
NO_VIEW = "none"  # an empty list of views would mean all of them
ALIGNED_COSINE = 0.8
SQUARE_COSINE = 0.01
RULER_VIEW_MM = 130
CAMERA_MM = (280, 220, 120)


@contextmanager
def drawnOnce() -> Iterator[None]:
    """Slicer may draw the views again after every single change to a node; within this it waits until the end."""
    with slicer.util.RenderBlocker() if getattr(slicer, "app", None) else nullcontext():
        yield


def showStudy(scene: Any, inputs: Inputs, case: Case | None, cases: Iterable[Case]) -> bool:
    """Its images in every slice view, its overlays, and no other case's. True if the images had to be changed."""
    showOverlays(case, cases)
    if case and inputs.mask and inputs.mask.IsA("vtkMRMLSegmentationNode") and inputs.mask is not case.segmentation:
        inputs.mask.SetDisplayVisibility(False)  # its copy, which edits go to, takes its place
    hidePointer(scene)
    return showOwnImage(scene, case.shown if case else inputs)


def showOwnImage(scene: Any, inputs: Inputs) -> bool:
    shown = [background(scene, view) for view in nodesOfClass(scene, "vtkMRMLSliceNode")]
    foreign = bool(inputs.images) and any(image not in inputs.images.values() for image in shown)
    if foreign:
        showImage(scene, inputs, Sequence.T1C)
    return foreign


def showOverlays(case: Case | None, cases: Iterable[Case]) -> None:
    for other in cases:
        for node in filter(None, (getattr(other, role) for role in OVERLAYS)):
            node.SetDisplayVisibility(other is case)


def showImage(scene: Any, inputs: Inputs, preferred: Sequence) -> None:
    image = inputs.images.get(preferred) or inputs.reference or next(iter(inputs.images.values()), None)
    if not image:
        return
    for view in nodesOfClass(scene, "vtkMRMLSliceCompositeNode"):
        view.SetBackgroundVolumeID(image.GetID())
        if view.GetForegroundVolumeID() not in [node.GetID() for node in inputs.images.values()]:
            view.SetForegroundVolumeID(None)
        view.SetLabelVolumeID(None)


def confine(scene: Any, cases: list[Case]) -> None:
    """Keep each case's overlays out of the slice views whose image is from another study, or lies off the results.

    The midlines also stay out of sagittal views, which cut them in loops that look like the outline of a lesion.
    """
    slices, others = (nodesOfClass(scene, kind) for kind in ("vtkMRMLSliceNode", "vtkMRMLViewNode"))
    analysed = {node for case in cases for node in (*case.inputs.images.values(), *case.shown.images.values())}
    for case in cases:
        foreign = analysed - set(case.shown.images.values())  # a saved scene puts every study in one folder
        images = {view: background(scene, view) for view in slices}
        own = [view for view, image in images.items() if image not in foreign and belongs(image, case)]
        for role in OVERLAYS:
            allowed = [view for view in own if not (role.endswith("Midline") and isSagittal(view))]
            ids = [] if allowed == slices else [view.GetID() for view in allowed + others] or [NO_VIEW]
            display = (node := getattr(case, role)) and node.GetDisplayNode()
            if display and list(display.GetViewNodeIDs()) != ids:
                display.SetViewNodeIDs(ids)


def isSagittal(view: Node) -> bool:
    return bool(abs(view.GetSliceToRAS().GetElement(0, 2)) >= ALIGNED_COSINE)


def background(scene: Any, view: Node) -> Node:
    layers = scene.GetSingletonNode(view.GetLayoutName(), "vtkMRMLSliceCompositeNode")
    return scene.GetNodeByID(layers.GetBackgroundVolumeID() or "") if layers else None


def belongs(image: Node, case: Case) -> bool:
    own = list(case.inputs.images.values())
    if not image or image in case.shown.images.values():
        return True
    return bool(own) and image not in own and studyKey(image) == studyKey(own[0])


def jump(scene: Any, point: Iterable[float], label: str | None = None) -> None:
    """Bring every slice view to a world point; with a label, mark the point too."""
    point = tuple(point)
    for view in nodesOfClass(scene, "vtkMRMLSliceNode"):
        view.JumpSliceByOffsetting(*point)
    hidePointer(scene)
    if label:
        pointer = scene.GetFirstNodeByName(POINTER) or _addPointer(scene)
        pointer.AddControlPoint(*point, label)


def jumpToRuler(scene: Any, ruler: tuple[Point, Point]) -> None:
    """The axial view closes in on it, so that its two ends can be told apart and dragged."""
    jump(scene, middle := np.mean(ruler, axis=0))
    if view := axialView(scene):
        width, height, depth = view.GetFieldOfView()
        scale = min(1, RULER_VIEW_MM / min(width, height))
        view.SetFieldOfView(scale * width, scale * height, depth)
        view.JumpSliceByCentering(*middle)


def turnTo(scene: Any, image: Node) -> None:
    """Cut along the image's own slices, and not those of whichever volume was loaded last.

    Not so with a tilted gantry: along those slices Slicer finds a spacing of 0, and neither scrolls nor draws overlays.
    """
    if not image:
        return
    axes = np.zeros((3, 3))
    image.GetIJKToRASDirections(axes)
    for view in nodesOfClass(scene, "vtkMRMLSliceNode"):
        if np.allclose(axes.T @ axes, np.eye(3), atol=SQUARE_COSINE):
            view.RotateToVolumePlane(image)
        else:
            view.SetOrientationToDefault()
        width, height, depth = view.GetFieldOfView()
        if np.isclose(depth, 0):  # left by such a series as it was loaded
            view.SetFieldOfView(width, height, image.GetSpacing()[2])


def frame(scene: Any, case: Case) -> None:
    """Open on what matters: the main lesion or else the ruler, and in the axial view any shift to speak of."""
    result, bounds = case.result, [0.0] * 6
    turnTo(scene, case.inputs.reference)
    whole = case.patientMidline if result and (result.automatic or result).midline.profile else None
    (whole or case.inputs.reference or next(iter(case.inputs.images.values()))).GetRASBounds(bounds)
    centre = np.reshape(bounds, (3, 2)).mean(axis=1)
    if result and result.lesions:
        jump(scene, result.lesions[0].centre)
    elif result:
        jump(scene, np.mean(result.midline.ruler, axis=0) if result.midline.ruler else centre)
    elif not result and case.segmentation and Masks.fingerprints(case.segmentation):
        case.segmentation.GetRASBounds(bounds)
        jump(scene, np.reshape(bounds, (3, 2)).mean(axis=1))
    if result and result.midline.ruler and (result.midline.shift_mm or 0) >= SIGNIFICANT_SHIFT_MM and axialView(scene):
        axialView(scene).JumpSliceByOffsetting(*np.mean(result.midline.ruler, axis=0))
    for view in nodesOfClass(scene, "vtkMRMLViewNode"):  # the box and its letters stay where the head is not
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetOrientationMarkerType(view.OrientationMarkerTypeCube)
    # From the front and above, on the lesion's side, so that the midline does not hide it.
    side = -1 if result and result.lesions and result.lesions[0].side is Side.LEFT else 1
    for camera in nodesOfClass(scene, "vtkMRMLCameraNode"):
        camera.SetFocalPoint(*centre)
        camera.SetPosition(*(centre + np.multiply(CAMERA_MM, (side, 1, 1))))
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()


def hidePointer(scene: Any) -> None:
    if pointer := scene.GetFirstNodeByName(POINTER):
        pointer.RemoveAllControlPoints()


def axialView(scene: Any) -> Node:
    """The first slice view on screen that is about axial, or None."""
    for view in nodesOfClass(scene, "vtkMRMLSliceNode"):
        if view.IsMappedInLayout() and abs(view.GetSliceToRAS().GetElement(2, 2)) >= ALIGNED_COSINE:
            return view
    return None


def _addPointer(scene: Any) -> Node:
    pointer, display = slicer.vtkMRMLMarkupsFiducialNode(), slicer.vtkMRMLMarkupsDisplayNode()
    for node in (display, pointer):
        node.SetHideFromEditors(True)
        node.SetSaveWithScene(False)
    display.SetGlyphType(display.StarBurst2D)  # a disc would hide the evidence, or pass for a lesion
    display.SetGlyphScale(8)
    display.SetTextScale(4)
    display.SetPointLabelsVisibility(True)
    display.SetSelectedColor(0.1, 0.6, 1.0)
    pointer.SetName(POINTER)
    pointer.SetLocked(True)
    pointer.SetAndObserveDisplayNodeID(scene.AddNode(display).GetID())
    return scene.AddNode(pointer)
