"""Reports divided into short claims, by the parser or by a language model. None holds an identifier."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from btrsuper.language.llm.client import Server
from btrsuper.language.llm.privacy import masked
from btrsuper.language.llm.prompts import prompt
from btrsuper.language.parsing import Claim, Statement, Topic, read_statements
from btrsuper.language.parsing.lexer import Term, terms_of
from btrsuper.research.topics.blanking import blanked
from btrsuper.research.topics.coverage import features_for, unmeasured_in

MOST_FINDINGS = 60
_JOINTS = ("stop", "pause", "and")
_MARGIN = re.compile(r"\b(?:boundar|border|margin)", re.IGNORECASE)  # fillers to the parser, but a subject here
_LEAD_IN = re.compile(r"\W*(?:and |but |while )?(?:after|following|on|upon|post)\b", re.IGNORECASE)
_DESCRIBING = ("pattern", "grade", "quality", "necrosis")
_ADJECTIVES = ("shape", "F8=yes", "high", "low", "equal", "mixed")  # as the values of terms
_SILENT = (*_JOINTS, "or", "of", "article", "verb", "pronoun", "grade", "hedge", "lobe", "side", "bound", "negation")


@dataclass(frozen=True)
class Said:
    """One claim, the columns of a cohort's table that measure its subjects, and the subjects that none does."""

    report: str
    text: str
    features: frozenset[str] = frozenset()
    unmeasured: frozenset[str] = frozenset()


@dataclass
class _Part:
    text: str
    terms: list[Term]
    claims: list[Claim]

    @property
    def subjects(self) -> set[tuple[Topic, str]]:
        return {(claim.topic, claim.name if claim.topic is Topic.OTHER else "") for claim in self.claims}

    @property
    def speaks(self) -> bool:
        """Words that the parser does not know count too, or the topics would be only those that it knows."""
        return bool(self.claims or _MARGIN.search(self.text)) or any(term.kind not in _SILENT for term in self.terms)


class _Findings(BaseModel):
    model_config = ConfigDict(extra="forbid")
    findings: list[str] = Field(max_length=MOST_FINDINGS)


def by_parser(report: str, text: str, common: Collection[str] = ()) -> list[Said]:
    """`common` are words that may be shown though the parser does not know them."""
    shown, statements = blanked(text, common), [one for one in read_statements(text) if not one.context]
    parts = (part for statement in statements for part in _parts(_clauses(text, shown, statement)))
    said = (_said(report, _wording(part), part.claims) for part in parts)
    return [one for one in said if one.text]


def by_llm(report: str, text: str, server: Server) -> list[Said]:
    findings = filter(None, map(_tidy, server.structured([prompt("facts", report=masked(text))], _Findings).findings))
    return [
        _said(report, finding, [claim for one in read_statements(finding) for claim in one.claims])
        for finding in findings
    ]


def _said(report: str, text: str, claims: list[Claim]) -> Said:
    return Said(report, text, features_for(claims), unmeasured_in(claims))


def _parts(clauses: Iterator[_Part]) -> list[_Part]:
    """Clauses, joined again where they are a list of one kind of thing or say nothing alone."""
    parts: list[_Part] = []
    for part in clauses:
        last = parts[-1] if parts else None
        trailing = not part.speaks and not _LEAD_IN.match(part.text)
        continues = last and part.claims and part.subjects <= last.subjects
        if last and (not last.speaks or continues or trailing):
            parts[-1] = _Part(last.text + part.text, last.terms + part.terms, last.claims + part.claims)
        else:
            parts.append(part)
    return [part for part in parts if part.speaks]


def _clauses(text: str, shown: str, statement: Statement) -> Iterator[_Part]:
    """Cut before each comma or conjunction that lies outside brackets and outside any one claim."""
    terms, cuts, depth = terms_of(text, statement.start, statement.end), [statement.start], 0
    for before, term, after in zip([None, *terms], terms, [*terms[1:], None], strict=False):
        depth = max(0, depth + (term.value == "open") - (term.value == "close"))
        inside = depth or term.value == "close" or any(c.start < term.start < c.end for c in statement.claims)
        if term.kind in _JOINTS and before and not inside and not _in_a_list(text, before, term, after):
            cuts.append(term.start)
    for start, end in zip(cuts, [*cuts[1:], statement.end], strict=True):
        own = [claim for claim in statement.claims if start <= claim.start < end]
        yield _Part(shown[start:end], [term for term in terms if start <= term.start < end], own)


def _in_a_list(text: str, before: Term, joint: Term, after: Term | None) -> bool:
    """As in "patchy and nodular enhancement" and "high and low signal"."""
    adjective = before.kind in ("pattern", "grade") or before.value in _ADJECTIVES
    adjacent = not text[before.end : joint.start].strip()
    return adjective and adjacent and after is not None and (after.kind in _DESCRIBING or after.value in _ADJECTIVES)


def _wording(part: _Part) -> str:
    """Without its conjunction, and with the "no" that an earlier clause held for it."""
    words = re.sub(r"^(?:[\s,;]+|(?:and|or|but|while|with|which|that)\b)+", "", part.text)
    denied = part.claims and not any(claim.present for claim in part.claims)
    if denied and not any(claim.present is False for one in read_statements(words) for claim in one.claims):
        words = f"no {words}"
    return _tidy(words)


def _tidy(text: str) -> str:
    words = " ".join(re.sub(r"_(?:[-_. ]*_)?", "…", text).split()).strip(" .,;:")
    return words[:1].upper() + words[1:] if any(character.isalpha() for character in words) else ""
