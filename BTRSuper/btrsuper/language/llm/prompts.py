"""The prompts in data/prompts. What fills one is never itself read as a template."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from btrsuper.files import DATA
from btrsuper.language.llm.client import Message

_PROMPTS = Environment(loader=FileSystemLoader(DATA / "prompts"), undefined=StrictUndefined, trim_blocks=True)


def prompt(name: str, role: str = "user", **values: Any) -> Message:
    return {"role": role, "content": _PROMPTS.get_template(f"{name}.txt").render(values)}
