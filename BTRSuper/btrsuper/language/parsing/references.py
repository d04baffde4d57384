"""References to an image, as in "FLAIR image 14" and "series 5, image 14"."""

import re
from collections.abc import Iterator

from btrsuper.language.parsing.cues import ImageReference
from btrsuper.schema.terms import Sequence

_SEQUENCES = {
    Sequence.FLAIR: r"flair",
    Sequence.T1C: r"t1 ?(?:c|ce|\+ ?c|post(?:[- ]?contrast)?)|post[- ]?(?:contrast|gadolinium)(?: t1)?",
    Sequence.T2: r"t2",
    Sequence.T1: r"t1",
}
_NAMED = "|".join(f"(?P<{name.value}>{pattern})" for name, pattern in _SEQUENCES.items())
_REFERENCE = re.compile(
    rf"\b(?:(?:{_NAMED})(?:[- ]weighted)?,? )?(?:image|slice|im\.?) ?(?:no\.? |number |# ?)?"
    r"(?P<number>[1-9]\d{0,2})\b(?![.,]\d| ?[mc]m\b)",
    re.IGNORECASE,
)


def references_in(text: str, start: int, end: int) -> Iterator[tuple[ImageReference, int, int]]:
    """Each with the offsets of its words."""
    for found in _REFERENCE.finditer(re.sub(r"\s", " ", text), start, end):
        sequence = next((name for name in _SEQUENCES if found[name.value]), None)
        yield ImageReference(number=int(found["number"]), sequence=sequence), *found.span()
