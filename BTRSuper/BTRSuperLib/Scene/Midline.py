"""The midline's nodes: the two surfaces, the plot, and the shift in a displayed slice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import vtk
from vtk.util import numpy_support

import slicer
from btrsuper.imaging.volume import transform
from btrsuper.schema.result import ALARM_SHIFT_MM, Result
from btrsuper.schema.terms import Direction
from BTRSuperLib.Scene.Geometry import asArray
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Segments import colour

MakeNode = Callable[[str], Node]  # a case's node in that role, added if there is none
SHIFT, RIGHTWARD, MEASURED = "Shift (mm)", "Rightward shift (mm)", "Measured"
HEIGHT = "Slice height in the head (mm)"
SCALE = {0: (1.0, 0.75, 0.95), ALARM_SHIFT_MM: (1.0, 0.1, 0.75), 2 * ALARM_SHIFT_MM: (0.5, 0.15, 1.0)}
POINT_SPACING_MM = 1.0


@dataclass(frozen=True)
class SliceReading:
    """The largest shift in a slice, and the height in the head at which it lies."""

    rightwardMm: float
    heightMm: float


def shiftText(shiftMm: float, direction: Direction | None) -> str:
    return f"{shiftMm:.1f} mm" + (f" {direction}" if direction and direction != Direction.NONE else "")


def showSurfaces(node: MakeNode, midlines: Mapping[str, np.ndarray] | None) -> None:
    """Without midlines, as when the registration failed, the surfaces are emptied."""
    for role, key in (("patientMidline", "patient"), ("idealMidline", "ideal")):
        model = node(role)
        model.SetAndObserveTransformNodeID(None)
        model.SetAndObservePolyData(_surface(midlines, key) if midlines else vtk.vtkPolyData())
        model.SetSelectable(False)  # or a ruler dragged in 3D would stick to it
        if model.GetDisplayNode():
            continue
        model.CreateDefaultDisplayNodes()
        display = model.GetDisplayNode()
        display.SetColor(*colour(key))
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(2 if key == "patient" else 1)
        display.SetOpacity(0.85 if key == "patient" else 0.15)
        display.SetAmbient(0.5)
        display.SetDiffuse(0.5)
        if key == "patient":
            display.SetScalarRangeFlag(display.UseManualScalarRange)
            display.SetScalarRange(min(SCALE), max(SCALE))
            display.SetAndObserveColorNodeID(_colourScale(node("shiftColours")).GetID())
            display.SetActiveScalar(SHIFT, vtk.vtkAssignAttribute.POINT_DATA)
            display.SetScalarVisibility(True)
            _addLegend(model)


def showProfile(node: MakeNode, result: Result) -> None:
    table, series, chart = node("profile"), node("series"), node("chart")
    profile = result.midline.profile
    fillPlotTable(table, [row.height_mm for row in profile], [row.shift_mm for row in profile])
    plotSeries(series, table, colour("patient"))
    series.SetMarkerStyle(series.MarkerStyleNone)
    reach = ALARM_SHIFT_MM * (1 + max((abs(row.shift_mm) for row in profile), default=0) // ALARM_SHIFT_MM)
    chart.SetXAxisTitle(f"{HEIGHT}, inferior to superior")
    chart.SetYAxisTitle("left   (mm)   right")
    chart.SetYAxisRangeAuto(False)
    chart.SetYAxisRange(-reach, reach)
    chart.SetLegendVisibility(False)
    chart.SetAxisTitleFontSize(12)
    chart.SetAxisLabelFontSize(11)
    attachSeries(chart, series)


def attachSeries(chart: Node, series: Node) -> None:
    """Slicer's plot view can drop a chart's series while a scene is loading."""
    if chart and series and not chart.HasPlotSeriesNodeID(series.GetID()):
        chart.AddAndObservePlotSeriesNodeID(series.GetID())


def fillPlotTable(node: Node, heightsMm: list[float], shiftsMm: list[float]) -> None:
    table = vtk.vtkTable()
    for name, values in ((HEIGHT, heightsMm), (RIGHTWARD, shiftsMm)):
        table.AddColumn(_named(name, np.array(values, float)))
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)


def plotSeries(series: Node, table: Node, rgb: tuple[float, ...]) -> None:
    series.SetPlotType(series.PlotTypeScatter)
    series.SetXColumnName(HEIGHT)
    series.SetYColumnName(RIGHTWARD)
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetColor(*rgb)


def readSlice(model: Node, sliceNode: Node, result: Result) -> SliceReading | None:
    """Among the measured points of the patient's midline that the view cuts, however it is tilted."""
    surface = model.GetPolyData() if model else None
    if not surface or not surface.GetPointData().GetArray(MEASURED):
        return None
    points = numpy_support.vtk_to_numpy(surface.GetPoints().GetData())
    shifts, measured = (
        numpy_support.vtk_to_numpy(surface.GetPointData().GetArray(key)) for key in (RIGHTWARD, MEASURED)
    )
    plane = asArray(sliceNode.GetSliceToRAS())
    cut = np.flatnonzero(
        (np.abs((points - plane[:3, 3]) @ plane[:3, 2]) <= POINT_SPACING_MM / 2 + 1e-3) & (measured > 0)
    )
    if not len(cut):
        return None
    largest = cut[np.argmax(np.abs(shifts[cut]))]
    heightMm = transform(np.linalg.inv(result.registration.head_to_world), points[largest])[2]
    return SliceReading(float(shifts[largest]), float(heightMm))


def _surface(midlines: Mapping[str, np.ndarray], key: str) -> "vtk.vtkPolyData":
    inside = midlines["inside"]
    number = np.where(inside, np.cumsum(inside).reshape(inside.shape) - 1, -1)
    corners = np.stack([number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]], axis=-1).reshape(-1, 4)
    quads = corners[(corners >= 0).all(axis=1)]
    surface, points, cells = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
    points.SetData(_named("Points", midlines[key][inside].astype(np.float32)))
    cells.SetData(4, numpy_support.numpy_to_vtkIdTypeArray(quads.ravel().astype(np.int64), deep=True))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    if key == "patient":
        shifts = midlines["shift_mm"][inside].astype(np.float32)
        surface.GetPointData().SetScalars(_named(SHIFT, np.abs(shifts)))
        surface.GetPointData().AddArray(_named(RIGHTWARD, shifts))
        surface.GetPointData().AddArray(_named(MEASURED, midlines["measured"][inside].astype(np.uint8)))
    return surface


def _named(name: str, values: np.ndarray) -> "vtk.vtkDataArray":
    array = numpy_support.numpy_to_vtk(values, deep=True)
    array.SetName(name)
    return array


def _colourScale(node: Node) -> Node:
    scale = node.GetColorTransferFunction()
    scale.RemoveAllPoints()
    for shiftMm, rgb in SCALE.items():
        scale.AddRGBPoint(shiftMm, *rgb)
    return node


def _addLegend(model: Node) -> None:
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(model)
    legend.SetTitleText("mm")
    legend.SetLabelFormat("%.0f")
    legend.SetNumberOfLabels(3)
    legend.SetSize(0.13, 0.35)
    legend.SetPosition(0.03, 0.08)
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontSize(6)
    legend.SetVisibility2D(False)
