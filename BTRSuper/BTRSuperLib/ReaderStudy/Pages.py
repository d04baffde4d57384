"""The three kinds of page in a case: the shift, one report's questions, and the ranking with the comment."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import qt

from btrsuper.research.review.answers import Answer, ShiftKind
from btrsuper.research.review.questions import OTHER, QUESTIONS, Question
from btrsuper.research.review.study import LETTERS
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.ReaderStudy.ChoiceBox import ChoiceBox
from BTRSuperLib.ReaderStudy.Logic import ReviewLogic

Attempt = Callable[[Callable[[], object]], bool]  # runs a change, shows what came of it, and says if it succeeded

SHIFT_OPTIONS = {
    ShiftKind.RULER.value: "Draw a ruler",
    ShiftKind.NONE.value: "No shift",
    ShiftKind.UNMEASURABLE.value: "Not measurable",
}
HOW_TO_MEASURE = (
    "To draw the ruler, find the axial slice where the septum pellucidum or third ventricle is furthest displaced. "
    "Click the ideal midline (blue), then that structure, at right angles. Drag either end to correct it. "
    "Double-click a view to enlarge it, and again to put it back."
)
BEFORE = "The reports and the patient's midline are shown once you go on. The study keeps your answer as it is then."


class Page:
    """`parts` are its boxes and text fields, in the order that the keyboard visits them."""

    def __init__(self, logic: ReviewLogic, attempt: Attempt) -> None:
        self._logic, self._attempt = logic, attempt
        self.parts: list[ChoiceBox | Widget] = []

    @property
    def stops(self) -> list[Widget]:
        return [widget for widget in self._widgets if not widget.isHidden()]

    @property
    def _widgets(self) -> list[Widget]:
        return [part.widget if isinstance(part, ChoiceBox) else part for part in self.parts]

    def _build(self, *items: Widget) -> None:
        self.widget = qt.QScrollArea()
        self.widget.widgetResizable, self.widget.frameShape = True, qt.QFrame.NoFrame
        self.widget.focusPolicy = qt.Qt.NoFocus
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.widget.setWidget(Widgets.column(*items, (qt.QWidget(), 1)))
        for first, second in pairwise(self._widgets):
            qt.QWidget.setTabOrder(first, second)


class ShiftPage(Page):
    def __init__(self, logic: ReviewLogic, attempt: Attempt) -> None:
        super().__init__(logic, attempt)
        self.box = ChoiceBox("Midline shift", "How far is the midline displaced?", SHIFT_OPTIONS, self._pick)
        self.reading, self._note = Widgets.label(), Widgets.label()
        Widgets.embolden(self.reading)
        self.parts = [self.box]
        self._build(self.box.widget, Widgets.label(HOW_TO_MEASURE), self.reading, self._note)

    def show(self) -> None:
        shift, blind = self._logic.answers.shift, self._logic.answers.blind_shift
        self.box.show([shift.kind] if shift else [])
        self.reading.text = f"Your ruler: {shift.size_mm:.1f} mm" if shift and shift.ruler else ""
        self._note.text = BEFORE
        if blind:
            given = f"{blind.size_mm:.1f} mm" if blind.ruler else blind.kind.value
            self._note.text = f"Your answer before the reports: {given}. A later one is kept beside it."

    def _pick(self, option: str | None) -> None:
        self._attempt(lambda: self._logic.setShift(ShiftKind(option) if option else None))


class RatingPage(Page):
    """The questions about whichever `draft` it is told to show."""

    def __init__(self, logic: ReviewLogic, attempt: Attempt) -> None:
        super().__init__(logic, attempt)
        self.draft = ""
        self.boxes: dict[str, ChoiceBox] = {}
        self.reasons: dict[str, ChoiceBox] = {}
        self.others: dict[str, Widget] = {}
        for key, question in QUESTIONS.items():
            self.boxes[key] = ChoiceBox(question.title, question.text, question.options, partial(self._pick, question))
            self.parts.append(self.boxes[key])
            if asked := question.follow_up:
                self.reasons[key] = ChoiceBox("", asked.text, asked.options, partial(self._tick, question), True)
                self.others[key] = qt.QLineEdit()
                self.others[key].placeholderText = "What else?"
                self.others[key].connect("textEdited(QString)", partial(self._type, question))
                self.parts += [self.reasons[key], self.others[key]]
        self._build(*self._widgets)

    def show(self) -> None:
        for key, question in QUESTIONS.items():
            answer = self._logic.answers.answer(self.draft, question)
            self.boxes[key].show([answer.choice] if answer else [])
            if question.follow_up:
                reasons, other = (answer.reasons, answer.other) if answer else ([], "")
                self.reasons[key].widget.setVisible(question.follows_up(answer.choice if answer else None))
                self.reasons[key].show(reasons)
                self.others[key].setVisible(OTHER in reasons)
                if self.others[key].text != other:
                    self.others[key].text = other

    def _pick(self, question: Question, option: str | None) -> None:
        answer = self._logic.answers.answer(self.draft, question)
        self._record(question, (answer or Answer(choice=option)).changed(choice=option) if option else None)

    def _tick(self, question: Question, option: str | None) -> None:
        if answer := self._logic.answers.answer(self.draft, question):
            self._record(question, answer.changed(reasons=list(set(answer.reasons) ^ {option}) if option else []))

    def _type(self, question: Question, text: str) -> None:
        if answer := self._logic.answers.answer(self.draft, question):
            self._record(question, answer.changed(other=text))

    def _record(self, question: Question, answer: Answer | None) -> None:
        self._attempt(lambda: self._logic.record(self._logic.answers.answered(self.draft, question, answer)))


class RankingPage(Page):
    def __init__(self, logic: ReviewLogic, attempt: Attempt) -> None:
        super().__init__(logic, attempt)
        reports = {letter: f"Report {letter}" for letter in LETTERS[: len(logic.answers.order)]}
        text = "Pick the reports in order, the most clinically useful first. Pick one again to take it out."
        self.box = ChoiceBox("Ranking", text, reports, self._pick, several=True, keys=LETTERS)
        self.order, self.comment = Widgets.label(), qt.QPlainTextEdit()
        self.comment.tabChangesFocus, self.comment.placeholderText = True, "Comments on this case (optional)"
        self.comment.connect("textChanged()", self._type)
        self.parts = [self.box, self.comment]
        self._build(self.box.widget, self.order, self.comment)
        for widget in (self.box.widget, self.order):
            widget.setVisible(len(reports) > 1)

    def show(self) -> None:
        answers = self._logic.answers
        ranked = [LETTERS[answers.order.index(draft)] for draft in answers.ranking]
        self.box.show(ranked)
        notes = {1: "  (most useful)", len(answers.order): "  (least useful)"}
        places = [f"Report {letter}" for letter in ranked] + ["…"] * (len(answers.order) - len(ranked))
        self.order.text = "\n".join(f"{rank}.  {name}{notes.get(rank, '')}" for rank, name in enumerate(places, 1))
        if self.comment.plainText != answers.comment:
            blocked = self.comment.blockSignals(True)
            self.comment.plainText = answers.comment
            self.comment.blockSignals(blocked)

    def _pick(self, letter: str | None) -> None:
        """Withdrawing takes out the last that was picked."""
        answers = self._logic.answers
        ranking = answers.ranking[:-1]
        if letter:
            draft = answers.order[LETTERS.index(letter)]
            ranking = [one for one in answers.ranking if one != draft] + [draft] * (draft not in answers.ranking)
        self._attempt(lambda: self._logic.record(answers.changed(ranking=ranking)))

    def _type(self) -> None:
        self._attempt(lambda: self._logic.record(self._logic.answers.changed(comment=self.comment.plainText)))
