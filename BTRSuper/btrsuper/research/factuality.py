"""TBFact-style scores: the share of a draft's facts that the reference bears out, and the other way round."""

import math
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, create_model

from btrsuper.language.llm.client import Server
from btrsuper.language.llm.privacy import masked
from btrsuper.language.llm.prompts import prompt
from btrsuper.language.parsing import Claim, Topic, read_statements

SAME_WITHIN = 0.2  # two readers' numbers count as the same fact within this share
MOST_FACTS = 40
_CREDIT = {"yes": 1.0, "partly": 0.5, "no": 0.0}
_GENERAL = {"any": "", "lateral": "", "midline": "", "whole": "lesion"}
_NAMELESS = (Topic.LESION, Topic.EDEMA, Topic.SHIFT)


class Fact(NamedTuple):
    """An empty `side` or `values` is borne out by any."""

    topic: Topic
    subject: str
    name: str
    present: bool
    side: str
    values: tuple[float, ...]


class _Facts(BaseModel):
    model_config = ConfigDict(extra="forbid")
    findings: list[str] = Field(max_length=MOST_FACTS)


def facts_of(text: str) -> set[Fact]:
    claims = (claim for statement in read_statements(text) for claim in statement.claims)
    return {fact for claim in claims if claim.topic is not Topic.NOT_ASSESSED for fact in _facts(claim)}


def by_parser(draft: str, reference: str) -> dict[str, float]:
    ours, theirs = facts_of(draft), facts_of(reference)

    def share(facts: set[Fact], evidence: set[Fact]) -> float:
        return sum(any(_bears_out(other, fact) for other in evidence) for fact in facts) / max(len(facts), 1)

    return _scores("parser", share(ours, theirs), share(theirs, ours))


class LlmJudge:
    """Scores with a language model. A reference is divided into facts once, however many systems are scored."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._facts: dict[str, list[str]] = {}

    def __call__(self, draft: str, reference: str) -> dict[str, float]:
        draft, reference = masked(draft), masked(reference)
        return _scores("llm", self._share(draft, reference), self._share(reference, draft))

    def _share(self, text: str, evidence: str) -> float:
        if text not in self._facts:
            self._facts[text] = self._server.structured([prompt("facts", report=text)], _Facts).findings
        if not (facts := self._facts[text]):
            return 0.0
        one_each = Field(min_length=len(facts), max_length=len(facts))
        answers = (list[Literal["yes", "partly", "no"]], one_each)
        shape = create_model("Answers", __config__=ConfigDict(extra="forbid"), answers=answers)
        found = self._server.structured([prompt("entailment", report=evidence, facts=facts)], shape)
        return sum(_CREDIT[answer] for answer in found.model_dump()["answers"]) / len(facts)


def _facts(claim: Claim) -> list[Fact]:
    """A shift of 7 mm to the left is three facts: that there is one, its direction and its size."""
    name = "" if claim.topic in _NAMELESS else claim.name
    bare = Fact(claim.topic, _GENERAL.get(claim.subject, claim.subject), name, claim.present, "", ())
    values = tuple(sorted(claim.quantity.values, reverse=True)) if claim.quantity else ()
    facts = [bare] if claim.topic is Topic.SHIFT or (not values and (name or claim.topic is not Topic.SITE)) else []
    if side := claim.side or claim.direction:
        facts.append(bare._replace(side=side, name=""))
    return facts + [bare._replace(values=values)] * bool(values)


def _bears_out(evidence: Fact, fact: Fact) -> bool:
    same = (evidence.topic, evidence.subject, evidence.present) == (fact.topic, fact.subject, fact.present)
    close = len(evidence.values) >= len(fact.values) and all(
        math.isclose(one, other, rel_tol=SAME_WITHIN) for one, other in zip(fact.values, evidence.values, strict=False)
    )
    return same and close and fact.name in ("", evidence.name) and fact.side in ("", evidence.side)


def _scores(judge: str, precision: float, recall: float) -> dict[str, float]:
    f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {f"{judge}_precision": precision, f"{judge}_recall": recall, f"{judge}_f1": f1}
