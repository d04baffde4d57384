"""A draft as readers see it: plain text, without its author's wrapping or the patient's identifiers."""

import re
import unicodedata
from collections.abc import Iterable

from btrsuper.language.parsing.lexer import terms_of
from btrsuper.schema.result import NOTICE

REMOVED = "[removed]"
SHORTEST_NAME, SHORTEST_ID = 3, 4  # shorter ones cannot be told from words and measurements
OUR_MARKS = ("BTRSuper", NOTICE, "Worded by:")

_TYPOGRAPHY = str.maketrans(
    {"\u2010": "-", "\u2011": "-", "\u2013": "-", "\u2212": "-", "\u2018": "'", "\u2019": "'"}
    | {"\u201c": '"', "\u201d": '"', "×": "x"}
)
_LAYOUT = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^ ?(?:```\w*|[-*_=]{3,}) ?$", ""),  # Markdown's fences and rules
        (r"^ ?#+ ", ""),
        (r"^ ?[*•] ", "- "),
        (r"\*\*|__|`", ""),
        (r"(?<![\w*])\*(\w[^*\n]*)\*(?![\w*])", r"\1"),  # emphasis, but not the star of T2*
        (r"^ +| +$", ""),
        (r"(?i)\A\s*(?:(?:sure|certainly)\W+)?here(?: is|'s| are) [^\n]*\b(?:findings|report|draft)\b[^\n.]*:$", ""),
        (r"(?i)\A\s*findings(?::|$)", ""),
        (r"^(?:Note:|Please note) .*(?:(?<![Gg]rade )(?<![Tt]ype )(?<!Chiari )\bI\b|metadata|prioriti).*$", ""),
        (r"^ ?([A-Z][A-Z &/]{3,}):\s*", r"\1:\n"),  # a heading has a line to itself
        (r"(?<=[A-Z]) / (?=[A-Z &/]+:$)", "/"),
        (r"\n{3,}", "\n\n"),
    )
]
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
# Narrower than what is masked in a prompt: a draft is judged on its numbers, so none of those may be lost.
_IDENTIFIER = re.compile(
    rf"""\b(?:{_YEAR}([-/.])\d\d?\1\d\d? | \d\d?([-/.])\d\d?\2{_YEAR} | \d\d?/\d\d?/\d\d(?!\ ?(?:[cm]m|%))
        | {_YEAR}[01]\d[0-3]\d | (?:{_DAY}[ -])?{_MONTH}[ -](?:{_DAY},?\ )?{_YEAR})\b          # dates
    | \b\d+(?:\.\d+){{3,}}\b                                                                   # DICOM UIDs
    | (?<!\S)(?:~?/[\w.-]+/ | [a-z]:\\ | \\\\ | \w+://)\S+                                     # paths
    | (?<!\S)\S{{1,200}}\.(?:nii(?:\.gz)?|dcm|nrrd)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def plain(text: str) -> str:
    """Without Markdown, a title, a language model's remarks on its own work, or telltale typography."""
    text = "\n".join(text.translate(_TYPOGRAPHY).splitlines())
    text = re.sub(r"[^\S\n]+", " ", "".join(c for c in text if c.isspace() or unicodedata.category(c)[0] != "C"))
    for pattern, replacement in _LAYOUT:
        text = pattern.sub(replacement, text)
    return text.strip()


def without_identifiers(text: str, ids: Iterable[str], patient_name: str) -> str:
    """Dates, UIDs, paths, the case's ids and the patient's name become "[removed]"."""
    text = _IDENTIFIER.sub(REMOVED, text)
    ids = {one for one in ids if len(one) >= SHORTEST_ID}
    words = {one for one in ids if one.isalpha()}  # a folder may be called "brain", so these count as names
    for known in sorted(ids - words, key=len, reverse=True):
        text = _whole(known).sub(REMOVED, text)
    # A name can be a clinical word too. The parser's vocabulary keeps those, and "matter" its white and grey.
    unknown = {term.start for term in terms_of(text, 0, len(text)) if term.kind == "unknown"}
    parts = {word.casefold() for word in (*words, *re.findall(r"\w{2,}", patient_name))}

    def replaced(word: re.Match[str]) -> str:
        if word[0].isdecimal():
            return REMOVED if word[0] in parts and len(word[0]) >= SHORTEST_ID else word[0]
        named = word[0].casefold() in parts and not word[0].islower() and word.start() in unknown
        return REMOVED if named else word[0]

    return re.sub(r"(?i)\b\w+\b(?![ -]matter)", replaced, text)


def giveaway(text: str, system: str) -> str | None:
    """Words in a draft that would tell readers who wrote it. A model's name counts without its size after a colon."""
    names = [*OUR_MARKS, system, *(word.partition(":")[0] for word in system.split() if ":" in word)]
    return next((name for name in names if len(name) >= SHORTEST_NAME and _whole(name).search(text)), None)


def _whole(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", re.IGNORECASE)
