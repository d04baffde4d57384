"""The result as rows for the reader, in the panel and in table nodes alike."""

import vtk

from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from BTRSuperLib.Scene.Nodes import Node

Row = dict[str, str]
NOT_MEASURABLE = " (not measurable)"
LESION_COLUMNS = ("Lesion", "Side", "Location", "AP × TV × CC (mm)", "Core (mL)", "Whole (mL)", "RANO (mm)", "Status")


def lesionRows(result: Result) -> list[Row]:
    rows = []
    for lesion in result.lesions or []:
        size, rano = lesion.size_mm, lesion.rano
        diameters = f"{rano.longest_mm:.0f} × {rano.perpendicular_mm:.0f}" if rano else ""
        cells = (
            str(lesion.id),
            str(lesion.side or ""),
            str(lesion.location or ""),
            f"{size.ap:.0f} × {size.tv:.0f} × {size.cc:.0f}" if size else "",
            millilitres(lesion.volumes_ml.core),
            millilitres(lesion.volumes_ml.whole),
            diameters + NOT_MEASURABLE if rano and not lesion.rano_measurable else diameters,
            str(lesion.status),
        )
        rows.append(dict(zip(LESION_COLUMNS, cells, strict=True)))
    return rows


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


def millilitres(volume: float | None) -> str:
    return Status.NOT_ASSESSED.value if volume is None else f"{volume:.1f}"
