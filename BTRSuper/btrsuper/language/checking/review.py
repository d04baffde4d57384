"""A report, marked statement by statement against a result."""

import re
from dataclasses import dataclass

from btrsuper.findings.verdicts import Judgement, Verdict, worst
from btrsuper.language.checking.judging import Judge
from btrsuper.language.checking.omissions import Omission, omissions
from btrsuper.language.document import header_lines
from btrsuper.language.drafting import draft_findings
from btrsuper.language.parsing import Statement, read_statements
from btrsuper.schema.result import Result


@dataclass(frozen=True)
class Marked:
    """A statement with its verdict. `notes` give our values, or say what was not measured or not understood."""

    text: str
    start: int
    end: int
    verdict: Verdict
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Review:
    """`skipped` is history, technique and the like. `str()` gives the text that `check-report` prints."""

    statements: list[Marked]
    omissions: list[Omission]
    skipped: list[str]

    @property
    def supported(self) -> bool:
        return all(statement.verdict is Verdict.AGREES for statement in self.statements)

    @property
    def summary(self) -> str:
        counts = [sum(statement.verdict is verdict for statement in self.statements) for verdict in Verdict]
        return "{} agree, {} not measurable, {} disagree; {} omitted.".format(*counts, len(self.omissions))

    def __str__(self) -> str:
        rows = [("not findings", text) for text in self.skipped]
        for statement in self.statements:
            label = statement.verdict.upper() if statement.verdict is Verdict.DISAGREES else statement.verdict
            rows += [(label, statement.text), *(("", f"-> {note}") for note in statement.notes)]
        rows += [("omitted", f"{omission.finding}: {omission.measured}") for omission in self.omissions]
        lines = [f"{label:16}{''.join(filter(str.isprintable, ' '.join(text.split())))}" for label, text in rows]
        return "\n".join([*lines, "", self.summary])


def check_report(result: Result, text: str, tolerance_mm: float = 0) -> Review:
    """Mark each statement as agreeing, disagreeing or not measurable, and list the findings that are left out.

    Numbers must match within their rounding; lengths may differ by `tolerance_mm` more.
    """
    draft = str(draft_findings(result))
    text, _ = _without(text, header_lines(result))
    verbatim = beyond_the_parser(result)
    text, quoted = _without(text, verbatim)
    statements, own = read_statements(text), read_statements(_without(draft, verbatim)[0])
    judge = Judge(result, statements, tolerance_mm)
    marked = [mark(statement, judge) for statement in statements if not statement.context]
    return Review(
        sorted(marked + quoted, key=lambda statement: statement.start),
        omissions(own, Judge(result, own), statements, judge),
        [statement.text for statement in statements if statement.context],
    )


def beyond_the_parser(result: Result) -> list[str]:
    """Sentences of the built-in draft that pass only word for word, such as why something was not assessed."""
    findings = draft_findings(result)
    statements = read_statements(str(findings))
    judge = Judge(result, statements)
    passed = {statement.text for statement in statements if mark(statement, judge).verdict is Verdict.AGREES}
    return [sentence.text for sentence in findings.sentences if sentence.text not in passed]


def _without(text: str, sentences: list[str]) -> tuple[str, list[Marked]]:
    """The text with blanks where these stand as whole sentences, and those places marked as agreeing."""
    found, blanked = [], text
    for sentence in dict.fromkeys(sentences):
        words = r"\s+".join(map(re.escape, sentence.split()))
        for match in re.finditer(rf"(?:^|(?<=[.] )){words}(?!\S)", text, re.MULTILINE):
            found.append(Marked(match[0], *match.span(), Verdict.AGREES))
            blanked = blanked[: match.start()] + "\n" * len(match[0]) + blanked[match.end() :]
    return blanked, found


def mark(statement: Statement, judge: Judge) -> Marked:
    """A statement is as good as its worst claim, and is never passed unless every word of it was understood."""
    judgements = [judge(claim, statement) for claim in statement.claims]
    if statement.unread or not judgements:
        words = ", ".join(dict.fromkeys(statement.unread))
        judgements.append(Judgement(Verdict.NOT_MEASURABLE, f"not understood{': ' * bool(words)}{words}"))
    faults = sorted((one for one in judgements if one.note), key=lambda one: -one.severity)
    notes = (f"measured: {one.note}" if one.verdict is Verdict.DISAGREES else one.note for one in faults)
    verdict = worst(*judgements).verdict
    return Marked(statement.text, statement.start, statement.end, verdict, tuple(dict.fromkeys(notes)))
