"""The kinds of value that a finding takes. Each reads what a reader gives, whether typed or as text."""

import math
from dataclasses import dataclass
from typing import Any

from btrsuper.errors import Code, InputError
from btrsuper.schema.vasari import NO, NONE, YES


def bad_edit(cause: str, remedy: str) -> InputError:
    return InputError(cause, remedy, Code.BAD_EDIT)


def contradiction(one: str, other: str, edits: Any) -> InputError:
    return bad_edit(f"{one} {edits[one]!r} contradicts {other} {edits[other]!r}", "change or undo one of them")


@dataclass(frozen=True)
class OneOf:
    categories: tuple[str, ...]

    def parse(self, key: str, value: Any) -> str:
        term = " ".join(str(no_or_yes(value) if isinstance(value, bool) else value).lower().split())
        if term not in self.categories:
            raise bad_edit(f"{value!r} is not a value of {key}", f"choose from {', '.join(self.categories)}")
        return term


@dataclass(frozen=True)
class SomeOf:
    """A list of categories, which is ["none"] if it has no other."""

    categories: tuple[str, ...]

    def parse(self, key: str, value: Any) -> list[str]:
        parts = value if isinstance(value, list | tuple | set) else str(value).replace(";", ",").split(",")
        chosen = {OneOf(self.categories).parse(key, part) for part in parts}
        if NONE in chosen and len(chosen) > 1:
            raise bad_edit(f"{key} cannot be {NONE} and something else", "choose one or the other")
        return [term for term in self.categories if term in chosen] or [NONE]


@dataclass(frozen=True)
class Number:
    """From 0 to `most`. `unit` is as UCUM writes it, and empty for a count."""

    unit: str
    most: float
    decimals: int = 1

    def parse(self, key: str, value: Any) -> float:
        try:
            number = float(str(value).lower().strip().removesuffix(self.unit.lower()))
        except ValueError:
            number = math.nan
        if not 0 <= number <= self.most or (self.decimals == 0 and not number.is_integer()):
            kind = {"mm": "millimetres", "mL": "millilitres", "": "a count"}.get(self.unit, self.unit)
            example = "6.5" if self.decimals else "2"
            raise bad_edit(
                f"{value!r} is not a value of {key}", f"give {kind} from 0 to {self.most:g}, such as {example}"
            )
        return round(number, self.decimals)


Values = OneOf | SomeOf | Number

NO_OR_YES = OneOf((NO, YES))
DIAMETER = Number("mm", 300)
VOLUME = Number("mL", 2000, decimals=3)


def no_or_yes(true: bool | None) -> str | None:
    if true is None:
        return None
    return YES if true else NO
