"""The settings. They belong to this computer, so they are in Slicer's settings and never in a scene."""

import qt

DEFAULTS = {"device": "auto", "weights": "", "python": ""}
DEFAULTS |= {"llmUrl": "", "llmModel": "", "llmExamples": "", "llmPrompt": "long"}


def get(name: str) -> str:
    return str(qt.QSettings().value(f"BTRSuper/{name}") or DEFAULTS[name])


def put(name: str, value: str) -> None:
    """An empty value restores the default."""
    if name not in DEFAULTS:
        raise KeyError(f"{name!r} is not a setting; use {', '.join(DEFAULTS)}")
    qt.QSettings().setValue(f"BTRSuper/{name}", value.strip())
