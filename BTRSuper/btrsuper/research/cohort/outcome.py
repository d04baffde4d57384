"""What became of a case."""

from dataclasses import dataclass
from enum import StrEnum

from btrsuper.errors import Code, InputError

_REMEDIES = {  # in place of those that speak of other commands and their options
    Code.SEVERAL_CANDIDATES: "choose one in a list's column `{subject}`",
    Code.NO_SCANS: "name the images in a list's columns `t1`, `t1c`, `t2`, `flair` or `ct`",
    Code.READERS_WORK: "move the case's folder away to analyse it afresh",
    Code.CORRECTED_MASK: "run the same command again, which measures it",
}


class State(StrEnum):
    ANALYSED = "analysed"
    UP_TO_DATE = "up to date"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    """`message` can name a patient or a path; `step`, at which the case failed, never does."""

    case: str
    state: State
    step: str = ""
    message: str = ""
    trace: str = ""

    @classmethod
    def failure(cls, case: str, step: str, error: InputError) -> "Outcome":
        if error.code is Code.READERS_WORK:
            step = "Keeping a reader's edits"
        return cls(case, State.FAILED, step, str(error.with_remedies(_REMEDIES)))
