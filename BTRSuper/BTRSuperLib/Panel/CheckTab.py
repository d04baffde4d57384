"""The second reader: a report, marked statement by statement against the measurements."""

from html import escape

import qt

from btrsuper.apps.commands.reports import LONGEST_TOLERANCE_MM
from btrsuper.errors import InputError
from btrsuper.language.checking import Review, Verdict, check_report
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Scene.Case import Case

HINT = "Paste or type your own report of this study. It stays in this window, and is not saved."
EMPTY = "There is no report to check yet."
OUT_OF_DATE = "The results are out of date. Update them before checking a report."
OMITTED, SKIPPED = "omitted", "not findings"
# In the order of listing: what needs the reader's attention comes first.
_TONES = {Verdict.DISAGREES: "error", OMITTED: "warning", Verdict.NOT_MEASURABLE: "warning", Verdict.AGREES: "note"}


class CheckTab:
    def __init__(self) -> None:
        self._case: Case | None = None
        self._checked: object = None
        self.editor, self.marks, self.summary = qt.QPlainTextEdit(), qt.QTextEdit(), Widgets.Banner()
        self.editor.placeholderText, self.editor.tabChangesFocus, self.marks.readOnly = HINT, True, True
        for pane in (self.editor, self.marks):
            pane.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.editor.connect("textChanged()", self._clear)
        self.checkButton = Widgets.button("Check", "Compare each statement with the measurements.", self._check)
        self.findingsButton = Widgets.button("Check the Findings", "Check the Findings tab's text.", self._findings)
        self.tolerance = qt.QSpinBox()
        self.tolerance.prefix, self.tolerance.suffix, self.tolerance.maximum = "± ", " mm", LONGEST_TOLERANCE_MM
        self.tolerance.toolTip = "By how much a length may differ from the measurement, beyond its rounding."
        self.tolerance.connect("valueChanged(int)", lambda _: self._checked and self._check())
        buttons = Widgets.row((self.checkButton, 1), (self.findingsButton, 1), self.tolerance)
        self.widget = Widgets.column((self.editor, 1), buttons, self.summary.widget, (self.marks, 2), margin=4)

    def show(self, case: Case | None) -> None:
        """Marks are never left standing beside another study, or measurements that have changed."""
        if case is not self._case:
            self._case = case
            self.editor.setPlainText("")  # which clears the undo history too
            self._clear()
        elif self._checked and case and self._checked != (case.result, case.outOfDate):
            self._check()

    def _clear(self) -> None:
        self._checked = None
        self.marks.setPlainText("")
        self.summary.show(None)

    def _findings(self) -> None:
        self.editor.selectAll()  # so that Undo brings the reader's own report back
        self.editor.insertPlainText(self._case.text if self._case else "")
        self._check()

    def _check(self) -> None:
        self._clear()
        case = self._case
        if not case or not case.result:
            return
        if not self.editor.toPlainText().strip():
            self.summary.show(EMPTY, "note")
            return
        self._checked = case.result, case.outOfDate
        if case.outOfDate:
            self.summary.show(OUT_OF_DATE)
            return
        try:
            review = check_report(case.result, str(self.editor.toPlainText()), self.tolerance.value)
        except InputError as error:
            self.summary.show(str(error), "error")
            return
        wrong = any(statement.verdict is Verdict.DISAGREES for statement in review.statements)
        self.marks.setHtml(_table(review))
        self.summary.show(review.summary, "error" if wrong else "note" if review.supported else "warning")


def _table(review: Review) -> str:
    rows: list[tuple[str, str, tuple[str, ...]]] = [(one.verdict, one.text, one.notes) for one in review.statements]
    rows += [(OMITTED, one.finding, (one.measured,)) for one in review.omissions]
    rows += [(SKIPPED, text, ()) for text in review.skipped]
    cells = []
    for mark, text, notes in sorted(rows, key=lambda row: [*_TONES, SKIPPED].index(row[0])):
        tone = f"background-color: {Widgets.TONES[_TONES[mark]]}; color: {Widgets.INK};" if mark in _TONES else ""
        lines = "<br>".join([escape(text), *(f"<i>{escape(note)}</i>" for note in notes)])
        cells.append(f'<tr><td style="white-space: nowrap; {tone}">{mark}</td><td>{lines}</td></tr>')
    return f'<table cellpadding="2">{"".join(cells)}</table>'
