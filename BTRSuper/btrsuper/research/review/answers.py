"""One reader's answers, as Slicer writes them and the summary reads them. Points are head-frame millimetres."""

import math
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, ClassVar, Self

from pydantic import model_validator

from btrsuper.research.review.questions import OTHER, QUESTIONS, Question
from btrsuper.schema.finding import Point
from btrsuper.schema.stored import Record, Stored

Ends = tuple[Point, Point]


class Changeable(Record):
    def changed(self, **fields: Any) -> Self:
        """A copy that is validated, so that nothing can be saved that could not be loaded."""
        return self.model_validate(dict(self) | fields)


class Answer(Changeable):
    """To one question about one draft. `reasons` and `other` answer its follow-up."""

    choice: str
    reasons: list[str] = []
    other: str = ""


class ShiftKind(StrEnum):
    RULER = "ruler"
    NONE = "no shift"
    UNMEASURABLE = "not measurable"


class Shift(Record):
    kind: ShiftKind
    ruler: Ends | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind is ShiftKind.RULER) != bool(self.ruler):
            raise ValueError("a shift has a ruler exactly if it is of that kind")
        return self

    @property
    def size_mm(self) -> float | None:
        """A ruler's length in the head's axial plane, as the automatic shift is taken."""
        if self.ruler:
            return math.dist(self.ruler[0][:2], self.ruler[1][:2])
        return 0.0 if self.kind is ShiftKind.NONE else None


class CaseAnswers(Changeable):
    """`blind_shift` is `shift` as it stood when the reader first asked to see the drafts and the patient's midline."""

    order: list[str]  # the ids of Report A, B, C...
    shift: Shift | None = None
    blind_shift: Shift | None = None
    rulers: list[Ends] = []
    ratings: dict[str, dict[str, Answer]] = {}  # by draft id and question
    ranking: list[str] = []  # the most useful first
    comment: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for drafts in (self.order, self.ranking, list(self.ratings)):
            _check_among(drafts, self.order)
        for rating in self.ratings.values():
            _check_among(list(rating), QUESTIONS)
            for key, answer in rating.items():
                _check_among([answer.choice], QUESTIONS[key].options)
                _check_among(answer.reasons, _reasons(QUESTIONS[key], answer.choice))
        return self

    def answer(self, draft: str, question: Question) -> Answer | None:
        return self.ratings.get(draft, {}).get(question.key)

    def answered(self, draft: str, question: Question, answer: Answer | None) -> Self:
        """With that answer set or withdrawn. Whatever no longer follows from its choice is dropped."""
        rating = {key: one for key, one in self.ratings.get(draft, {}).items() if key != question.key}
        if answer:
            reasons = [reason for reason in _reasons(question, answer.choice) if reason in answer.reasons]
            rating[question.key] = answer.changed(reasons=reasons, other=answer.other * (OTHER in reasons))
        return self.changed(ratings=self.ratings | {draft: rating})

    def unanswered(self, draft: str) -> list[Question]:
        """A question with a follow-up is answered once a reason is ticked."""
        given = ((question, self.answer(draft, question)) for question in QUESTIONS.values())
        return [one for one, answer in given if not answer or (one.follows_up(answer.choice) and not answer.reasons)]

    @property
    def ranked(self) -> bool:
        return len(self.order) == 1 or len(self.ranking) == len(self.order)

    @property
    def complete(self) -> bool:
        return bool(self.blind_shift) and self.ranked and not any(map(self.unanswered, self.order))


class Answers(Stored):
    UNREADABLE: ClassVar[str] = "is not a reader's answers, or is damaged; restore it from a copy or move it away"

    study: str
    reader: str
    cases: dict[str, CaseAnswers] = {}

    def belong_to(self, study: str, drafts: Mapping[str, Collection[str]]) -> bool:
        """Whether these are answers to that study, which has those draft ids in each case."""
        same = (set(answers.order) == set(drafts.get(case, ())) for case, answers in self.cases.items())
        return self.study == study and all(same)


def _reasons(question: Question, choice: str) -> Collection[str]:
    return question.follow_up.options if question.follow_up and question.follows_up(choice) else ()


def _check_among(given: list[str], allowed: Collection[str]) -> None:
    if len(set(given)) < len(given) or not set(given) <= set(allowed):
        raise ValueError(f"{given} are not distinct members of {list(allowed)}")
