"""The one error that users are meant to see."""

from collections.abc import Mapping
from enum import StrEnum


class Code(StrEnum):
    """The kind of a fault, by which a program acts on it and an interface gives a remedy in its own terms."""

    BAD_INPUT = "bad-input"  # any that has no code of its own
    NO_SCANS = "no-scans"  # nothing was given, or nothing was recognised
    SEVERAL_CANDIDATES = "several-candidates"  # for the scan or mask that is the error's subject
    UNCLEAR_LABELS = "unclear-labels"
    BAD_WEIGHTS = "bad-weights"
    NO_LLM_MODEL = "no-llm-model"
    DAMAGED = "damaged"  # a stored file is missing or cannot be read
    NEWER_FORMAT = "newer-format"
    BAD_EDIT = "bad-edit"
    READERS_WORK = "readers-work"  # going on would lose what a reader typed, painted or overrode
    CORRECTED_MASK = "corrected-mask"  # a folder's mask has changed since it was measured
    IN_USE = "in-use"  # another program has the file or the folder


class InputError(ValueError):
    """Bad input. The message is one sentence that names the file, the cause and the remedy.

    An error with a code of its own has its `remedy` apart from its `cause`. Any other has the whole sentence as its
    cause. `subject` is what the remedy is about, such as the name of a sequence.
    """

    def __init__(self, cause: str, remedy: str = "", code: Code = Code.BAD_INPUT, subject: str = "") -> None:
        super().__init__(cause, remedy, code, subject)
        self.cause, self.remedy, self.code, self.subject = cause, remedy, code, subject

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}." if self.remedy else self.cause

    def with_remedies(self, remedies: Mapping[Code, str]) -> "InputError":
        """The same fault with an interface's own remedy for it, in which {subject} is filled in."""
        if self.code not in remedies:
            return self
        return InputError(self.cause, remedies[self.code].format(subject=self.subject), self.code, self.subject)
