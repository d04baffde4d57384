"""The study's figures. Systems are compared on finished cases only, so that all have the same readers and cases."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from btrsuper.research.review import statistics
from btrsuper.research.review.answers import Answers
from btrsuper.research.review.key import Key
from btrsuper.research.review.questions import Question
from btrsuper.research.review.statistics import Estimate, Scale, grouped
from btrsuper.research.review.unblinding import Rating, unblind
from btrsuper.schema.result import direction_of
from btrsuper.schema.terms import Direction


@dataclass(frozen=True)
class Agreement:
    alpha: Estimate
    exact: Estimate


@dataclass(frozen=True)
class ShiftPair:
    """Signed, with rightward positive."""

    reader: str
    case: str
    reader_mm: float
    automatic_mm: float

    @property
    def difference_mm(self) -> float:
        """How much further the reader has the midline in the automatic shift's direction.

        A ruler that points the other way counts in full. Under 1 mm a shift has no direction, and sizes are compared.
        """
        return (-1 if self.same_direction is False else 1) * abs(self.reader_mm) - abs(self.automatic_mm)

    @property
    def same_direction(self) -> bool | None:
        directions = {direction_of(self.reader_mm), direction_of(self.automatic_mm)}
        return None if Direction.NONE in directions else len(directions) == 1


class Summary:
    """Where `system` may be None, that means all systems together."""

    def __init__(self, key: Key, readers: Iterable[Answers]) -> None:
        readers = list(readers)
        self.key, self.readers, self.visits = key, [one.reader for one in readers], unblind(key, readers)
        self.ratings = [rating for visit in self.visits for rating in visit.ratings]

    @property
    def ranked(self) -> bool:
        return len(self.key.systems) > 1

    def finished(self, reader: str | None = None) -> int:
        return sum(visit.answers.complete for visit in self.visits if reader in (None, visit.reader))

    def score(self, system: str, question: Question) -> Estimate:
        return self._mean(system, lambda rating: question.score(rating.answers[question.key].choice))

    def share(self, system: str, question: Question, option: str) -> Estimate:
        return self._mean(system, lambda rating: rating.answers[question.key].choice == option)

    def rate(self, system: str, question: Question) -> Estimate:
        """The share of ratings with any hallucination, or any missing feature."""
        return self._mean(system, lambda rating: question.follows_up(rating.answers[question.key].choice))

    def reason_share(self, system: str, question: Question, reason: str) -> Estimate:
        return self._mean(system, lambda rating: reason in rating.answers[question.key].reasons)

    def rank(self, system: str) -> Estimate:
        return self._mean(system, lambda rating: rating.rank or 1)

    def ranked_first(self, system: str) -> Estimate:
        return self._mean(system, lambda rating: rating.rank == 1)

    def agreement(self, system: str | None, question: Question) -> Agreement:
        scale: Scale = "ordinal" if question.ordered else "nominal"
        return self._agreement(system, lambda rating: question.score(rating.answers[question.key].choice), scale)

    def rank_agreement(self, system: str | None) -> Agreement:
        return self._agreement(system, lambda rating: rating.rank or 1, "ordinal")

    @cached_property
    def shifts(self) -> list[ShiftPair]:
        """What readers measured before they saw any draft, whether or not they finished the case."""
        measured = ((visit, visit.rightward_mm(visit.answers.blind_shift)) for visit in self.visits)
        return [
            ShiftPair(visit.reader, visit.case, reader_mm, visit.key.rightward_mm)
            for visit, reader_mm in measured
            if reader_mm is not None and visit.key.rightward_mm is not None
        ]

    @cached_property
    def shift_figures(self) -> dict[str, Estimate]:
        pairs = self.shifts
        limits = statistics.limits_of_agreement([pair.difference_mm for pair in pairs]) or (None, None)
        sided = [(pair.case, pair.same_direction) for pair in pairs if pair.same_direction is not None]
        blind = [(visit.case, visit.rightward_mm(visit.answers.blind_shift)) for visit in self.visits]
        return {
            "bias_mm": statistics.mean(grouped((pair.case, pair.difference_mm) for pair in pairs)),
            "mean_absolute_mm": statistics.mean(grouped((pair.case, abs(pair.difference_mm)) for pair in pairs)),
            "lower_limit_mm": Estimate(limits[0], len(pairs)),
            "upper_limit_mm": Estimate(limits[1], len(pairs)),
            "same_direction": statistics.mean(grouped(sided)),
            "readers_alpha": statistics.alpha(grouped((case, mm) for case, mm in blind if mm is not None), "interval"),
        }

    def _counted(self, system: str | None) -> list[Rating]:
        return [rating for rating in self.ratings if rating.complete and system in (None, rating.system)]

    def _mean(self, system: str, value: Callable[[Rating], float]) -> Estimate:
        return statistics.mean(grouped((rating.case, value(rating)) for rating in self._counted(system)))

    def _agreement(self, system: str | None, value: Callable[[Rating], float], scale: Scale) -> Agreement:
        units = grouped(((rating.case, rating.system), value(rating)) for rating in self._counted(system))
        return Agreement(statistics.alpha(units, scale), statistics.exact_agreement(units))
