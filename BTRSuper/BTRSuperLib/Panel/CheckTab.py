"""The second reader: a report, marked statement by statement against the measurements."""

import qt

from btrsuper.errors import InputError
from btrsuper.text.checking import Verdict, check_report
from BTRSuperLib.Case import Case
from BTRSuperLib.Panel import Widgets

HINT = "Paste or type your own report of this study. It stays in this window, and is not saved."
OUT_OF_DATE = "The results are out of date. Update them before checking a report."


class CheckTab:
    def __init__(self) -> None:
        self._case: Case | None = None
        self._checked: object = None
        self.editor, self.marks, self.summary = qt.QPlainTextEdit(), qt.QPlainTextEdit(), Widgets.Banner()
        self.editor.placeholderText, self.editor.tabChangesFocus, self.marks.readOnly = HINT, True, True
        for pane in (self.editor, self.marks):
            pane.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.editor.connect("textChanged()", self._clear)
        self.checkButton = Widgets.button("Check", "Compare each statement with the measurements.", self._check)
        self.findingsButton = Widgets.button("Check the Findings", "Check the Findings tab's text.", self._findings)
        buttons = Widgets.row(self.checkButton, self.findingsButton)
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
        self.editor.setPlainText(self._case.text if self._case else "")
        self._check()

    def _check(self) -> None:
        self._clear()
        case = self._case
        if not case or not case.result:
            return
        self._checked = case.result, case.outOfDate
        if case.outOfDate:
            self.summary.show(OUT_OF_DATE)
            return
        try:
            review = check_report(case.result, str(self.editor.toPlainText()))
        except InputError as error:
            self.summary.show(str(error), "error")
            return
        wrong = any(statement.verdict is Verdict.DISAGREES for statement in review.statements)
        self.marks.setPlainText(str(review))
        self.summary.show(review.summary, "error" if wrong else "note" if review.supported else "warning")
