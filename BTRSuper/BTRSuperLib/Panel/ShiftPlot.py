"""A case's plot of shift against slice inside the panel, with a dot for the slice on screen."""

from typing import Any

import qt

import slicer
from BTRSuperLib.Scene import Midline
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Nodes import Node

DOT_COLOUR = (1.0, 0.5, 0.0)


class ShiftPlot:
    """It draws copies in a scene of its own, so it takes no place in the layout and leaves nothing to be saved."""

    def __init__(self) -> None:
        self._scene = slicer.vtkMRMLScene()
        self._nodes: dict[str, Node] = {}
        self._shown: object = None
        view = self._scene.AddNewNodeByClass("vtkMRMLPlotViewNode")
        view.SetPlotChartNodeID(self.node("chart").GetID())
        view.SetInteractionMode(view.InteractionModeSelectPoints)
        self.widget: Any = slicer.qMRMLPlotView()
        self.widget.setMRMLScene(self._scene)
        self.widget.setMRMLPlotViewNode(view)
        self.widget.minimumHeight = 120
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.widget.setAttribute(qt.Qt.WA_TransparentForMouseEvents)

    def node(self, role: str) -> Node:
        if role not in self._nodes:
            kind = "PlotChart" if role == "chart" else "PlotSeries" if role.lower().endswith("series") else "Table"
            self._nodes[role] = self._scene.AddNewNodeByClass(f"vtkMRML{kind}Node")
        return self._nodes[role]

    def show(self, case: Case, reading: Midline.SliceReading | None) -> None:
        assert case.result
        self.widget.setVisible(len(case.result.midline.profile) > 1)
        if self._shown != case.result.midline.profile:
            self._shown = case.result.midline.profile
            Midline.showProfile(self.node, case.result)
        table, series = self.node("dot"), self.node("dotSeries")
        if reading:
            Midline.fillPlotTable(table, [reading.heightMm] * 2, [reading.rightwardMm] * 2)
            Midline.plotSeries(series, table, DOT_COLOUR)
            series.SetMarkerSize(10)
            Midline.attachSeries(self.node("chart"), series)
        elif self.node("chart").HasPlotSeriesNodeID(series.GetID()):
            self.node("chart").RemovePlotSeriesNodeID(series.GetID())
