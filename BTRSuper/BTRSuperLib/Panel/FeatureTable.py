"""A table of values that the reader can see in the image and override."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import qt

from btrsuper.findings.editing import LONGEST_DIAMETER_MM
from btrsuper.outputs.tables import value_text
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import NONE, Definition
from BTRSuperLib.Panel import Descriptions, Widgets

NAME, VALUE, STATUS = range(3)
RESTORE = "Restore the automatic value"
HINT = "Click a row to see it in the image, and a value to change or confirm it."
_TONES = {Status.EDITED: "note", Status.ESTIMATED: "warning"}
_UNCONFIRMED = "An estimate stays out of the Findings until you confirm it by choosing its value."


class FeatureTable:
    """Values are chosen from menus, which unlike combo boxes do not change as the wheel scrolls past them."""

    def __init__(
        self,
        definitions: Mapping[str, Definition],
        onOverride: Callable[[dict[str, Any]], None],
        onShow: Callable[[str, Feature], None],
    ) -> None:
        self._definitions, self._onOverride, self._onShow = definitions, onOverride, onShow
        self._features: Mapping[str, Feature] = {}
        self._automatic: Mapping[str, Feature] = {}
        self.keys = list(definitions)
        self.table, self.details = Widgets.table(("Feature", "Value", "Status")), Widgets.Details(HINT, 3)
        self.table.rowCount, self.table.minimumHeight = len(self.keys), 130
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(NAME, qt.QHeaderView.Stretch)
        for column, sample in ((VALUE, "centre or bilateral ▾"), (STATUS, Status.NOT_ASSESSED.value)):
            self.table.setColumnWidth(column, self.table.fontMetrics().boundingRect(sample).width() + 14)
        self.table.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self.table.connect("cellClicked(int,int)", self._clicked)
        self.table.connect("itemSelectionChanged()", self._describe)
        self.menu = qt.QMenu(self.table)
        self.widget = Widgets.column((self.table, 1), self.details.widget, margin=4)

    def show(self, features: Mapping[str, Feature], automatic: Mapping[str, Feature]) -> None:
        for index, key in enumerate(self.keys):
            feature, definition = features[key], self._definitions[key]
            if feature == self._features.get(key):
                continue
            value = value_text(feature) + " mm" * (not definition.categories and feature.value is not None)
            cells = (f"{key} {definition.name}" if key[0] == "F" else definition.name, f"{value or 'choose'} ▾")
            for column, text in enumerate((*cells, feature.status.value)):
                item, tone = Widgets.setCell(self.table, index, column, text), _TONES.get(feature.status)
                marked = tone and column != NAME
                item.setData(qt.Qt.BackgroundRole, qt.QColor(Widgets.TONES[str(tone)]) if marked else None)
                item.setData(qt.Qt.ForegroundRole, qt.QColor(Widgets.INK) if marked else None)
        self._features, self._automatic = features, automatic
        self._describe()

    def _clicked(self, index: int, column: int) -> None:
        key = self.keys[index]
        self._onShow(key, self._features[key])
        if column == VALUE:
            self._fillMenu(key)
            corner = self.table.visualItemRect(self.table.item(index, column)).bottomLeft()
            self.menu.popup(self.table.viewport().mapToGlobal(corner))

    def _fillMenu(self, key: str) -> None:
        definition, feature = self._definitions[key], self._features[key]
        chosen = feature.value if isinstance(feature.value, list) else [feature.value]
        self.menu.clear()
        for term in definition.categories:
            value: Any = term
            if definition.several and term != NONE:
                value = [
                    other for other in definition.categories if other != NONE and (other in chosen) != (other == term)
                ]
            action = self._addAction(term, partial(self._onOverride, {key: value}))
            action.checkable, action.checked = True, term in chosen
        if not definition.categories:
            self._addAction("Enter a length…", partial(self._askLength, key))
        self.menu.addSeparator()
        if feature.status is Status.ESTIMATED:
            self._addAction("Confirm the estimate", partial(self._onOverride, {key: feature.value}))
        self._addAction(RESTORE, partial(self._onOverride, {key: None})).enabled = feature.status is Status.EDITED

    def _addAction(self, text: str, function: Callable[[], None]) -> Any:
        action = self.menu.addAction(text)
        action.connect("triggered()", lambda: function())
        return action

    def _askLength(self, key: str) -> None:
        dialog, features = qt.QInputDialog(self.table), self._features
        dialog.windowTitle = "BTRSuper"
        dialog.setInputMode(qt.QInputDialog.DoubleInput)
        dialog.setLabelText(f"{self._definitions[key].name}, in millimetres")
        dialog.setDoubleRange(0, LONGEST_DIAMETER_MM)
        dialog.setDoubleDecimals(1)
        dialog.setDoubleValue(features[key].value or 0)
        if dialog.exec_() and features == self._features:
            self._onOverride({key: dialog.doubleValue()})
        dialog.deleteLater()

    def _describe(self) -> None:
        index = self.table.currentRow()
        if index < 0 or not self._features:
            self.details.show("")
            return
        key = self.keys[index]
        feature, automatic = self._features[key], self._automatic[key]
        parts = [Descriptions.described(feature.measurements), feature.reason]
        if feature.status is Status.EDITED:
            parts.append(f"set by you; automatic: {value_text(automatic) or Status.NOT_ASSESSED}")
        sentences = [f"{part[0].upper()}{part[1:]}." for part in parts if part]
        self.details.show(" ".join(sentences + [_UNCONFIRMED] * (feature.status is Status.ESTIMATED)))
