"""The folder that readers get. Nothing in it names a patient or a system, or gives the automatic shift."""

from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, ClassVar

from pydantic import Field

from btrsuper.schema.stored import Record, Stored
from btrsuper.schema.terms import Detail, Scan

STUDY, ANSWERS = "study.json", "answers"
TUMOUR, MIDLINES = "tumour.nii.gz", "midlines.npz"
LETTERS = ascii_uppercase  # Report A, B, C...
PRACTICE = "PRACTICE STUDY: its answers are not results."

CaseId = Annotated[str, Field(pattern=r"^case-\d+$")]  # also the name of its folder


def image_name(scan: Scan) -> str:
    return f"{scan.value}.nii.gz"


class StudyCase(Record):
    """Its images and overlays lie in the head frame."""

    windows: dict[Scan, tuple[float, float]] = Field(min_length=1)  # each scan that it has, from black to white
    detail: Detail
    has_midlines: bool
    drafts: dict[str, str] = Field(min_length=1, max_length=len(LETTERS))  # under random ids


class ReaderStudy(Stored):
    UNREADABLE: ClassVar[str] = "is missing or damaged; choose the folder that `btrsuper assemble-review` wrote"

    study: str  # a random id, which the key and the answers repeat
    practice: bool
    cases: dict[CaseId, StudyCase] = Field(min_length=1)

    @classmethod
    def in_folder(cls, folder: Path) -> "ReaderStudy":
        return cls.load(folder / STUDY)
