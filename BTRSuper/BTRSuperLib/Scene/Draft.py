"""Keeping the Findings in step with the result while the reader edits them.

A sentence that still stands word for word is the program's, and follows the result. All else is the reader's and is
never touched. If the result changes under a sentence that the reader rewrote or removed, that is a conflict for the
reader to settle.
"""

import re

from btrsuper.findings.phrases import Sentence
from btrsuper.language.drafting import Findings
from btrsuper.schema.stored import Record


class Line(Record):
    """A drafted sentence. The closing one has no section."""

    section: str | None
    text: str
    sources: tuple[str, ...]


class Conflict(Record):
    """What the draft said when the reader rewrote it, and what it would say now: None if nothing."""

    was: Line
    now: Line | None


class Draft(Record):
    """The automatic text from which the reader's text descends."""

    text: str = ""
    lines: list[Line] = []
    conflicts: list[Conflict] = []

    @classmethod
    def of(cls, findings: Findings) -> "Draft":
        titled = [(title, sentence) for title, section in findings.sections.items() for sentence in section]
        lines = [
            Line(section=title, text=sentence.text, sources=sentence.sources)
            for title, sentence in [*titled, (None, findings.not_assessed)]
        ]
        return cls(text=str(findings), lines=lines)

    def follow(self, text: str, findings: Findings) -> tuple["Draft", str]:
        """The new draft, and the reader's text brought up to date with it."""
        new = Draft.of(findings)
        if text == self.text:
            return new, new.text
        before, after = ({line.text for line in draft.lines} for draft in (self, new))
        fresh, conflicts = [line for line in new.lines if line.text not in before], list(self.conflicts)
        for old in (line for line in self.lines if line.text not in after):
            successor = next((line for line in fresh if line.sources == old.sources), None)
            if successor:
                fresh.remove(successor)
            earlier = next((conflict for conflict in conflicts if conflict.now == old), None)
            if earlier:
                conflicts.remove(earlier)
            spans = _spans(text, old.text)
            if len(spans) == 1:
                text = _replaced(text, spans[0], successor.text if successor else "")
            elif not (successor and _spans(text, successor.text)):
                conflicts.append(Conflict(was=earlier.was if earlier else old, now=successor))
        for line in fresh:
            waiting = next((one for one in conflicts if not one.now and one.was.sources == line.sources), None)
            if waiting:
                conflicts[conflicts.index(waiting)] = Conflict(was=waiting.was, now=line)
            else:
                text = new._inserted(text, line)
        unsettled = [one for one in conflicts if not one.now or one.now.text != one.was.text]
        return new.model_copy(update={"conflicts": unsettled}), text

    def settled(self, text: str, insert: bool) -> tuple["Draft", str]:
        """Without conflicts; with `insert`, the new wording is added beside the reader's."""
        for conflict in self.conflicts:
            if insert and conflict.now:
                text = self._inserted(text, conflict.now)
        return self.model_copy(update={"conflicts": []}), text

    def sentenceAt(self, text: str, position: int) -> Sentence | None:
        """The drafted sentence at a position in the reader's text; None in the reader's own words."""
        for line in self.lines:
            if any(start <= position <= end for start, end in _spans(text, line.text)):
                return Sentence(line.text, line.sources)
        return None

    def _inserted(self, text: str, line: Line) -> str:
        """Beside its nearest neighbour that still stands, else under its heading, else at the end."""
        if _spans(text, line.text):
            return text
        section = [other for other in self.lines if other.section == line.section]
        index = section.index(line)
        for other in reversed(section[:index]):
            for _, end in _spans(text, other.text):
                return f"{text[:end]} {line.text}{text[end:]}"
        for other in section[index + 1 :]:
            for start, _ in _spans(text, other.text):
                return f"{text[:start]}{line.text} {text[start:]}"
        for _, end in _spans(text, f"{line.section}:"):
            return f"{text[:end]}\n{line.text}{text[end:]}"
        return f"{text}\n\n{line.text}" if text else line.text


def _spans(text: str, sentence: str) -> list[tuple[int, int]]:
    """Where it stands as a whole sentence, and not as the end of one that the reader began."""
    pattern = rf"(?:^|(?<=[.!?])[ \t])[ \t]*({re.escape(sentence)})(?!\S)"
    return [match.span(1) for match in re.finditer(pattern, text, re.MULTILINE)]


def _replaced(text: str, span: tuple[int, int], sentence: str) -> str:
    head, tail = text[: span[0]], text[span[1] :]
    if sentence:
        return head + sentence + tail
    return head + tail[1:] if tail.startswith(" ") else head.removesuffix(" ") + tail
