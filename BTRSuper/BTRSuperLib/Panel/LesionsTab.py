"""The lesions by their ids, and under them all the findings of the one that is chosen."""

from collections.abc import Callable

import qt

from btrsuper.findings.registry import OF_A_LESION
from btrsuper.findings.subject import Subject
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import Result
from BTRSuperLib.Panel import Descriptions, Widgets
from BTRSuperLib.Panel.FeatureTable import FeatureTable, OnOverride, OnShow
from BTRSuperLib.Scene import Tables

COLUMNS = Tables.LESION_COLUMNS[:-1]  # each value has its status in the table below
MOST_ROWS = 3  # on show at once


class LesionsTab:
    def __init__(self, onOverride: OnOverride, onShowFinding: OnShow, onShow: Callable[[Lesion], None]) -> None:
        self._onShow, self._showing = onShow, False
        self._result: Result | None = None
        self._chosenId: int | None = None
        self.totals = Widgets.label()
        self.table = Widgets.table(tuple(name.replace(" (", "\n(") for name in COLUMNS))
        self.table.toolTip = "A lesion keeps its number when the segmentation is edited. * Not measurable by RANO."
        self.table.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)  # or the table below would cover it
        self.table.horizontalHeader().minimumSectionSize = 20
        self.table.horizontalHeader().stretchLastSection = True
        self.table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self._rowHeight = self.table.fontMetrics().height() + 4
        self.table.verticalHeader().minimumSectionSize = self.table.verticalHeader().defaultSectionSize = (
            self._rowHeight
        )
        self.table.connect("cellClicked(int,int)", lambda *_: self._chosen())
        self.table.connect("itemSelectionChanged()", self._chosen)
        self.features = FeatureTable(OF_A_LESION, onOverride, onShowFinding, lines=2)
        self.features.table.minimumHeight = 4 * self._rowHeight
        self._lesions = Widgets.column(self.table, (self.features.widget, 1))
        self.widget = Widgets.column(self.totals, (self._lesions, 1), margin=4)
        self.widget.layout().addStretch(0)

    def show(self, result: Result | None) -> None:
        """The choice stays with its lesion, wherever that now is in the list."""
        if result == self._result:
            return
        self._result, self._showing = result, True
        rows = Tables.lesionRows(result) if result else []
        self.table.rowCount = len(rows)
        for index, cells in enumerate(rows):
            for column, name in enumerate(COLUMNS):
                Widgets.setCell(self.table, index, column, cells[name].replace(Tables.NOT_MEASURABLE, "*"))
        ids = [lesion.id for lesion in result.lesions or []] if result else []
        self.table.selectRow(ids.index(self._chosenId) if self._chosenId in ids else 0)
        frame = self.table.horizontalHeader().sizeHint.height() + 2 * self.table.frameWidth
        self.table.setFixedHeight(frame + min(len(rows), MOST_ROWS) * self._rowHeight)
        self._showing = False
        self._lesions.setVisible(bool(rows))
        self.totals.text = Descriptions.totals(result) if result else ""
        self._showFeatures()

    def _chosen(self) -> None:
        if not self._showing and (subject := self._showFeatures()):
            self._onShow(subject.lesion)

    def _showFeatures(self) -> Subject | None:
        subjects = Subject.lesions(self._result) if self._result else []
        subject = subjects[max(self.table.currentRow(), 0)] if subjects else None
        self._chosenId = subject.lesion.id if subject else None
        self.features.show(subject)
        return subject
