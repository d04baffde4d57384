"""A case's pages under their tabs, and the keyboard's way through them."""

from collections.abc import Callable
from functools import partial

import qt

from btrsuper.research.review.study import LETTERS
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.ReaderStudy import Keys
from BTRSuperLib.ReaderStudy.ChoiceBox import DIGITS, ChoiceBox
from BTRSuperLib.ReaderStudy.Logic import ReviewLogic
from BTRSuperLib.ReaderStudy.Pages import Attempt, RankingPage, RatingPage, ShiftPage

DONE = " ✓"


class Form:
    """The tabs are the shift, each report, and the ranking. `onEnd` is called on going on from the last."""

    def __init__(self, logic: ReviewLogic, attempt: Attempt, onEnd: Callable[[], object]) -> None:
        self._logic, self._attempt, self._onEnd = logic, attempt, onEnd
        self.shift, self.rating = ShiftPage(logic, attempt), RatingPage(logic, attempt)
        self.ranking = RankingPage(logic, attempt)
        letters = LETTERS[: len(logic.answers.order)]
        self._titles = ["Shift", *(f"Report {one}" for one in letters), "Ranking" if len(letters) > 1 else "Comments"]
        self.index, self.tabs, self._stack = 0, qt.QTabBar(), qt.QStackedWidget()
        self.tabs.focusPolicy, self.tabs.expanding = qt.Qt.NoFocus, False
        for title in self._titles:
            self.tabs.addTab(title)
        self.tabs.connect("currentChanged(int)", self.goTo)
        for page in (self.shift, self.rating, self.ranking):
            self._stack.addWidget(page.widget)
        self.nextButton = Widgets.button("", "Enter, once the focus is here; or Alt+Right.", self.goOn)
        self.widget = Widgets.column(self.tabs, (self._stack, 1), self.nextButton)
        keys: dict[str, Callable[[], object]] = {key: partial(self._press, key) for key in DIGITS + letters}
        keys |= {"Up": partial(self._move, -1), "Down": partial(self._move, 1)}
        keys |= dict.fromkeys(("Return", "Enter"), self._enter) | dict.fromkeys(("Backspace", "Del"), self._withdraw)
        self._shortcuts = Keys.bind(self.widget, keys)
        self._shortcuts += Keys.bind(self.widget, {"Ctrl+Return": self.goOn})

    @property
    def page(self) -> ShiftPage | RatingPage | RankingPage:
        return self.shift if self.index == 0 else self.rating if self.report is not None else self.ranking

    @property
    def report(self) -> int | None:
        """Which report is being rated, from 0."""
        return self.index - 1 if 0 < self.index < len(self._titles) - 1 else None

    @property
    def done(self) -> list[bool]:
        answers = self._logic.answers
        rated = [not answers.unanswered(draft) for draft in answers.order]
        return [self._logic.revealed, *rated, answers.ranked and self._logic.revealed]

    @property
    def toDo(self) -> str:
        answers, left = self._logic.answers, []
        for index, (title, done) in enumerate(zip(self._titles, self.done, strict=True)):
            if not done and 0 < index <= len(answers.order):
                left.append(f"{LETTERS[index - 1]} ({len(answers.unanswered(answers.order[index - 1]))})")
            elif not done and (index == 0 or not answers.ranked):
                left.append(title.lower())
        return f"To do here: {', '.join(left)}." if left else "This case is finished."

    def show(self) -> None:
        blocked = self.tabs.blockSignals(True)
        for index, (title, done) in enumerate(zip(self._titles, self.done, strict=True)):
            self.tabs.setTabText(index, title + DONE * done)
            self.tabs.setTabEnabled(index, index == 0 or self._logic.revealed)
        self.tabs.currentIndex = self.index
        self.tabs.blockSignals(blocked)
        if self.report is not None:
            self.rating.draft = self._logic.answers.order[self.report]
        self.page.show()
        self._stack.setCurrentWidget(self.page.widget)
        following = [*self._titles, "what is left to do"][self.index + 1]
        self.nextButton.text = f"On to {following}" if self._logic.revealed else "Keep this answer and show the reports"

    def goTo(self, index: int) -> None:
        if 0 <= index < len(self._titles) and (index == 0 or self._logic.revealed):
            self.index = index
            self._attempt(lambda: None)
            self.focus()

    def goToUnfinished(self) -> None:
        self.goTo(self.done.index(False) if not all(self.done) else 0)

    def goOn(self) -> None:
        if self.index == len(self._titles) - 1:
            self._onEnd()
        elif self._attempt(self._logic.reveal):
            self.goTo(self.index + 1)

    def focus(self) -> None:
        """On the first question that is open, or else the first."""
        empty = (part for part in self._boxes if not any(button.checked for button in part.buttons.values()))
        self._focusOn(next((box.widget for box in empty if not box.widget.isHidden()), self.page.stops[0]))

    @property
    def _boxes(self) -> list[ChoiceBox]:
        return [part for part in self.page.parts if isinstance(part, ChoiceBox)]

    @property
    def _focused(self) -> ChoiceBox | None:
        return next((box for box in self._boxes if box.widget.hasFocus()), None)

    def _focusOn(self, widget: Widget) -> None:
        widget.setFocus()
        if widget is not self.nextButton:
            qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.LayoutRequest)  # a follow-up may just have appeared
            self.page.widget.ensureWidgetVisible(widget, 0, 20)

    def _press(self, key: str) -> None:
        """A single choice moves on once it is saved, which on the shift's page it is not until a ruler is drawn."""
        box = self._focused
        if box and box.press(key) and not box.several and any(button.checked for button in box.buttons.values()):
            self._move(1)

    def _withdraw(self) -> None:
        if box := self._focused:
            box.onPick(None)

    def _move(self, steps: int) -> None:
        stops = [*self.page.stops, self.nextButton]
        here = next((index for index, widget in enumerate(stops) if widget.hasFocus()), 0)
        self._focusOn(stops[min(max(here + steps, 0), len(stops) - 1)])

    def _enter(self) -> None:
        if self.nextButton.hasFocus():
            self.goOn()
        else:
            self._move(1)
