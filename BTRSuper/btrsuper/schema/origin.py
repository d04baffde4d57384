"""Where the images behind a result are to be had. It is no part of the result's value, and is never stored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Origin:
    """An output folder, or what a fresh analysis `kept` in memory. Any two are equal, as results compare by value."""

    folder: Path | None = field(default=None, compare=False)
    kept: Any = field(default=None, compare=False, repr=False)
