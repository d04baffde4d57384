"""One reader at work on a study: their order of the drafts, what they have left to do, and saving."""

import hashlib
import re
import unicodedata
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.research.review.answers import Answers, CaseAnswers
from btrsuper.research.review.study import ANSWERS, ReaderStudy

LONGEST_NAME = 40
_NAME = re.compile(rf"\w[\w .-]{{0,{LONGEST_NAME - 1}}}")


def reader_id(name: str) -> str:
    """The same however the name is capitalised or spaced, as file systems differ on that."""
    folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    if not _NAME.fullmatch(folded):
        raise InputError(f"Give a reader's name or code of up to {LONGEST_NAME} letters, digits, spaces or hyphens.")
    return folded


class Reading:
    """`answers` is always what the reader's file holds."""

    def __init__(self, folder: Path, reader: str) -> None:
        self.folder, self.study, self.reader = folder, ReaderStudy.in_folder(folder), reader_id(reader)
        self.path = folder / ANSWERS / f"reader-{self.reader}.json"
        self._saved = self._on_disk()
        fresh = Answers(study=self.study.study, reader=self.reader)
        self.answers = fresh if self._saved is None else Answers.load(self.path)
        drafts = {name: case.drafts for name, case in self.study.cases.items()}
        if self.answers.reader != self.reader or not self.answers.belong_to(self.study.study, drafts):
            raise InputError(f"{self.path} holds answers of another study or reader; move it away.")
        if self._saved is None:  # a folder that cannot be written to is found before any work is done
            self._save(fresh)

    def of(self, case: str) -> CaseAnswers:
        def lot(draft: str) -> bytes:
            return hashlib.sha256(f"{self.reader}/{case}/{draft}".encode()).digest()

        return self.answers.cases.get(case) or CaseAnswers(order=sorted(self.study.cases[case].drafts, key=lot))

    def record(self, case: str, answers: CaseAnswers) -> None:
        if answers != self.of(case):
            self._save(self.answers.model_copy(update={"cases": self.answers.cases | {case: answers}}))

    def unfinished(self) -> list[str]:
        return [case for case in self.study.cases if case not in self.answers.cases or not self.of(case).complete]

    def _save(self, answers: Answers) -> None:
        try:
            if self._on_disk() not in (self._saved, None):
                raise InputError(f"{self.path} was changed by another program or Slicer; open the study again.")
            answers.save(self.path)
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"{self.path} was not saved: {cause}; check permissions and free space.") from error
        self.answers, self._saved = answers, answers.as_json().encode()

    def _on_disk(self) -> bytes | None:
        return self.path.read_bytes() if self.path.is_file() else None
