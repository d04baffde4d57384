"""Findings in a language model's words, which are used only if the checker passes every one."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from btrsuper.errors import InputError
from btrsuper.language.checking import Verdict, check_report
from btrsuper.language.checking.review import beyond_the_parser
from btrsuper.language.drafting import draft_findings
from btrsuper.language.llm.client import Server, ServerError
from btrsuper.language.llm.privacy import masked
from btrsuper.language.llm.prompts import prompt
from btrsuper.language.parsing import Topic, read_statements
from btrsuper.schema.result import Result

PROMPTS = ("long", "short")
ATTEMPTS, MOST_FAULTS = 2, 12
MOST_EXAMPLES, LONGEST_EXAMPLE, LONGEST_DRAFT = 4, 1000, 6000  # lengths in characters
_UNWANTED = re.compile(r"^[ \t]*(?:not assessed\b.*|(?:findings|facts):?[ \t]*|```\w*)$", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"\*\*|^#+ ", re.MULTILINE)


@dataclass(frozen=True)
class Draft:
    """`notice` tells the user which draft this is and why; `faults` are those of the model's last attempt."""

    text: str
    source: Literal["llm", "built-in"]
    notice: str
    faults: tuple[str, ...] = ()
    reason: str = ""  # why it is the built-in one

    def __str__(self) -> str:
        return self.text


def draft_with_llm(result: Result, server: Server | None, examples: Iterable[str] = (), kind: str = "long") -> Draft:
    """The model's draft if it passes, at the first or second attempt; in every other case the built-in one.

    The model is given the built-in draft's sentences, which hold no identifier, and `examples` of the user's style.
    """
    if kind not in PROMPTS:
        raise InputError(f"{kind!r} is not a prompt; choose {' or '.join(PROMPTS)}.")
    findings = draft_findings(result)

    def built_in(why: str, faults: Iterable[str] = ()) -> Draft:
        return Draft(str(findings), "built-in", f"This is the built-in draft: {why}.", tuple(faults), why)

    if server is None:
        return built_in("no LLM server is set")
    facts = {title: [sentence.text for sentence in section] for title, section in findings.sections.items()}
    style = list(islice(filter(None, map(style_sample, examples)), MOST_EXAMPLES))
    messages, model = [prompt(kind, facts=facts, examples=style)], " ".join(server.model.split())
    deadline = time.monotonic() + server.time_limit_s
    for _ in range(ATTEMPTS):
        try:
            reply = server.chat(messages, deadline - time.monotonic())
        except ServerError as error:
            return built_in(f"the LLM server {error}")
        text = re.sub(r"\n{3,}", "\n\n", _UNWANTED.sub("", _MARKUP.sub("", reply))).strip()
        if not (faults := faults_of(result, text)):
            notice = f"This draft was worded by {model}, and each statement was checked against the measurements."
            return Draft(
                f"Worded by: {model}, a language model\n\n{text}\n\n{findings.not_assessed.text}", "llm", notice
            )
        said = {"role": "assistant", "content": text[:LONGEST_DRAFT]}
        messages += [said, prompt("faults", faults=faults[:MOST_FAULTS])]
    return built_in(f"both drafts by {model} failed the check", faults)


def faults_of(result: Result, text: str) -> list[str]:
    """Why a draft may not be used: what the result does not support, and mandatory findings that are missing."""
    if len(text) > LONGEST_DRAFT:
        return [f"It is longer than {LONGEST_DRAFT} characters."]
    review = check_report(result, text)
    faults = [f'"{s.text}" ({"; ".join(s.notes)})' for s in review.statements if s.verdict is not Verdict.AGREES]
    faults += [f'"{skipped}" (not a finding)' for skipped in review.skipped]
    findings = draft_findings(result)
    own = Counter(sentence.text for sentence in findings.sentences)
    repeats = Counter(statement.text for statement in review.statements)
    faults += [f'"{said}" (said {count} times)' for said, count in repeats.items() if count > max(own[said], 1)]
    verbatim = [sentence for sentence in beyond_the_parser(result) if sentence != findings.not_assessed.text]
    faults += [f"Missing, word for word: {sentence}" for sentence in verbatim if sentence not in text]
    return faults + [f"Missing, {one.finding}: {one.measured}" for one in review.omissions if one.mandatory]


def style_sample(report: str) -> str:
    """The sentences of a user's report that may be shown to a model.

    They hold only words of the parser's vocabulary, so no name, date or path; and nothing that we do not measure,
    which a model would copy.
    """
    kept = [
        " ".join(statement.text.split())
        for statement in read_statements(masked(report))
        if statement.claims and not statement.unread and "_" not in statement.text
        if not any(claim.topic in (Topic.OTHER, Topic.PRIOR, Topic.FEATURE) for claim in statement.claims)
    ]
    while sum(map(len, kept)) > LONGEST_EXAMPLE:
        kept.pop()
    return " ".join(kept)
