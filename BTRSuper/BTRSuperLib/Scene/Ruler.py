"""The markups line that shows, and sets, the reported midline shift."""

from typing import Any

import numpy as np

from btrsuper.schema.result import Midline
from BTRSuperLib.Scene.Nodes import Node

TOLERANCE_MM = 0.06  # a result rounds its points to 0.1 mm


def ends(ruler: Node) -> list[list[float]] | None:
    """World points; None until both have been placed."""
    if not ruler or ruler.GetNumberOfDefinedControlPoints() != 2:
        return None
    return [list(ruler.GetNthControlPointPositionWorld(index)) for index in range(2)]


def shows(ruler: Node, midline: Midline) -> bool:
    points = ends(ruler)
    if not points or not midline.ruler:
        return not points and not midline.ruler
    return any(np.abs(np.subtract(order, midline.ruler)).max() <= TOLERANCE_MM for order in (points, points[::-1]))


def show(ruler: Node, midline: Midline) -> None:
    """A ruler that is already in place is left alone, as the reader may be holding it."""
    if not ruler.GetAttribute("BTRSuper.Styled"):
        ruler.SetAttribute("BTRSuper.Styled", "1")
        ruler.CreateDefaultDisplayNodes()
        ruler.GetMeasurement("length").SetEnabled(False)  # the label gives the shift, which is measured in plane
        _style(ruler.GetDisplayNode())
    ruler.SetAndObserveTransformNodeID(None)
    if shows(ruler, midline):
        return
    modifying = ruler.StartModify()
    if not midline.ruler or not ends(ruler):
        ruler.RemoveAllControlPoints()
    for index, point in enumerate(midline.ruler or ()):
        if index < ruler.GetNumberOfControlPoints():
            ruler.SetNthControlPointPositionWorld(index, *point)
        else:
            ruler.AddControlPoint(*point)
    ruler.EndModify(modifying)


def _style(display: Any) -> None:
    display.SetSelectedColor(1.0, 0.6, 0.1)
    display.SetGlyphScale(2.0)
    display.SetLineThickness(0.4)
    display.SetTextScale(3.5)
    display.SetPropertiesLabelVisibility(True)
    display.SetSnapMode(display.SnapModeUnconstrained)
