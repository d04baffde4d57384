"""Claims about all but the tumour itself: earlier studies, other findings, the midline and the ventricles."""

from btrsuper.language.parsing.clauses import HEADS, TISSUES, Sentence
from btrsuper.language.parsing.lexer import Term
from btrsuper.schema.claims import Topic
from btrsuper.schema.terms import Direction, Side

_MEASURES = ("length", "volume", "percent")
_ENHANCE_IN_HEALTH = ("vessels", "outside the brain")
_STATES = {
    "effaced": [(Topic.EFFACEMENT, True)],
    "enlarged": [(Topic.ENLARGEMENT, True)],
    "hydrocephalus": [(Topic.ENLARGEMENT, True)],
    "asymmetric": [(Topic.ASYMMETRY, True)],
    "symmetric": [(Topic.ASYMMETRY, False)],
    "normal": [(Topic.EFFACEMENT, False), (Topic.ENLARGEMENT, False)],
}
Structure = tuple[str, str, Side | None, list[Term]]  # ventricle, horn, side, and the terms that name it


def side_of(term: Term) -> Side:
    return Side.BILATERAL if term.value == "both" else Side(term.value.removesuffix("ward"))


def read_unassessed(sentence: Sentence) -> None:
    """ "Not assessed: a, b" and "a and b were not assessed" assert nothing about a or b."""
    for marker in sentence.of("unassessed"):
        step, term = 1 if marker.index == 0 else -1, marker
        term = sentence.beside(marker, step, ("verb",) if step < 0 else ())
        while term.kind and term.kind != "verb" and not (step < 0 and term.kind in ("stop", "negation")):
            if not term.negated and (term.kind in HEADS or term.kind in ("ventricle", "midline")):
                name = term.value if term.kind in ("entity", "feature") else term.kind
                sentence.claim(Topic.NOT_ASSESSED, term, marker, name=name)
            term = sentence.beside(term, step)


def read_priors(sentence: Sentence) -> None:
    """Measurements of an earlier study are claimed here, so that nothing takes them for today's."""
    if not sentence.of("prior", "comparison", "from"):
        return
    past, compared = False, bool(sentence.of("prior", "comparison"))
    for term in sentence.terms:
        if term.kind == "prior" or (term.value == "past" and sentence.of("prior")):
            past = True
        elif term.kind in ("now", "stop", "lesion") or term.value == "close" or term.kind == "verb":
            past = past and sentence.beside(term, -1).kind == "prior" and term.kind == "verb"
        elif term.kind in _MEASURES:
            after = sentence.beside(term, 1, ("article", "axis"))
            dated = after.kind == "prior" and sentence.beside(after, 1, ("verb", "bound")).kind not in _MEASURES
            changed = sentence.beside(term, -1, ("bound",)).kind == "from" and (compared or sentence.of("state"))
            if past or dated or changed:
                sentence.claim(Topic.PRIOR, term, quantity=term.quantity)
            elif after.kind == "from":  # a distance
                sentence.claim(Topic.OTHER, term, name="distance")
            past = False
    for term in sentence.of("prior", "comparison"):
        sentence.claim(Topic.PRIOR, term)


def read_entities(sentence: Sentence) -> None:
    """An infarct's side or an aneurysm's size is not the tumour's."""
    for entity in sentence.unused("entity"):
        clause = sentence.clauses[entity.clause]
        parts = [term for term in clause if term.kind == "state" and not sentence.near(term, ("ventricle", "horn"))]
        own = ("side", "place", "lobe", "length", "direction", "surface", "count", "number", "tissue")
        first = next((term for term in clause if term.kind in TISSUES or term.kind in ("ventricle", "shift")), None)
        if first is None:
            parts += [term for term in clause if term.kind in own]
        elif (
            (sentence.beside(entity, 1) is first and first.kind == "lesion")
            or (first.value == "signal" and entity.value == "infarct")
            or (
                first.kind == "enhancing"
                and entity.value in _ENHANCE_IN_HEALTH
                and not sentence.near(first, ("lesion",))
            )
        ):
            parts += [term for term in clause if term.kind in own or term is first]
        elif (before := sentence.beside(entity, -1)).kind == "side":
            parts.append(before)
        sentence.claim(Topic.OTHER, entity, *parts, name=entity.value)


def read_shift(sentence: Sentence) -> None:
    for term in sentence.unused("centered"):
        sentence.claim(Topic.SHIFT, term, present=term.negated, subject="midline")
    for head in sentence.unused("shift"):
        named = sentence.near(head, ("midline", "offset", "ventricle", "landmark"))
        fourth = named and named.value == "fourth" and not sentence.near(head, ("level", "midline"))
        if head.value and not fourth and not sentence.of("midline") and not (named and named.kind != "ventricle"):
            continue
        parts = [term for term in sentence.clauses[head.clause] if not term.used]
        for clause in sentence.clauses[head.clause + 1 :]:
            if any(term.kind in HEADS for term in clause):
                break
            parts += [term for term in clause if not term.used]
        parts = [term for term in parts if term.kind != "length" or sentence.owner(term, {"shift", *TISSUES}) is head]
        length = next((term for term in parts if term.kind == "length"), None)
        way = next((term for term in parts if term.kind in ("direction", "offset")), None)
        if not way and (before := sentence.beside(head, -1, ("midline",))).value in ("left", "right"):
            way = before
        marker = next((term for term in parts if term.kind == "level"), None)
        levels = [term for term in parts if term.kind == "landmark" or (marker and term.kind in ("ventricle", "place"))]
        level = levels[0] if levels else None
        sentence.claim(
            Topic.SHIFT,
            head,
            *(length, way, level, named if fourth else None, *(term for term in parts if term.kind == "midline")),
            subject="fourth" if fourth else "bow" if head.value == "bowed" else "midline",
            name="" if not level else level.value + " ventricle" * (level.kind == "ventricle"),
            direction=_direction(way),
            quantity=length.quantity if length else None,
            grade=sentence.grade(head),
        )
    for term in sentence.unused("mass_effect"):
        way = before if (before := sentence.beside(term, -1)).kind == "direction" else None
        sentence.claim(Topic.MASS_EFFECT, term, way, direction=_direction(way), grade=sentence.grade(term))


def read_ventricles(sentence: Sentence) -> None:
    if not sentence.of("state"):
        return
    by_clause = [_structures(sentence, clause) for clause in sentence.clauses]
    for state in sentence.unused("state"):
        structures = by_clause[state.clause]
        if not structures and not sentence.near(state, {"place", "lobe", "surface", "unknown", "tissue", *TISSUES}):
            earlier = [found for found in by_clause[: state.clause] if found]
            later = [found for found in by_clause[state.clause :] if found]
            structures = earlier[-1] if earlier else later[0] if later else []
        if state.value == "hydrocephalus":
            structures = structures or [("any", "", None, [])]
        for ventricle, horn, side, terms in structures:
            for topic, present in _STATES[state.value][: 1 if state.negated else None]:
                fields = {"subject": ventricle, "name": horn, "side": side, "grade": sentence.grade(state)}
                if state.negated and state.value == "normal":
                    sentence.claim(Topic.OTHER, state, *terms, name="abnormal ventricles")
                else:
                    sentence.claim(topic, state, *terms, present=present != state.negated, **fields)


def read_ventricle_volumes(sentence: Sentence) -> None:
    if sentence.of("ventricle") and not sentence.of(*TISSUES):
        for volume in sentence.unused("volume"):
            side, ventricle = sentence.owner(volume, ("side",)), sentence.owner(volume, ("ventricle",))
            if ventricle:
                fields = {"subject": ventricle.value, "side": side_of(side) if side else None}
                sentence.claim(Topic.VOLUME, volume, side, ventricle, quantity=volume.quantity, **fields)


def _direction(term: Term | None) -> Direction | None:
    return Direction(f"{side_of(term)}ward") if term else None


def _structures(sentence: Sentence, clause: list[Term]) -> list[Structure]:
    """Reads "the left frontal horn" and "the frontal horn and body of the left lateral ventricle" alike."""
    found: list[Structure] = []
    sides: list[Term] = []
    horns: list[tuple[Term, list[Term]]] = []

    def close(ventricle: Term | None) -> None:
        kind = ventricle.value if ventricle and not horns else "lateral"
        for horn, own in horns if horns or not ventricle else [(ventricle, sides)]:
            for side in own or sides or [None]:  # type: ignore[list-item]
                terms = [term for term in (horn, ventricle, side) if term]
                found.append((kind, horn.value if horns else "", side_of(side) if side else None, terms))
        horns.clear()

    for term in clause:
        if term.kind == "side" and not term.used:
            if sentence.beside(term, 1, ("side", "and", "or", "article")).kind in ("horn", "ventricle"):
                sides = [*sides, term] if sentence.beside(term, -1, ("and", "or", "article")) in sides else [term]
            elif found and found[-1][2] is None and not sentence.near(term, ("place", "lobe", *TISSUES)):
                found[-1] = (*found[-1][:2], side_of(term), [*found[-1][3], term])  # "the ventricle on the left"
        elif term.kind == "horn" and term.value:
            horns.append((term, sides))
        elif term.kind == "ventricle" and not term.used:
            close(term)
            sides = []
    if horns:
        close(None)
    return found
