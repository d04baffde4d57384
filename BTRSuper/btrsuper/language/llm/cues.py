"""The parser's other back end: a language model names the cues, and must quote the report for each."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from btrsuper.language.llm.client import Server
from btrsuper.language.llm.privacy import masked
from btrsuper.language.llm.prompts import prompt
from btrsuper.language.parsing import Compartment, Cues, Span, parse_report
from btrsuper.language.parsing.cues import LONGEST_LESION_MM
from btrsuper.language.parsing.lexer import terms_of
from btrsuper.language.parsing.rules import sections_of
from btrsuper.schema.terms import Location, Side

MOST_CUES = 24
_WEIGHTS = {"definite": 1.0, "probable": 0.75, "possible": 0.5}
_PRESENCE = {"present": True, "absent": False}
_FINDINGS = ("lesion", "enhancing", "edema", "necrosis")


class _Cue(BaseModel):
    model_config = ConfigDict(extra="forbid")
    cue: Literal[
        "lesion",
        "enhancing",
        "edema",
        "necrosis",
        "size",
        "count",
        "compartment",
        "side",
        "locations",
        "midline_shift",
        "ventricles_effaced",
        "ventricles_enlarged",
    ]
    quote: str
    value: str
    certainty: Literal["definite", "probable", "possible"]


class _Reading(BaseModel):
    model_config = ConfigDict(extra="forbid")
    cues: list[_Cue] = Field(max_length=MOST_CUES)


def parse_report_with(server: Server, report: str | Mapping[str, str]) -> Cues:
    """As `parse_report`. A cue whose quote is not in the text, or does not bear it out, is dropped."""
    sections = sections_of(report)
    sent = {section: masked(text) for section, text in sections.items()}
    if not any(character.isalpha() for text in sent.values() for character in text):
        return Cues()
    fields: dict[str, Any] = {"present": {}, "certainty": {}, "spans": {}, "locations": []}
    for cue in server.structured([prompt("cues", sections=sent, locations=list(Location))], _Reading).cues:
        quote = cue.quote.strip()
        section = next((name for name, text in sent.items() if quote.strip("_") and quote in text), None)
        if section and _take(cue, fields):
            start = sent[section].index(quote)
            end = start + len(quote)
            span = Span(section=section, start=start, end=end, text=sections[section][start:end])
            fields["spans"].setdefault(cue.cue, []).append(span)
            if cue.certainty != "definite":
                fields["certainty"][cue.cue] = _WEIGHTS[cue.certainty]
    if fields["present"].get("lesion"):
        fields.setdefault("min_count", 1)
    elif "lesion" in fields["present"]:
        fields |= {"min_count": 0, "largest_size_mm": None, "side": None, "compartment": None}
    return Cues(**fields)


def _take(cue: _Cue, fields: dict[str, Any]) -> bool:
    """Numbers and sides are read from the quote itself, so that the model cannot invent or convert them."""
    value, terms = cue.value.strip().lower(), terms_of(cue.quote, 0, len(cue.quote))
    if cue.cue == "size":
        sizes = [term.quantity.values for term in terms if term.kind == "length" and term.quantity]
        if not sizes or min(sizes[0]) <= 0 or max(sizes[0]) > LONGEST_LESION_MM:
            return False
        fields["largest_size_mm"] = max(list(sizes[0]), fields.get("largest_size_mm", [0]), key=max)
    elif cue.cue == "count" and value.isdecimal() and len(value) < 4:
        written = [term.quantity.values[0] for term in terms if term.kind == "number" and term.quantity]
        if int(value) > max([2, *written]):
            return False
        fields["min_count"] = int(value)
    elif cue.cue == "side" and value in (Side.LEFT, Side.RIGHT, Side.BILATERAL):
        sides = {term.value.removesuffix("ward") for term in terms if term.kind in ("side", "direction", "offset")}
        if not sides or value != (sides.pop() if sides in ({Side.LEFT}, {Side.RIGHT}) else Side.BILATERAL):
            return False
        fields["side"] = value if fields.get("side", value) == value else Side.BILATERAL
    elif cue.cue == "compartment" and value in list(Compartment):
        fields["compartment"] = value
    elif cue.cue == "locations" and value in list(Location):
        fields["locations"] += [value] * (value not in fields["locations"])
    elif cue.cue in _FINDINGS and value in _PRESENCE:
        if parse_report(cue.quote).present.get(cue.cue, _PRESENCE[value]) != _PRESENCE[value]:
            return False
        fields["present"][cue.cue] = fields["present"].get(cue.cue, False) or _PRESENCE[value]
    elif cue.cue.startswith(("midline", "ventricles")) and value in _PRESENCE:
        fields[cue.cue] = _PRESENCE[value]
        if cue.cue == "midline_shift":
            fields |= parse_report(cue.quote).model_dump(include={"shift_mm", "shift_direction"})
    else:
        return False
    return True
