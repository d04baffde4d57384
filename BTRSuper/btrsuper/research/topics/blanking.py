"""What of a report may appear in a table of topics."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from btrsuper.language.llm.privacy import masked

LEAST_REPORTS = 3
_WORD = re.compile(r"(?<![^\s(])[^\W\d_]+(?:-[^\W\d_]+)*(?=[.,;:)]*(?:\s|$))")


def common_words(reports: Iterable[str]) -> set[str]:
    """Those that several reports have in lower case, as they would not have a name."""
    counts = Counter(word for text in reports for word in set(_WORD.findall(text)) if word.islower())
    return {word for word, count in counts.items() if count >= LEAST_REPORTS}


def blanked(text: str, common: Collection[str]) -> str:
    """As `masked`, but with the common words: a topic that the parser has no words for must still be legible."""
    characters = list(masked(text))
    for word in _WORD.finditer(text):
        if word[0].lower() in common:
            characters[word.start() : word.end()] = word[0]
    return "".join(characters)
