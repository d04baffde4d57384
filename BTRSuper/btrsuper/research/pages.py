"""The research commands' pages and tables, and the folders that they may be written to."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from btrsuper import __version__
from btrsuper.errors import InputError
from btrsuper.files import DATA, finish_moving
from btrsuper.outputs.tables import write_csv

_PAGES = Environment(
    loader=FileSystemLoader(DATA / "templates" / "research"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_GENERATOR = b'<meta name="generator" content="BTRSuper'


def write_page(path: Path, template: str, **values: Any) -> None:
    """Piece by piece, so the values may be generators."""
    with path.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(_PAGES.get_template(template).generate(values, version=__version__))


def write_table(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write_csv(file, columns, rows)


def check_replaceable(page: Path, tables: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Only an earlier run's files may be replaced, and its page vouches for the tables beside it."""
    if page.parent.exists() and not page.parent.is_dir():
        raise InputError(f"{page.parent} is a file; choose a folder for the output.")
    finish_moving(page.parent)
    present = [path for path in (page, *tables) if path.exists()]
    for given in inputs:
        if given.exists() and any(given.samefile(path) for path in present):
            raise InputError(f"{given} is an input and the output would overwrite it; choose another output folder.")
    if present and not (page.is_file() and _GENERATOR in page.read_bytes()):
        raise InputError(f"{present[0]} was not written by BTRSuper and is not replaced; choose another output folder.")
