"""Where a report's sentences start and end, and which of them are not findings."""

import re
from collections.abc import Iterator

LONGEST_SENTENCE = 1500  # characters; a longer run is cut, which keeps the time linear
SHORT_LINE = 40  # a line this short was ended by its writer, not by wrapping

_CONTEXT = (
    r"(?:clinical )?(?:history|indications?|information|details)|reason for (?:exam|study)|technique|protocol"
    r"|comparisons?|exam(?:ination)?|patient|study(?: date)?|age|sex|idh|mgmt|series|segmentation"
    r"|edited by the reader|worded by|co-registered|(?:electronically )?signed(?: by)?"
)
_JOIN = r"[\s*:]{0,6}(?:&|/|and)\s{0,2}"
_FINDINGS = (
    rf"findings?|(?:overall )?impression|conclusions?|summary|mass effect{_JOIN}ventricles"
    rf"|brain(?: parenchyma|{_JOIN}enhancement)?"
)
_HEADING = re.compile(
    rf"(?:^|(?<=[.] ))[ \t*#]{{0,8}}(?:(?P<context>{_CONTEXT})|{_FINDINGS})[ \t*]{{0,6}}(?::[ \t*]{{0,6}}|\r?$)",
    re.IGNORECASE | re.MULTILINE,
)
_BREAK = re.compile(r"(?<!approx)(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?][*\"”)]{0,3}(?=\s|$|(?-i:[A-Z][a-z]))|\n", re.I)
_BLANK_LINE = re.compile(r"[ \t\r]*\n[ \t\r]*\n")
_BULLET = re.compile(r"\s*(?:(?:[-•*–]|\d{1,2}[.)])\s+)?")
_NEW_LINE = re.compile(r"[ \t]{0,20}(?:\r?\n|[-•*–#]|\d{1,2}[.)]\s|[A-Z][a-z ]|[A-Z][A-Z &/]{2,40}:)")
_UNFINISHED = re.compile(r"(?:\b(?:no|not|without|the|an?|of|or|and|is|are|in|to|with|left|right|x)|,)\s*$", re.I)


def sentences(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each sentence's start and end, and whether it is context. Headings and bullets are left out."""
    headings = list(_HEADING.finditer(text))
    last_findings = max((heading.start() for heading in headings if "finding" in heading[0].lower()), default=-1)
    starts = [0, *(heading.end() for heading in headings)]
    ends = [*(heading.start() for heading in headings), len(text)]
    for heading, start, end in zip([None, *headings], starts, ends, strict=True):
        context = bool(heading and heading["context"])
        for first, last in _split(text, start, end, by_line=context):
            yield first, last, context
            # Context ends with its paragraph or, with no heading to say where the findings start, its sentence.
            context = context and start <= last_findings and not _BLANK_LINE.match(text, last)


def _split(text: str, start: int, end: int, by_line: bool) -> Iterator[tuple[int, int]]:
    cuts, line = [], start
    for mark in _BREAK.finditer(text, start, end):
        if mark[0] == "\n":
            short, line = mark.start() - line < SHORT_LINE, mark.end()
            unfinished = _UNFINISHED.search(text, max(start, mark.start() - 12), mark.start())
            if unfinished or not (short or by_line or _NEW_LINE.match(text, line)):
                continue
        cuts.append(mark.end())
    for first, cut in zip([start, *cuts], [*cuts, end], strict=True):
        bullet = _BULLET.match(text, first, min(cut + 1, end))
        assert bullet
        for at in range(bullet.end(), cut, LONGEST_SENTENCE):
            piece = text[at : min(cut, at + LONGEST_SENTENCE)].rstrip()
            if any(character.isalnum() for character in piece):
                yield at, at + len(piece)
