"""Findings in other words than the built-in draft's: a reader's, or a language model's."""

from typing import Literal

from btrsuper.schema.stored import Record


class Line(Record):
    """A drafted sentence. The closing one has no section."""

    section: str | None
    text: str
    sources: tuple[str, ...]


class Conflict(Record):
    """What the draft said when the reader rewrote it, and what it would say now: None if nothing."""

    was: Line
    now: Line | None


class Wording(Record):
    """`draft` is the built-in draft from which the text descends."""

    author: Literal["reader", "llm"]
    text: str
    model: str | None = None
    draft: list[Line] = []
    conflicts: list[Conflict] = []
