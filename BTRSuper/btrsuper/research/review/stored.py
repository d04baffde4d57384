"""A JSON file that carries its version, and is replaced whole or not at all."""

import json
from pathlib import Path
from typing import ClassVar, Self

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.result import Record

FORMAT = 1


class Stored(Record):
    UNREADABLE: ClassVar[str]  # the cause and the remedy, to follow the file's name

    format: int = FORMAT

    def as_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    def save(self, path: Path) -> None:
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(self.as_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            if content["format"] <= FORMAT:
                return cls.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path} {cls.UNREADABLE}.") from error
        raise InputError(f"{path} was written by a newer BTRSuper; upgrade to open it.")
