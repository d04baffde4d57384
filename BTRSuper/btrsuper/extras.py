"""Packages that only some commands need."""

from importlib.util import find_spec

from btrsuper.errors import InputError


def require(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(f"The package {missing[0]} is not installed; run `pip install 'btrsuper[{extra}]'`.")
