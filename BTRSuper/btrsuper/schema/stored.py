"""Strict records, and JSON files of them that carry their version and are replaced whole or not at all."""

import json
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.schema.migrations import Step, migrated


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A class whose format changes adds a step to MIGRATIONS, and gives `format` a higher default."""

    UNREADABLE: ClassVar[str]  # the cause and the remedy, to follow the file's name, with a semicolon between them
    NAME: ClassVar[str] = ""  # if the file always has this name, its folder may be given instead
    MIGRATIONS: ClassVar[tuple[Step, ...]] = ()

    format: int = 1

    def as_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        path = self._file(path)
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(self.as_json().encode())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        path = cls._file(path)
        try:
            return cls.from_json(path.read_bytes(), path)
        except OSError as error:
            raise cls.unreadable(path) from error

    @classmethod
    def from_json(cls, text: str | bytes, source: object) -> Self:
        """In this or any earlier format. `source` names it in messages."""
        try:
            return cls.model_validate(migrated(json.loads(text), cls.MIGRATIONS, source))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise cls.unreadable(source) from error

    @classmethod
    def unreadable(cls, source: object) -> InputError:
        cause, _, remedy = cls.UNREADABLE.partition("; ")
        return InputError(f"{source} {cause}", remedy, Code.DAMAGED)

    @classmethod
    def _file(cls, path: str | PathLike[str]) -> Path:
        return Path(path, cls.NAME) if Path(path).is_dir() else Path(path)
