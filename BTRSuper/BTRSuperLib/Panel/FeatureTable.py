"""A table of findings, of the study or of one lesion, that the reader can see in the image and override."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import qt

from btrsuper.findings.declaration import Finding
from btrsuper.findings.edit_keys import EditKey
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import Number, SomeOf
from btrsuper.outputs.tables import value_text
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import NONE
from BTRSuperLib.Panel import Descriptions, ValuesDialog, Widgets

NAME, VALUE, STATUS = range(3)
RESTORE = "Restore the automatic value"
HINT = "Click a row to see it in the image, and a value to change or confirm it."
_TONES = {Status.EDITED: "note", Status.ESTIMATED: "warning"}
_UNCONFIRMED = "An estimate stays out of the Findings until you confirm it by choosing its value."

OnOverride = Callable[[dict[str, Any]], None]
OnShow = Callable[[Finding, Subject], None]


class FeatureTable:
    """Values are chosen from menus, which unlike combo boxes do not change as the wheel scrolls past them."""

    def __init__(self, findings: Iterable[Finding], onOverride: OnOverride, onShow: OnShow, lines: int = 3) -> None:
        self._findings, self._onOverride, self._onShow = list(findings), onOverride, onShow
        self._subject: Subject | None = None
        self._features: dict[Finding, Feature] = {}
        self.keys = [finding.key for finding in self._findings]
        self.table, self.details = Widgets.table(("Feature", "Value", "Status")), Widgets.Details(HINT, lines)
        self.table.rowCount, self.table.minimumHeight = len(self.keys), 130
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(NAME, qt.QHeaderView.Stretch)
        for column, sample in ((VALUE, "centre or bilateral ▾"), (STATUS, Status.NOT_ASSESSED.value)):
            self.table.setColumnWidth(column, self.table.fontMetrics().boundingRect(sample).width() + 14)
        self.table.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        self.table.connect("cellClicked(int,int)", self._clicked)
        self.table.connect("itemSelectionChanged()", self._describe)
        self.menu = qt.QMenu(self.table)
        self.widget = Widgets.column((self.table, 1), self.details.widget)

    def show(self, subject: Subject | None) -> None:
        """A menu that is open is closed, since its choices were for what was on show before."""
        if subject == self._subject:
            return
        self.menu.close()
        features = {finding: finding.of(subject) for finding in self._findings} if subject else {}
        for index, (finding, feature) in enumerate(features.items()):
            if feature != self._features.get(finding):
                self._fillRow(index, finding, feature)
        ofLesion = subject and subject.index is not None and f"Lesion {subject.lesion.id}"
        self.table.horizontalHeaderItem(NAME).setText(ofLesion or "Feature")
        self._subject, self._features = subject, features
        self._describe()

    def _fillRow(self, index: int, finding: Finding, feature: Feature) -> None:
        value = "choose" if feature.value is None else f"{value_text(feature)} {finding.unit}".strip()
        for column, text in enumerate((Descriptions.named(finding), f"{value} ▾", feature.status.value)):
            item = Widgets.setCell(self.table, index, column, text)
            tone = None if column == NAME else _TONES.get(feature.status)
            item.setData(qt.Qt.BackgroundRole, qt.QColor(Widgets.TONES[tone]) if tone else None)
            item.setData(qt.Qt.ForegroundRole, qt.QColor(Widgets.INK) if tone else None)

    def _clicked(self, index: int, column: int) -> None:
        if not (subject := self._subject):
            return
        self._onShow(self._findings[index], subject)
        if column == VALUE:
            self._fillMenu(self._findings[index], subject)
            corner = self.table.visualItemRect(self.table.item(index, column)).bottomLeft()
            self.menu.popup(self.table.viewport().mapToGlobal(corner))

    def _fillMenu(self, finding: Finding, subject: Subject) -> None:
        values, feature, key = finding.values, self._features[finding], _keyOf(finding, subject)
        chosen = feature.value if isinstance(feature.value, list) else [feature.value]

        def setting(value: Any) -> Callable[[], None]:
            return partial(self._onOverride, {str(key): value})

        self.menu.clear()
        if isinstance(values, Number):
            self._addAction("Enter a value…", partial(self._askNumber, finding, subject))
        else:
            for term in values.categories:
                value: Any = term
                if isinstance(values, SomeOf) and term != NONE:
                    value = sorted({*map(str, filter(None, chosen))}.symmetric_difference({term}) - {NONE})
                action = self._addAction(term, setting(value))
                action.checkable, action.checked = True, term in chosen
        self.menu.addSeparator()
        if feature.status is Status.ESTIMATED:
            self._addAction("Confirm the estimate", setting(feature.value))
        self._addAction(RESTORE, setting(None)).enabled = str(key.plainest(subject.result)) in subject.result.overrides

    def _addAction(self, text: str, function: Callable[[], None]) -> Any:
        action = self.menu.addAction(text)
        action.connect("triggered()", lambda: function())
        return action

    def _askNumber(self, finding: Finding, subject: Subject) -> None:
        """With the numbers that may only make sense together with it, such as a lesion's three sizes."""
        related = {
            other: feature
            for other, feature in self._features.items()
            if other is finding
            or (finding.settle and other.settle is finding.settle and isinstance(other.values, Number))
        }
        title = self.table.horizontalHeaderItem(NAME).text()
        if (typed := ValuesDialog.ask(self.table, title, related, finding)) and subject == self._subject:
            self._onOverride({str(_keyOf(one, subject)): value for one, value in typed.items()})

    def _describe(self) -> None:
        index = self.table.currentRow()
        if index < 0 or not self._subject:
            self.details.show("")
            return
        finding = self._findings[index]
        feature = self._features[finding]
        parts = [Descriptions.described(feature.measurements), feature.reason]
        if feature.status is Status.EDITED:
            automatic = value_text(finding.of(self._subject.automatic)) or Status.NOT_ASSESSED
            parts.append(f"automatic: {automatic}" if feature.reason else f"set by you; automatic: {automatic}")
        sentences = [f"{part[0].upper()}{part[1:]}." for part in parts if part]
        if feature.status is Status.ESTIMATED:
            sentences.append(_UNCONFIRMED)
        self.details.show(" ".join(sentences))


def _keyOf(finding: Finding, subject: Subject) -> EditKey:
    return EditKey(finding.key, None if subject.index is None else subject.lesion.id)
