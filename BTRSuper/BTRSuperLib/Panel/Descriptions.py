"""Parts of a result in plain words, for the panes under the Findings and the tables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from btrsuper.findings.declaration import Finding
from btrsuper.findings.edit_keys import EditKey
from btrsuper.findings.phrases import Sentence
from btrsuper.findings.registry import BY_KEY
from btrsuper.outputs.tables import value_text
from btrsuper.schema.finding import Feature
from btrsuper.schema.result import Result
from btrsuper.schema.vasari import NO, YES

_LEFT_OUT = {"findings", "ruler", "point", "centre", "longest_ends", "perpendicular_ends"}
_UNITS = {"mm": "mm", "ml": "mL", "percent": "%"}
_ACRONYMS = {"ap": "AP", "tv": "TV", "cc": "CC", "rano": "RANO", "edema": "oedema"}


def basis(sentence: Sentence, result: Result) -> list[str]:
    """The measurements behind a sentence, one to a line."""
    lines = []
    for source, value in sentence.measurements(result).items():
        path = source.split(".")
        if path[0] == "lesions" and path[1:]:
            path = [f"lesion {(result.lesions or [])[int(path[1])].id}", *path[2:]]
        *owner, last = path
        if isinstance(value, Feature):
            numbers = f"; {described(value.measurements)}" if value.measurements else ""
            shown = f"{value_text(value)} ({value.status})" if value.value is not None else value.status
            lines.append(f"{named(BY_KEY[last])}: {shown}{numbers}")
        elif last not in _LEFT_OUT and value not in (None, []):
            label = " ".join([*owner, _label(last)])
            lines.append(f"{label[0].upper()}{label[1:]}: {described(value)}")
    return lines


def named(finding: Finding) -> str:
    return f"{finding.key} {finding.title}" if finding.in_vasari else finding.title


def edit(key: str, value: Any) -> str:
    """One of the reader's edits, such as: Lesion 3, F2 Side of the epicentre: left."""
    parsed = EditKey.parse(key)
    shown = f"{described(value)} {parsed.finding.unit}".strip() if parsed.name in BY_KEY else f"your {parsed.name}"
    text = f"{named(parsed.finding)}: {shown}"
    return text if parsed.lesion is None else f"Lesion {parsed.lesion}, {text}"


def ventricles(result: Result) -> str:
    found = result.ventricles
    if found.left_ml is None or found.right_ml is None:
        return f"Not assessed: {found.reason}." if found.reason else ""
    return f"Lateral ventricles: left {found.left_ml:.1f} mL, right {found.right_ml:.1f} mL."


def totals(result: Result) -> str:
    volumes, limit = result.volumes_ml, result.provenance.why_limited
    if result.lesions is None:
        return f"Not assessed: {limit}."
    if not result.lesions:
        return "No lesion was segmented, which does not exclude one."
    if limit:
        return f"In all {volumes.outlined:.1f} mL. The rest is not assessed: {limit}."
    return (
        f"In all {volumes.whole:.1f} mL: enhancing {volumes.enhancing:.1f}, necrotic or non-enhancing "
        f"{volumes.necrosis:.1f}, T2/FLAIR hyperintensity {volumes.edema:.1f}."
    )


def described(value: Any) -> str:
    """Any part of a result in plain words, without its coordinates or a lesion's table."""
    value = to_jsonable_python(value, exclude_none=True)
    if isinstance(value, Mapping):
        return ", ".join(_fields(value))
    if isinstance(value, list):
        return "; ".join(map(described, value))
    if isinstance(value, bool):
        return YES if value else NO
    return f"{round(value, 2):g}" if isinstance(value, float) else str(value)


def _fields(record: Mapping[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        if key not in _LEFT_OUT and value != []:
            text = f"({described(value)})" if isinstance(value, Mapping | list) else described(value)
            name, _, unit = key.rpartition("_")
            if unit in _UNITS and isinstance(value, float):
                yield f"{_label(name)} {text}%" if unit == "percent" else f"{_label(name)} {text} {_UNITS[unit]}"
            else:
                yield text if key in ("name", "side", "horn") else f"{_label(key)} {text}"


def _label(key: str) -> str:
    words = [f"({_UNITS[word]})" if word in _UNITS else _ACRONYMS.get(word, word) for word in re.split("[_ ]", key)]
    return " ".join(words)
