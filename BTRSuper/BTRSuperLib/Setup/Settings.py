"""The settings. They belong to this computer, so they are in Slicer's settings and never in a scene."""

import re

import qt

DEFAULTS = {"device": "auto", "weights": "", "mirror": "", "python": ""}
DEFAULTS |= {"llmUrl": "", "llmModel": "", "llmExamples": "", "llmPrompt": "long"}
_PLAIN_ADDRESS = re.compile(r"https?://(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?(/[\w./~%-]*)?", re.IGNORECASE)
_unsaved: dict[str, str] = {}


def get(name: str) -> str:
    return str(_unsaved.get(name) or qt.QSettings().value(f"BTRSuper/{name}") or DEFAULTS[name])


def put(name: str, value: str) -> None:
    """An empty value restores the default. An address that could hold a password or a key is not written down."""
    if name not in DEFAULTS:
        raise KeyError(f"{name!r} is not a setting; use {', '.join(DEFAULTS)}")
    value = value.strip()
    secret = name == "llmUrl" and not _PLAIN_ADDRESS.fullmatch(value)
    _unsaved[name] = value if secret else ""
    qt.QSettings().setValue(f"BTRSuper/{name}", "" if secret else value)
