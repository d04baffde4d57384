"""Keeping the Findings in step with the result while they are in a reader's or a language model's words.

A sentence that still stands word for word is the program's, and follows the result. All else is the reader's and is
never touched. If the result changes under a sentence that the reader rewrote or removed, that is a conflict for the
reader to settle.
"""

import re

from btrsuper.findings.phrases import Sentence
from btrsuper.language.drafting import Findings, draft_findings
from btrsuper.schema.report import Conflict, Line, Wording
from btrsuper.schema.result import Result


def findings_text(result: Result) -> str:
    return result.wording.text if result.wording else str(draft_findings(result))


def lines_of(findings: Findings) -> list[Line]:
    titled = [(title, sentence) for title, section in findings.sections.items() for sentence in section]
    return [
        Line(section=title, text=sentence.text, sources=sentence.sources)
        for title, sentence in [*titled, (None, findings.not_assessed)]
    ]


def with_typed(result: Result, text: str) -> Result:
    """The Findings as the reader has left them. Typing the new sentence of a conflict settles it."""
    findings, earlier = draft_findings(result), result.wording
    if text == str(findings):
        return with_draft(result)
    if earlier and text == earlier.text:
        return result
    conflicts = [one for one in earlier.conflicts if not (one.now and _spans(text, one.now.text))] if earlier else []
    model = earlier.model if earlier else None
    return _worded(
        result, Wording(author="reader", text=text, model=model, draft=lines_of(findings), conflicts=conflicts)
    )


def with_llm(result: Result, text: str, model: str) -> Result:
    """`text` has passed the checker for this very result."""
    return _worded(result, Wording(author="llm", text=text, model=model, draft=lines_of(draft_findings(result))))


def with_draft(result: Result) -> Result:
    """With the built-in Findings, whatever was typed."""
    return _worded(result, None)


def in_step(result: Result) -> Result:
    """Once its values have changed: with its wording brought up to date with them."""
    if not result.wording:
        return result
    findings = draft_findings(result)
    wording = followed(result.wording, lines_of(findings))
    return _worded(result, None if wording.text == str(findings) else wording)


def settled(result: Result, insert: bool) -> Result:
    """Without conflicts; with `insert`, the new sentences are added beside the reader's."""
    if not (wording := result.wording):
        return result
    text = wording.text
    for conflict in wording.conflicts:
        if insert and conflict.now:
            text = _inserted(text, conflict.now, wording.draft)
    return _worded(result, wording.model_copy(update={"text": text, "conflicts": []}))


def sentence_at(result: Result, position: int) -> Sentence | None:
    """The drafted sentence at a position in the Findings; None in the reader's own words."""
    text = findings_text(result)
    for sentence in draft_findings(result).sentences:
        if any(start <= position <= end for start, end in _spans(text, sentence.text)):
            return sentence
    return None


def followed(wording: Wording, draft: list[Line]) -> Wording:
    """The wording, descending from a new draft. Sentences are replaced all at once, as two may have changed places."""
    text, conflicts = wording.text, list(wording.conflicts)
    gone, fresh = _lacking(wording.draft, draft), _lacking(draft, wording.draft)
    replacements = {}
    for old in gone:
        successor = next((line for line in fresh if line.sources == old.sources), None)
        if successor:
            fresh.remove(successor)
        earlier = next((conflict for conflict in conflicts if conflict.now == old), None)
        if earlier:
            conflicts.remove(earlier)
        if span := _own_span(text, old, wording.draft):
            replacements[span] = successor.text if successor else ""
        elif not (successor and _spans(text, successor.text)):
            conflicts.append(Conflict(was=earlier.was if earlier else old, now=successor))
    for span in sorted(replacements, reverse=True):
        text = _replaced(text, span, replacements[span])

    for line in fresh:
        waiting = next((one for one in conflicts if not one.now and one.was.sources == line.sources), None)
        if waiting:
            conflicts[conflicts.index(waiting)] = Conflict(was=waiting.was, now=line)
        else:
            text = _inserted(text, line, draft)
    unsettled = [one for one in conflicts if not one.now or one.now.text != one.was.text]
    return wording.model_copy(update={"text": text, "draft": draft, "conflicts": unsettled})


def _worded(result: Result, wording: Wording | None) -> Result:
    return result.model_copy(update={"wording": wording})


def _lacking(lines: list[Line], others: list[Line]) -> list[Line]:
    """The lines that the others lack. The same words about another lesion are another sentence."""
    known = {(line.text, _lesion_of(line)) for line in others}
    return [line for line in lines if (line.text, _lesion_of(line)) not in known]


def _lesion_of(line: Line) -> str:
    """The place in the list of the lesion that it is about; what is about the study goes with the first."""
    paths = (source.split(".") for source in line.sources)
    return next((path[1] for path in paths if path[0] == "lesions" and len(path) > 1), "0")


def _own_span(text: str, line: Line, draft: list[Line]) -> tuple[int, int] | None:
    """Where a line stands, if its words stand as often as they were drafted."""
    twins, spans = [other for other in draft if other.text == line.text], _spans(text, line.text)
    return spans[twins.index(line)] if len(spans) == len(twins) else None


def _inserted(text: str, line: Line, draft: list[Line]) -> str:
    """Beside its nearest neighbour that still stands, else under its heading, else at the end."""
    if len(_spans(text, line.text)) >= sum(other.text == line.text for other in draft):
        return text
    section = [other for other in draft if other.section == line.section]
    index = section.index(line)
    for other in reversed(section[:index]):
        if span := _own_span(text, other, draft):
            return f"{text[: span[1]]} {line.text}{text[span[1] :]}"
    for other in section[index + 1 :]:
        if span := _own_span(text, other, draft):
            return f"{text[: span[0]]}{line.text} {text[span[0] :]}"
    for _, end in _spans(text, f"{line.section}:"):
        return f"{text[:end]}\n{line.text}{text[end:]}"
    return f"{text}\n\n{line.text}" if text else line.text


def _spans(text: str, sentence: str) -> list[tuple[int, int]]:
    """Where it stands as a whole sentence, and not as the end of one that the reader began. Lines may be wrapped."""
    words = r"\s+".join(map(re.escape, sentence.split()))
    pattern = rf"(?:^|(?<=[.!?])[ \t])[ \t]*({words})(?!\S)"
    return [match.span(1) for match in re.finditer(pattern, text, re.MULTILINE)]


def _replaced(text: str, span: tuple[int, int], sentence: str) -> str:
    head, tail = text[: span[0]], text[span[1] :]
    if sentence:
        return head + sentence + tail
    return head + tail[1:] if tail.startswith(" ") else head.removesuffix(" ") + tail
