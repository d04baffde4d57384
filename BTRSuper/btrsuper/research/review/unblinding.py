"""Readers' files joined with the key: who said what of which system, and who measured which shift."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.research.review.answers import Answer, Answers, CaseAnswers, Shift
from btrsuper.research.review.key import Key, KeyCase
from btrsuper.research.review.study import ANSWERS, LETTERS, STUDY


@dataclass(frozen=True)
class Rating:
    """One reader's view of one draft."""

    reader: str
    case: str
    system: str
    letter: str
    answers: dict[str, Answer]
    rank: int | None
    complete: bool  # the whole case, with every other draft and the ranking


@dataclass(frozen=True)
class Visit:
    """One reader's work on one case."""

    reader: str
    case: str
    answers: CaseAnswers
    key: KeyCase

    @property
    def ratings(self) -> Iterator[Rating]:
        given, complete = self.answers, self.answers.complete
        for letter, draft in zip(LETTERS, given.order, strict=False):
            rank = given.ranking.index(draft) + 1 if draft in given.ranking else None
            answers = given.ratings.get(draft, {})
            yield Rating(self.reader, self.case, self.key.systems[draft], letter, answers, rank, complete)

    def rightward_mm(self, shift: Shift | None) -> float | None:
        """Whichever end of a ruler was drawn first, the one nearer the ideal midline is its start."""
        if not shift or not shift.ruler:
            return shift.size_mm if shift else None
        start, end = sorted((point[0] for point in shift.ruler), key=lambda x: abs(x - self.key.ideal_x_mm))
        return math.copysign(shift.size_mm or 0, end - start)


def read_answers(key: Key, sources: Iterable[Path]) -> list[Answers]:
    """A source is a reader's file, a folder of them, or a copy of the study. A reader counts once."""
    drafts = {name: case.systems for name, case in key.cases.items()}
    found: dict[str, tuple[Path, Answers]] = {}
    for path in (path for source in sources for path in _files(source)):
        answers = Answers.load(path)
        if not answers.belong_to(key.study, drafts):
            raise InputError(f"{path} holds answers to another study; give that study's key, or leave the file out.")
        first, earlier = found.setdefault(answers.reader, (path, answers))
        if earlier != answers:
            raise InputError(f"{first} and {path} are different answers by {answers.reader}; give only one of them.")
    return [answers for _, (_, answers) in sorted(found.items())]


def unblind(key: Key, readers: Iterable[Answers]) -> list[Visit]:
    return [
        Visit(answers.reader, name, answers.cases[name], case)
        for answers in readers
        for name, case in key.cases.items()
        if name in answers.cases
    ]


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"{source} does not exist; check the path.")
    folder = source / ANSWERS if (source / STUDY).is_file() else source
    files = [path for path in sorted(folder.glob("*.json")) if not path.name.startswith(".")]
    if source.is_dir() and not files:
        raise InputError(f"{source} holds no answers; give the readers' files, or the study's folder once it is read.")
    return files or [source]
