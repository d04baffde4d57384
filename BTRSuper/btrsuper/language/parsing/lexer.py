"""Text to terms: the phrases of the lexicon, and numbers with their units."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

from btrsuper.files import DATA
from btrsuper.schema.claims import Quantity

_NUMBER = r"(?:\d{1,5}(?:\.\d{1,4}|,\d{1,2}(?![\d,]))?|\.\d{1,4})"
_UNIT = r"(?:[mc]m|(?:milli|centi)met(?:er|re)s?)(?![a-wyz])"
_AXIS = r"(?:ap|tv|tr|cc|si|antero-?posterior|transverse|cranio-?caudal)"
_SIDE = rf"({_NUMBER})[ -]?\s{{0,3}}({_UNIT})?(?:\s{{0,3}}(?:\(({_AXIS})\)|({_AXIS})\b(?!\s?[x×]\s?[a-z])))?"
_PART = re.compile(_SIDE, re.IGNORECASE)
_TOKEN = re.compile(
    rf"""(?P<word>[^\W\d_][^\W_]*|\d(?:rd|th)\b)
    |(?:(?P<low>{_NUMBER})\s?[-–\u2011]\s?)?(?P<amount>{_NUMBER})\s{{0,3}}
        (?:(?P<percent>%|percent\b)|(?:ml|cc|cm3|cm³|millilit(?:er|re)s?)(?!\w)|(?P<cubic>mm3|mm³))
    |(?:(?P<least>{_NUMBER})\s?[-–\u2011]\s?)?(?P<length>{_SIDE}(?:\s{{0,3}}(?:[x×*]|by)\s{{0,3}}{_SIDE}){{0,2}})(?!\d)
    |(?P<mark>\d+|[^\w\s*\#\-\u2010\u2011–—•"'\u2019\u2018“”/`.!|\[\]])""",
    re.IGNORECASE | re.VERBOSE,
)
_SPELLINGS = (("oedem", "edem"), ("tumour", "tumor"), ("haem", "hem"), ("centred", "centered"), ("grey", "gray"))
_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: count for count, word in enumerate(_WORDS.split(), 1)}

Entry = tuple[str, str]


@dataclass(slots=True, eq=False)
class Term:
    """A phrase or number. The fields after `quantity` are filled in as its sentence is read."""

    kind: str
    value: str
    start: int
    end: int
    quantity: Quantity | None = None
    index: int = 0
    clause: int = 0
    negated: bool = False
    certainty: float = 1.0
    used: bool = False


def terms_of(text: str, start: int, end: int) -> list[Term]:
    """Filler words are left out, and a word outside the lexicon has the kind "unknown"."""
    phrases, openings = _lexicon()
    tokens = list(_TOKEN.finditer(text, start, end))
    words = [_folded(token[0]) for token in tokens]
    terms, at = [], 0
    while at < len(tokens):
        phrase, last, reach = words[at], at, at
        entry = phrases.get(phrase)
        while phrase in openings and reach + 1 < len(tokens):
            reach += 1
            phrase = f"{phrase} {words[reach]}"
            if phrase in phrases:
                entry, last = phrases[phrase], reach
        if entry is None:
            terms.append(_outside_lexicon(tokens[at], words[at]))
        elif entry[0] == "fraction":
            low, high = map(float, entry[1].split())
            terms.append(Term("percent", "", tokens[at].start(), tokens[last].end(), Quantity((high,), (1,), low=low)))
        elif entry[0] != "filler":
            terms.append(Term(entry[0], entry[1], tokens[at].start(), tokens[last].end()))
        at = last + 1
    return terms


@cache
def _lexicon() -> tuple[dict[str, Entry], set[str]]:
    """Each phrase's kind and value, and every run of words with which a longer phrase opens."""
    phrases: dict[str, Entry] = {}
    for line in (DATA / "lexicon.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            head, _, body = line.partition(": ")
            kind, _, value = head.partition(" ")
            for pattern in body.split(", "):
                for parts in product(*(part.split("|") for part in re.split("[{}]", pattern))):
                    phrases["".join(parts).replace("COMMA", ",")] = (kind, value)
    split = [phrase.split() for phrase in phrases]
    return phrases, {" ".join(words[:count]) for words in split for count in range(1, len(words))}


@lru_cache(maxsize=8192)
def _folded(word: str) -> str:
    word = word.lower()
    for british, american in _SPELLINGS:
        word = word.replace(british, american)
    return word.replace("centre", "center")


def _outside_lexicon(token: re.Match[str], word: str) -> Term:
    start, end = token.start(), token.start() + len(token[0].rstrip())
    if token["amount"]:
        scale = 0.001 if token["cubic"] else 1
        value, step = _number(token["amount"], scale)
        quantity = Quantity((value,), (step,), low=_number(token["low"], scale)[0] if token["low"] else None)
        return Term("percent" if token["percent"] else "volume", "", start, end, quantity)
    if token["length"]:
        parts = _PART.findall(token["length"])
        if any(unit for _, unit, _, _ in parts):
            return Term("length", "", start, end, _length(parts, token["least"]))
    digits = word.rstrip(" -")
    if count := int(digits) if digits.isdecimal() and len(digits) < 4 else _COUNTS.get(word):
        return Term("number", "", start, end, Quantity((count,), (0,)))
    return Term("unknown", word, start, end)


def _length(parts: list[tuple[str, str, str, str]], least: str | None) -> Quantity:
    """A number with no unit of its own has the next one that is written."""
    units = [unit for _, unit, _, _ in parts]
    scales = [10 if next(filter(None, units[at:] + units))[0] in "cC" else 1 for at in range(len(parts))]
    values, steps = zip(*(_number(part[0], scale) for part, scale in zip(parts, scales, strict=True)), strict=True)
    named = [_folded(bracketed or bare).replace("-", " ") for _, _, bracketed, bare in parts]
    axes = tuple(_lexicon()[0][name][1] if name else "" for name in named) if any(named) else ()
    return Quantity(values, steps, axes, low=_number(least, scales[0])[0] if least else None)


def _number(written: str, scale: float) -> tuple[float, float]:
    written = written.replace(",", ".")
    return round(float(written) * scale, 6), round(scale / 10 ** len(written.partition(".")[2]), 7)
