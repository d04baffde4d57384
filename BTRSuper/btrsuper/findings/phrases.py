"""A sentence that knows what it rests on, and the small grammar that writing one needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from btrsuper.schema.result import Result
from btrsuper.schema.terms import LOBES, Location, Side

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
HYPERINTENSITY = "T2/FLAIR hyperintensity"

_PLURALS = {"insula": "insulae", "thalamus": "thalami", "hippocampus": "hippocampi", "basal ganglia": "basal ganglia"}


@dataclass(frozen=True)
class Sentence:
    """`sources` are paths into the Result, such as "midline.shift_mm" or "lesions.0.size_mm"."""

    text: str
    sources: tuple[str, ...]

    def measurements(self, result: Result) -> dict[str, Any]:
        found = {}
        for source in self.sources:
            value: Any = result
            for step in source.split("."):
                keyed = isinstance(value, dict | list)
                value = value[int(step) if step.isdigit() else step] if keyed else getattr(value, step)
            found[source] = value
        return found


def sentence(text: str, *sources: str) -> Sentence:
    return Sentence(f"{text[0].upper()}{text[1:]}.", sources)


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def number(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def with_article(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def lengths(*values_mm: float) -> str:
    """In centimetres, unless all are under one."""
    if max(values_mm) < 10:
        return " x ".join(f"{value:.0f}" for value in values_mm) + " mm"
    return " x ".join(f"{value / 10:.1f}" for value in values_mm) + " cm"


def millilitres(volume_ml: float) -> str:
    return "less than 0.1 mL" if volume_ml < 0.1 else f"{volume_ml:.{0 if volume_ml >= 9.95 else 1}f} mL"


def places(parts: Iterable[tuple[str, Side | None]]) -> str:
    """Lobes and structures with their sides, as in "the left frontal and parietal lobes and the corpus callosum"."""
    by_side: dict[Side | None, list[str]] = {}
    for name, side in dict.fromkeys(parts):
        unpaired = name in (Location.CORPUS_CALLOSUM, Location.BRAINSTEM)
        central = name == Location.CEREBELLUM and side not in (Side.LEFT, Side.RIGHT)
        by_side.setdefault(
            None if unpaired or central else Side.BILATERAL if side is Side.MIDLINE else side, []
        ).append(name)
    phrases = []
    for side, names in by_side.items():
        both, names = side is Side.BILATERAL, list(dict.fromkeys(names))
        lobes = [name for name in names if name in LOBES and name != Location.INSULAR]
        nouns = [_noun(name, side) for name in names if name not in lobes]
        nouns = [_PLURALS.get(noun, f"{noun}s") if both else noun for noun in nouns]
        if lobes:
            nouns.insert(0, f"{listed(lobes)} lobe{'s' if both or len(lobes) > 1 else ''}")
        phrases.append(f"{'both' if both else f'the {side}' if side else 'the'} {listed(nouns)}")
    # A comma keeps one side's list from running into the next.
    nested = len(phrases) > 1 and any(" and " in phrase for phrase in phrases)
    return listed(phrases) if not nested else f"{', '.join(phrases[:-1])}, and {phrases[-1]}"


def _noun(name: str, side: Side | None) -> str:
    if name == Location.CEREBELLUM and side:
        return "cerebellar hemisphere"
    return "insula" if name == Location.INSULAR else name
