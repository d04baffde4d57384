"""The lesion table, and the volumes of the whole segmentation."""

from collections.abc import Callable

import qt

from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import Result
from BTRSuperLib.Panel import Descriptions, Widgets
from BTRSuperLib.Scene import Tables

HINT = "Click a lesion to go to it. The first one's side and location are F2 and F1 under VASARI."


class LesionsTab:
    def __init__(self, onShow: Callable[[int, Lesion], None]) -> None:
        self._onShow, self._lesions = onShow, list[Lesion]()
        headings = tuple(name.replace(" (", "\n(") for name in ("", *Tables.LESION_COLUMNS[1:]))
        self.table, self.details, self.totals = Widgets.table(headings), Widgets.Details(HINT, 6), Widgets.label()
        self.table.minimumHeight = 100
        self.table.horizontalHeader().minimumSectionSize = 20
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self.table.connect("cellClicked(int,int)", lambda index, _: self._onShow(index + 1, self._lesions[index]))
        self.table.connect("itemSelectionChanged()", self._describe)
        self.widget = Widgets.column(self.totals, (self.table, 1), self.details.widget, margin=4)

    def show(self, result: Result) -> None:
        rows, self._lesions = Tables.lesionRows(result), result.lesions or []
        self.table.rowCount = len(rows)
        for index, cells in enumerate(rows):
            for column, text in enumerate(cells.values()):
                Widgets.setCell(self.table, index, column, text.replace(" (not measurable)", "*"))
        self.totals.text = Descriptions.totals(result)
        self._describe()

    def _describe(self) -> None:
        index = self.table.currentRow()
        chosen = 0 <= index < len(self._lesions)
        self.details.show("\n".join(Descriptions.lesionDetails(self._lesions[index])) if chosen else "")
