"""The sentences on what a lesion's core is made of."""

from collections.abc import Iterator

from btrsuper.findings.makeup import CORE_PARTS, RING_SHARE, SPARSE_SHARE, Makeup
from btrsuper.findings.phrases import Sentence, listed, millilitres, sentence, with_article
from btrsuper.findings.subject import Subject
from btrsuper.schema.vasari import NONE

_TISSUES = {"F5": "enhancing tissue", "F6": "non-enhancing tissue", "F7": "necrosis"}
_TYPED_VOLUMES = {"non_enhancing_ml": "the non-enhancing tissue", "enclosed_necrosis_ml": "the necrosis"}


def composition(subject: Subject) -> Iterator[Sentence]:
    volumes, makeup = subject.lesion.volumes_ml, Makeup.of(subject)
    sources = [*subject.fields("volumes_ml"), *subject.sources("F11", *CORE_PARTS)]
    clauses = []
    if traits := _traits(subject, makeup):
        clauses.append(f"it has {listed(traits)}")
    if volumes.core is None:
        clauses.append(f"its volume is {millilitres(volumes.outlined)}")
    elif makeup.core and volumes.core and not _redivided(subject):
        clause = f"its volume is {millilitres(volumes.core)}"
        if volumes.enhancing and makeup.enhancing and millilitres(volumes.enhancing) != millilitres(volumes.core):
            clause += f", of which {millilitres(volumes.enhancing)} enhances"
        clauses.append(clause)
    if clauses:
        yield sentence(", and ".join(clauses), *sources)

    shares = [
        f"{share} {tissue}" for key, tissue in _TISSUES.items() if (share := subject.given(key)) not in (None, NONE)
    ]
    if shares:
        yield sentence(f"the whole abnormality comprises {listed(shares)}", *sources)
    for key, tissue in _TYPED_VOLUMES.items():
        if isinstance(volume_ml := subject.given(key), float) and volume_ml:
            yield sentence(f"{tissue} measures {millilitres(volume_ml)}", *subject.sources(key))


def whole_volume(subject: Subject) -> Iterator[Sentence]:
    """An undivided lesion's is given in any case."""
    volumes = subject.lesion.volumes_ml
    if subject.given("whole_ml") and (subject.index or volumes.core is not None):
        yield sentence(f"the whole abnormality measures {millilitres(volumes.outlined)}", *subject.sources("whole_ml"))


def _traits(subject: Subject, makeup: Makeup) -> list[str]:
    margin = subject.stated("F11")
    thickness = f"{margin} " if margin in ("thin", "thick") else ""
    traits = []
    if makeup.ring:
        traits.append(f"{with_article(f'{thickness}enhancing rim')} around central necrosis")
        if makeup.solid >= SPARSE_SHARE * makeup.core:
            traits.append("a further non-enhancing component")
        return traits
    if thickness and subject.given("F11"):
        traits.append(f"a {thickness}enhancing margin")
    if makeup.necrotic and (makeup.necrotic >= RING_SHARE * makeup.core or subject.given("F7")):
        traits.append("areas of necrosis")
    return traits


def _redivided(subject: Subject) -> bool:
    """Whether the reader has divided the lesion by categories, beside which millilitres would look measured."""
    if subject.given("core_ml") or subject.given("enhancing_ml"):
        return False
    return any(map(subject.given, CORE_PARTS)) or subject.given("F4") == NONE or subject.given("F11") == "solid"
