"""The Findings: an editor, the measurements behind the sentence at the cursor, and conflicts to settle."""

import qt

from btrsuper.language.wording import sentence_at
from btrsuper.schema.report import Conflict
from BTRSuperLib.Panel import Descriptions, Widgets
from BTRSuperLib.Scene.Case import Case

HINT = "Click a sentence to see its measurements. What you type is kept when the draft changes."
OWN_WORDS = "Your own words: BTRSuper does not change or check them."


class FindingsTab:
    def __init__(self) -> None:
        self._case: Case | None = None
        self._showing = False
        self.editor, self.details, self.conflicts = qt.QPlainTextEdit(), Widgets.Details(HINT, 4), Widgets.Banner()
        self.editor.placeholderText = "Not drafted yet: press Draft findings under Inputs and single steps."
        self.editor.minimumHeight, self.editor.tabChangesFocus = 110, True
        self.editor.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.editor.connect("textChanged()", self._typed)
        self.editor.connect("cursorPositionChanged()", self._describe)
        self.keepButton = Widgets.button("My text is right", "Leave the text as it is.", lambda: self._settle(False))
        self.insertButton = Widgets.button("Add the new wording", "Yours stays too.", lambda: self._settle(True))
        self._choices = Widgets.row(self.keepButton, self.insertButton)
        self.footer = Widgets.row((self.details.widget, 1))
        parts = (self.conflicts.widget, self._choices, (self.editor, 1), self.footer)
        self.widget = Widgets.column(*parts, margin=4)

    def show(self, case: Case | None) -> None:
        other, self._case = case is not self._case, case
        text, conflicts = case.text if case else "", case.conflicts if case else []
        self._showing = True
        if other or text != self._text:
            position, scroll = self.editor.textCursor().position(), self.editor.verticalScrollBar().value
            self.editor.setPlainText(text)  # which clears the undo history, so no other study's text can come back
            if not other:
                cursor = self.editor.textCursor()
                cursor.setPosition(min(position, self.editor.document().characterCount() - 1))
                self.editor.setTextCursor(cursor)
                self.editor.verticalScrollBar().value = scroll
            else:
                self.details.show("")
        self._showing = False
        if self.details.text:
            self._describe()
        self.editor.readOnly = not (case and case.drafted)
        self.conflicts.show("\n".join(map(_explained, conflicts)))
        self._choices.setVisible(bool(conflicts))
        self.insertButton.enabled = any(conflict.now for conflict in conflicts)

    @property
    def _text(self) -> str:
        return str(self.editor.toPlainText())

    def _typed(self) -> None:
        if self._case and self._case.drafted and not self._showing:
            self._case.text = self._text

    def _describe(self) -> None:
        if self._showing or not self._case or not (result := self._case.result):
            return
        text, units = self._text, self.editor.textCursor().position()
        position = len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))  # Qt counts in UTF-16
        sentence = sentence_at(result, position)
        described = "\n".join(Descriptions.basis(sentence, result)) if sentence else OWN_WORDS
        self.details.show(described)

    def _settle(self, insert: bool) -> None:
        if self._case:
            self._case.settleConflicts(insert)


def _explained(conflict: Conflict) -> str:
    if conflict.now:
        return f"A sentence that you changed would now read: “{conflict.now.text}”"
    return f"A sentence that you changed no longer applies: “{conflict.was.text}”"
