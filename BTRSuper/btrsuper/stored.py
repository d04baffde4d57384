"""Strict records, and JSON files of them that carry their version and are replaced whole or not at all."""

import json
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from btrsuper.errors import InputError
from btrsuper.files import staged


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A class whose format changes gives `format` a higher default."""

    UNREADABLE: ClassVar[str]  # the cause and the remedy, to follow the file's name
    NAME: ClassVar[str] = ""  # if the file always has this name, its folder may be given instead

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
            content = json.loads(path.read_bytes())
            if content["format"] <= cls.model_fields["format"].default:
                return cls.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path} {cls.UNREADABLE}.") from error
        raise InputError(f"{path} was written by a newer BTRSuper; upgrade to open it.")

    @classmethod
    def _file(cls, path: str | PathLike[str]) -> Path:
        return Path(path, cls.NAME) if Path(path).is_dir() else Path(path)
