"""What readers must not see: whose case and whose draft each is, and the automatic shift."""

from typing import ClassVar

from btrsuper.schema.stored import Record, Stored


class KeyCase(Record):
    source: str  # its name in the cohort
    systems: dict[str, str]  # by draft id
    rightward_mm: float | None  # the automatic shift; None if it was not assessed
    ideal_x_mm: float  # the ideal midline there, in the head frame


class Key(Stored):
    UNREADABLE: ClassVar[str] = "is not the key to a reader study; give the key that `btrsuper assemble-review` wrote"

    study: str
    practice: bool
    systems: list[str]
    cases: dict[str, KeyCase]
