"""The result as rows for the reader, in the panel and in table nodes alike."""

from typing import Any

import vtk

from btrsuper.schema.finding import Feature
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import NO, NONE, YES
from BTRSuperLib.Scene.Nodes import Node

Row = dict[str, str]
LESION_COLUMNS = ("Lesion", "Side", "Location", "AP × TV × CC (mm)", "Core (mL)", "Whole (mL)", "RANO (mm)", "Status")


def lesionRows(result: Result) -> list[Row]:
    rows = []
    for number, lesion in enumerate(result.lesions or [], 1):
        size, rano = lesion.size_mm, lesion.rano
        diameters = f"{rano.longest_mm:.0f} × {rano.perpendicular_mm:.0f}" if rano else ""
        cells = (
            str(number),
            str(lesion.side or ""),
            str(lesion.location or ""),
            f"{size.ap:.0f} × {size.tv:.0f} × {size.cc:.0f}" if size else "",
            millilitres(lesion.volumes_ml.core),
            millilitres(lesion.volumes_ml.whole),
            diameters + " (not measurable)" * bool(rano and not lesion.rano_measurable),
            str(lesion.status),
        )
        rows.append(dict(zip(LESION_COLUMNS, cells, strict=True)))
    return rows


def ventricleFeatures(result: Result) -> dict[str, Feature]:
    """The ventricles' three judgements, under the keys that override them."""
    ventricles = result.ventricles
    horns = [horn for horn in ventricles.horns if horn.effaced]
    effaced = [f"{horn.side} {horn.horn}" for horn in horns] + ["fourth ventricle"] * bool(ventricles.fourth_effaced)
    values: dict[str, Any] = {"effaced": effaced or [NONE] if ventricles.horns else None}
    for key in ("asymmetric", "enlarged"):
        values[key] = None if getattr(ventricles, key) is None else YES if getattr(ventricles, key) else NO
    volumes = {key: ml for key in ("left_ml", "right_ml") if (ml := getattr(ventricles, key)) is not None}
    return {
        key: Feature(
            value=value,
            status=Status.EDITED if key in result.overrides else Status.MEASURED if value else Status.NOT_ASSESSED,
            reason=ventricles.reason,
            measurements=volumes,
            point=next((horn.point for horn in horns + ventricles.horns), None),
        )
        for key, value in values.items()
    }


def fill(node: Node, columns: tuple[str, ...], rows: list[Row]) -> None:
    """The node is locked: an edit there could not reach the Findings."""
    table = vtk.vtkTable()
    for name in columns:
        column = vtk.vtkStringArray()
        column.SetName(name)
        for row in rows:
            column.InsertNextValue(row[name])
        table.AddColumn(column)
    node.SetAndObserveTable(table)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)


def millilitres(volume: float | None, unit: str = "") -> str:
    return Status.NOT_ASSESSED.value if volume is None else f"{volume:.1f}{unit}"
