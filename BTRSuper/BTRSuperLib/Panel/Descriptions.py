"""Parts of a result in plain words, for the panes under the Findings and the tables."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from btrsuper.findings.phrases import Sentence
from btrsuper.outputs.tables import value_text
from btrsuper.schema.finding import Feature
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import FEATURES, NO, YES
from BTRSuperLib.Scene.Tables import millilitres

_POINTS = {"ruler", "point", "centre", "longest_ends", "perpendicular_ends"}
_UNITS = {"mm": "mm", "ml": "mL", "percent": "%"}
_ACRONYMS = {"ap": "AP", "tv": "TV", "cc": "CC", "rano": "RANO", "edema": "oedema"}


def basis(sentence: Sentence, result: Result) -> list[str]:
    """The measurements behind a sentence, one to a line."""
    lines = []
    for source, value in sentence.measurements(result).items():
        *path, last = source.split(".")
        if isinstance(value, Feature):
            numbers = f"; {described(value.measurements)}" if value.measurements else ""
            shown = f"{value_text(value)} ({value.status})" if value.value is not None else value.status
            lines.append(f"{last} {FEATURES[last].name}: {shown}{numbers}")
        elif last not in _POINTS and value not in (None, []):
            owner = f"lesion {int(path[1]) + 1}" if path[:1] == ["lesions"] and path[1:] else " ".join(path)
            label = f"lesion {int(last) + 1}" if last.isdigit() else f"{owner} {_label(last)}".strip()
            lines.append(f"{label[0].upper()}{label[1:]}: {described(value)}")
    return lines


def lesionDetails(lesion: Lesion) -> list[str]:
    """What the table has no room for, one to a line."""
    volumes = lesion.volumes_ml
    parts = (volumes.enhancing, volumes.enclosed_necrosis, volumes.non_enhancing, volumes.edema)
    enhancing, necrosis, solid, edema = (millilitres(part, " mL") for part in parts)
    reach = [f"{part.side} {part.name} {part.volume_ml:.1f} mL" for part in (*lesion.lobes, *lesion.deep_structures)]
    lines = [
        f"Enhancing {enhancing}, enclosed necrosis {necrosis}, non-enhancing {solid}, T2/FLAIR hyperintensity {edema}.",
        f"By the atlas: {', '.join(reach)}." if reach else "",
        f"Satellites: {Status.NOT_ASSESSED if lesion.satellites is None else lesion.satellites}."
        + " *Not measurable by RANO." * (lesion.rano_measurable is False),
        f"{lesion.status.capitalize()}: {lesion.reason}." if lesion.reason else "",
    ]
    return [line for line in lines if line]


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
    """Any part of a result in plain words, without its coordinates."""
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
        if key not in _POINTS and value != []:
            text = f"({described(value)})" if isinstance(value, Mapping | list) else described(value)
            name, _, unit = key.rpartition("_")
            if unit in _UNITS and isinstance(value, float):
                yield f"{_label(name)} {text}{' ' * (unit != 'percent')}{_UNITS[unit]}"
            else:
                yield text if key in ("name", "side", "horn") else f"{_label(key)} {text}"


def _label(key: str) -> str:
    words = [f"({_UNITS[word]})" if word in _UNITS else _ACRONYMS.get(word, word) for word in re.split("[_ ]", key)]
    return " ".join(words)
