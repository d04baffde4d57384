"""An open study: the list of cases, the tools, the form, and the reports."""

from collections.abc import Callable
from functools import partial

import qt

from btrsuper.errors import InputError
from btrsuper.research.review.study import PRACTICE
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.ReaderStudy import Keys
from BTRSuperLib.ReaderStudy.Form import Form
from BTRSuperLib.ReaderStudy.Logic import ReviewLogic
from BTRSuperLib.ReaderStudy.ReportsDock import ReportsDock
from BTRSuperLib.ReaderStudy.ViewGrid import Arrangement

TOGGLES = {
    "segmentation": ("Tumour", "Alt+T", "Yellow: enhancing. Red: other core. Green: T2/FLAIR hyperintensity."),
    "idealMidline": ("Ideal midline", "Alt+I", "Blue: the line between the falx's attachments."),
    "patientMidline": ("Patient's midline", "Alt+M", "Pink: the automatic one, shown after your own measurement."),
}
KEYS = (
    "1 to 7: answer or tick. A, B, C…: rank. Backspace: withdraw.\n"
    "Enter, Down, Up, Tab: move between questions. Alt+Q: back to them.\n"
    "Alt+Right, Alt+Left: next and previous tab. Page Down, Page Up: scroll the report.\n"
    "Alt+N, Alt+P: next and previous case. Alt+U: the next thing to do.\n"
    "Alt+1 to Alt+5: axial, coronal, sagittal, all three, 3D. Alt+Up, Alt+Down: slices.\n"
    "Alt+T, Alt+I, Alt+M: tumour, ideal midline, patient's midline.\n"
    "Alt+R: a ruler. Alt+X: clear the rulers."
)
ALL_DONE = "Every case is finished, and your answers are in {}. You can still change them."


class ReviewPanel:
    def __init__(self, logic: ReviewLogic, onClose: Callable[[], object]) -> None:
        self.logic = logic
        self._keys: dict[str, Callable[[], object]] = {}
        self.message, self.progress, self._keysHelp = Widgets.Banner(), Widgets.label(), Widgets.label(KEYS)
        self.form, self.reports = Form(logic, self.attempt, self.goToUnfinished), ReportsDock(len(logic.answers.order))
        self.caseList, self.viewList = qt.QComboBox(), qt.QComboBox()
        self.caseList.focusPolicy = self.viewList.focusPolicy = qt.Qt.ClickFocus  # or a stray arrow key changes them
        self.caseList.addItems(logic.cases)
        self.caseList.connect("activated(int)", self.openCase)
        self.viewList.addItems([how.value for how in Arrangement])
        self.viewList.toolTip = "Alt+1 to Alt+5"
        self.viewList.connect("activated(int)", self._arrange)
        self.previousButton = self._button("◀", "Alt+P", "The previous case.", partial(self._stepCase, -1))
        self.nextButton = self._button("▶", "Alt+N", "The next case.", partial(self._stepCase, 1))
        self.toDoButton = self._button("To do", "Alt+U", "The next thing that is left to do.", self.goToUnfinished)
        self.toggles = {
            role: self._button(*texts, partial(self.attempt, partial(logic.toggle, role)))
            for role, texts in TOGGLES.items()
        }
        for button in self.toggles.values():
            button.checkable = True
        self.rulerButton = self._button(
            "Ruler", "Alt+R", "Measure between two clicks.", lambda: logic.rulers.place(False)
        )
        clear = partial(self.attempt, logic.clearRulers)
        self.clearButton = self._button("Clear", "Alt+X", "Remove this case's rulers.", clear)
        self.keysButton = self._button(
            "Keys", "Alt+K", KEYS, lambda: self._keysHelp.setVisible(self._keysHelp.isHidden())
        )
        self.closeButton = self._button("Close", "Alt+W", "Close the study. Everything is saved already.", onClose)
        practice = Widgets.Banner()
        self.widget = Widgets.column(
            practice.widget,
            Widgets.row(
                self.previousButton,
                (self.caseList, 1),
                self.nextButton,
                self.toDoButton,
                self.keysButton,
                self.closeButton,
            ),
            Widgets.row((self.viewList, 1), *self.toggles.values(), self.rulerButton, self.clearButton),
            self._keysHelp,
            self.progress,
            self.message.widget,
            (self.form.widget, 1),
        )
        practice.show(PRACTICE if logic.reading.study.practice else None, "note")
        self._keysHelp.hide()
        self._keys |= {f"Alt+{index + 1}": partial(self._arrange, index) for index in range(len(Arrangement))}
        self._keys |= {"Alt+Right": self.form.goOn, "Alt+Left": lambda: self.form.goTo(self.form.index - 1)}
        self._keys |= {"Alt+Up": partial(logic.step, 1), "Alt+Down": partial(logic.step, -1)}
        self._keys |= {"PgDown": partial(self.reports.scroll, 1), "PgUp": partial(self.reports.scroll, -1)}
        self._shortcuts = Keys.bind(self.widget, self._keys | {"Alt+Q": self.form.focus}, everywhere=True)
        logic.onChange = self._changedInViews

    def attempt(self, change: Callable[[], object]) -> bool:
        """The panel then shows what is saved, so an answer that could not be saved never looks given."""
        try:
            change()
        except InputError as error:
            self._show(error)
            return False
        self._show(None)
        return True

    def openCase(self, index: int) -> None:
        def change() -> None:
            self.logic.openCase(self.logic.cases[index])
            self.form.index = 0

        if self.attempt(change):
            self.form.goToUnfinished()

    def goToUnfinished(self) -> None:
        """In this case, or else in the next that has anything left, going round."""
        cases, left = self.logic.cases, self.logic.reading.unfinished()
        here = cases.index(self.logic.case)
        if self.logic.case in left:
            self.form.goToUnfinished()
        elif left:
            self.openCase(min(map(cases.index, left), key=lambda index: (index - here) % len(cases)))

    def close(self) -> None:
        self.widget.hide()
        self.widget.deleteLater()
        self.reports.close()
        self.logic.close()

    def _button(self, text: str, keys: str, tip: str, action: Callable[[], object]) -> Widget:
        """It leaves the focus on the question."""
        button = qt.QToolButton()
        button.text, button.toolTip, button.focusPolicy = text, f"{tip} ({keys})", qt.Qt.NoFocus
        self._keys[keys] = lambda: action()
        button.connect("clicked()", self._keys[keys])
        return button

    def _stepCase(self, steps: int) -> None:
        if 0 <= (index := self.logic.cases.index(self.logic.case) + steps) < len(self.logic.cases):
            self.openCase(index)

    def _arrange(self, index: int) -> None:
        self.attempt(lambda: self.logic.arrange(list(Arrangement)[index]))
        if self.viewList.hasFocus():
            self.form.focus()

    def _changedInViews(self, error: InputError | None) -> None:
        self._show(error)
        if self.logic.answers.shift and not self.logic.revealed:
            self.form.nextButton.setFocus()

    def _show(self, error: InputError | None) -> None:
        logic, reading = self.logic, self.logic.reading
        left, here, count = set(reading.unfinished()), logic.cases.index(logic.case), len(logic.cases)
        for index, case in enumerate(logic.cases):
            state = "finished" if case not in left else "begun" if case in reading.answers.cases else "to do"
            self.caseList.setItemText(index, f"Case {index + 1} of {count}: {state}")
        self.caseList.currentIndex, self.viewList.currentText = here, logic.arrangement.value
        self.previousButton.enabled, self.nextButton.enabled = here > 0, here < count - 1
        self.toDoButton.enabled = bool(left)
        for role, button in self.toggles.items():
            button.enabled, button.checked = logic.offers(role), logic.shows(role)
        self.progress.text = f"{reading.reader}: {count - len(left)} of {count} finished. {self.form.toDo}"
        if error:
            self.message.show(str(error), "error")
        else:
            self.message.show(None if left else ALL_DONE.format(reading.path), "note")
        self.form.show()
        self.reports.show(logic.drafts, self.form.report)
