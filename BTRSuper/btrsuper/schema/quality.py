"""Whether a person should look at a study before its result is used, and why."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import model_validator

from btrsuper.schema.finding import Fine, Point
from btrsuper.schema.stored import Record


class Aspect(StrEnum):
    """What a doubt is about, the gravest first. One about the shift, outline or ventricles makes them estimates."""

    ATLAS = "atlas"
    SHIFT = "shift"
    OUTLINE = "outline"
    VENTRICLES = "ventricles"
    UNMARKED = "unmarked signal"
    SURGERY = "surgery"
    IMAGE = "image"

    @property
    def seen_on_flair(self) -> bool:
        return self in (Aspect.OUTLINE, Aspect.UNMARKED)

    @property
    def in_doubt(self) -> str:
        """The reason that such an estimate carries."""
        return f"the {self.value} {'are' if self is Aspect.VENTRICLES else 'is'} in doubt"


class Doubt(NamedTuple):
    about: Aspect
    reason: str
    point: Point


class SelfCheck(Record):
    """What the model makes of its own outline. Points are in the head frame, so they hold wherever the scans are moved.

    `expected_dice` is None if nothing was outlined, or if the weights are not those that it was calibrated on.
    """

    doubtful: bool
    expected_dice: Fine | None = None
    least_sure_mm: Point | None = None
    passed_over_mm: Point | None = None  # the likeliest lesion that it did not keep


class Quality(Record):
    """Each of the `reasons` has its entry in `points` and in `about`. `reviewed` says that a reader has looked."""

    review: bool
    reasons: list[str]
    points: list[Point]
    about: list[Aspect]
    expected_dice: Fine | None
    reviewed: bool = False

    @model_validator(mode="after")
    def _in_step(self) -> Self:
        if not len(self.reasons) == len(self.points) == len(self.about):
            raise ValueError("each reason has a point and a subject")
        return self

    @classmethod
    def of(cls, doubts: Iterable[Doubt], expected_dice: float | None) -> Self:
        ranked = sorted(doubts, key=lambda doubt: list(Aspect).index(doubt.about))
        return cls(
            review=bool(ranked),
            reasons=[doubt.reason for doubt in ranked],
            points=[doubt.point for doubt in ranked],
            about=[doubt.about for doubt in ranked],
            expected_dice=expected_dice,
        )

    @property
    def doubts(self) -> list[Doubt]:
        return [Doubt(*parts) for parts in zip(self.about, self.reasons, self.points, strict=True)]

    @property
    def waiting(self) -> bool:
        """Whether a person has still to look."""
        return self.review and not self.reviewed

    @property
    def priority(self) -> tuple[bool, bool, int, float]:
        """Sorts the study that most needs a look first."""
        gravest = list(Aspect).index(self.about[0]) if self.about else len(Aspect)
        return not self.waiting, not self.review, gravest, 1.0 if self.expected_dice is None else self.expected_dice
