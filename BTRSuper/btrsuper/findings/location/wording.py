"""The sentence that introduces a lesion: what it is, where it lies and how big it is."""

from collections.abc import Iterator

from btrsuper.findings.makeup import CORE_PARTS, described
from btrsuper.findings.phrases import Sentence, lengths, number, places, sentence, with_article
from btrsuper.findings.subject import Subject
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.terms import Compartment, Side

_ORDINALS = ("first", "second", "third", "fourth")


def introduction(subject: Subject) -> Iterator[Sentence]:
    lesion, sources = subject.lesion, subject.fields("side", "location", "size_mm", "volumes_ml")
    if subject.given("compartment") or outside_the_brain(subject):
        sources += subject.sources("compartment")
    if subject.index:
        name = f"the {_ORDINALS[subject.index]}" if subject.index < len(_ORDINALS) else "a further"
        text = f"{name} lesion is {with_article(described(subject, 'focus'))}{_placed(subject, 'in')}"
        yield sentence(text, *sources)
        return
    text = f"{_lead(subject)} {with_article(described(subject, 'lesion'))}{_placed(subject, 'centred in')}"
    if lesion.size_mm:
        text += " (AP x TV x CC)"
    yield sentence(text, *sources, *subject.sources(*CORE_PARTS))


def _lead(subject: Subject) -> str:
    lesions = subject.result.lesions or []
    if len(lesions) == 1:
        return "there is"
    rank = "larger" if len(lesions) == 2 else "largest"
    if any(other.volumes_ml.focus > subject.lesion.volumes_ml.focus for other in lesions):
        rank = "dominant"
    return f"the {rank} of {number(len(lesions))} lesions is"


def _placed(subject: Subject, preposition: str) -> str:
    """Where a lesion is and how big, as far as that is known; it follows a noun."""
    lesion, outside = subject.lesion, outside_the_brain(subject)
    where = f" {preposition} {places([(lesion.location, lesion.side)])}" if lesion.location else ""
    if outside:
        lies = "lies" if subject.given("compartment") else "appears to lie"
        where = f" that {lies} outside the brain{_against(lesion, outside)}"
    if not lesion.location and lesion.side in (Side.LEFT, Side.RIGHT):
        where = f" on the {lesion.side}"
    elif lesion.side in (Side.LEFT, Side.RIGHT) and lesion.side not in where:
        where += f" to the {lesion.side} of the midline"
    elif lesion.side is Side.BILATERAL and "both" not in where:
        where += " on both sides of the midline"
    size = lesion.size_mm
    return where + (f", measuring {lengths(size.ap, size.tv, size.cc)}" if size else "")


def outside_the_brain(subject: Subject) -> Compartment | None:
    """It is worded even as an estimate, since "in the cerebellum" would mislead. The reader's location prevails."""
    value = subject.feature("compartment").value
    if value in (None, Compartment.INTRA_AXIAL) or (subject.given("F1") and not subject.given("compartment")):
        return None
    return Compartment(str(value))


def _against(lesion: Lesion, outside: Compartment) -> str:
    if outside is Compartment.ANGLE:
        return f", at the {lesion.side} {outside}" if lesion.side in (Side.LEFT, Side.RIGHT) else f", at the {outside}"
    return f", against {places([(lesion.location, lesion.side)])}" if lesion.location else ""
