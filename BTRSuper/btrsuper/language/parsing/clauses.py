"""A sentence's terms, divided into clauses and marked with the reach of each negation and doubt."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from btrsuper.language.parsing.lexer import Term
from btrsuper.schema.claims import Claim, Topic

TISSUES = frozenset({"lesion", "whole", "enhancing", "unenhancing", "edema", "necrosis", "satellite"})
HEADS = TISSUES | {
    *("shift", "cross", "mass_effect", "state", "tissue", "eloquent", "focality", "feature", "quality", "entity"),
    *("compartment", "healthy", "centered"),
}
QUANTITIES = frozenset({"length", "volume", "percent", "number"})
_ANATOMY = frozenset({"side", "place", "lobe", "horn", "end", "ventricle", "tissue", "eloquent", "surface"})
_ADJECTIVES = frozenset({"grade", "count", "rank", "quality", "pattern", "side", "focality", "thickness"})
_BETWEEN = frozenset({"pattern", "surrounding", "direction", "midline", "of", "side", "ventricle"})
_OF_ENHANCEMENT = frozenset({"thickness", "pause", "bound", "length", "quality", "and"})  # "marked, thick (>3 mm) rim"
_DENIABLE = ("place", "side", "direction", "pattern", "thickness", "ventricle", "horn", "surface", "count")
_HORN_OF = {"frontal": "frontal horn", "temporal": "temporal horn", "occipital": "atrium"}
_NOTHING = Term("", "", 0, 0)


class Sentence:
    """The readers take terms from it, mark them used and add claims."""

    def __init__(self, terms: list[Term]) -> None:
        self.terms = terms
        self.claims: list[Claim] = []
        self._kinds: dict[str, list[Term]] = {}
        for index, term in enumerate(terms):
            term.index = index
        self._name_horns()
        self.clauses: list[list[Term]] = [[]]
        for term in terms:
            self._kinds.setdefault(term.kind, []).append(term)
            if self.clauses[-1] and self._opens_clause(term):
                self.clauses.append([])
            term.clause = len(self.clauses) - 1
            self.clauses[-1].append(term)
        for term in self.of("negation"):
            self._negate(term)
        for term in self.of("hedge"):
            self._doubt(term)
        self._qualify_numbers()

    def of(self, *kinds: str) -> list[Term]:
        if len(kinds) == 1:
            return self._kinds.get(kinds[0], [])
        return sorted((term for kind in kinds for term in self._kinds.get(kind, ())), key=lambda term: term.index)

    def unused(self, *kinds: str) -> Iterator[Term]:
        return (term for term in self.of(*kinds) if not term.used)

    def beside(self, term: Term, step: int, skipping: Collection[str] = ()) -> Term:
        """The next term forwards (1) or backwards (-1); an empty one at either end."""
        at = term.index + step
        while 0 <= at < len(self.terms) and self.terms[at].kind in skipping:
            at += step
        return self.terms[at] if 0 <= at < len(self.terms) else _NOTHING

    def near(self, term: Term, kinds: Collection[str]) -> Term | None:
        """The closest term of these kinds in the same clause."""
        found = [other for other in self.clauses[term.clause] if other.kind in kinds and other is not term]
        return min(found, key=lambda other: abs(other.index - term.index)) if found else None

    def before(self, term: Term, kinds: Collection[str]) -> Term | None:
        return next((other for other in reversed(self.terms[: term.index]) if other.kind in kinds), None)

    def owner(self, term: Term, kinds: Collection[str] = HEADS) -> Term | None:
        """What a modifier describes: a head in its clause, or else the last one before it."""
        return self.near(term, kinds) or self.before(term, kinds)

    def claim(self, topic: Topic, head: Term, *parts: Term | None, **fields: Any) -> Claim:
        """Add a claim that is negated and doubted as `head` is, and that accounts for `head` and `parts`."""
        start, end, head.used = head.start, head.end, True
        for term in parts:
            if term:
                start, end, term.used = min(start, term.start), max(end, term.end), True
        fields.setdefault("present", not head.negated)
        self.claims.append(Claim(topic, start, end, certainty=head.certainty, **fields))
        return self.claims[-1]

    def grade(self, head: Term) -> str:
        """The grade before a head ("mild edema") or, failing that, said of it ("edema is mild")."""
        before = self.beside(head, -1, _BETWEEN | (_OF_ENHANCEMENT if head.kind == "enhancing" else set()))
        after = self.beside(head, 1, ("verb",))
        said = after.kind == "grade" and self.beside(after, 1, _BETWEEN).kind not in HEADS
        grade = before.value if before.kind == "grade" else after.value if said else ""
        # In "a large enhancing mass" it is not the enhancement that is large.
        return "" if head.kind == "enhancing" and "size" in grade else grade.removesuffix(" size")

    def _name_horns(self) -> None:
        """In "the frontal and temporal horns", neither word is a lobe."""
        for term in self.terms:
            if term.kind == "horn" and not term.value:
                word = self.beside(term, -1)
                while word.kind == "end" or (word.kind == "place" and word.value in _HORN_OF):
                    word.kind, word.value, term.used = "horn", _HORN_OF.get(word.value, word.value), True
                    word = self.beside(word, -1, ("and", "or"))

    def _opens_clause(self, term: Term) -> bool:
        if term.kind != "and" and term.value != "comma":
            return term.kind in ("stop", "pause")
        before, after = self.beside(term, -1, ("pause",)), self.beside(term, 1, ("and", "or", "article", "of"))
        if before.kind in _ANATOMY and after.kind in _ANATOMY:
            ending = self.beside(after, 1, _ANATOMY | {"of", "article"})
            if ending.kind in ("verb", "state", "shift"):  # "... and the right ventricle is enlarged"
                return any(other.kind in ("verb", "state") for other in self.clauses[-1]) and before.kind != "side"
            return False
        if before.kind == after.kind == "axis":
            return False
        describes = (
            after.kind in _ADJECTIVES or (before.kind == "rank" and after.kind in HEADS) or after.value == "adjective"
        )
        return not (term.value == "comma" and before.kind in _ADJECTIVES and describes)

    def _negate(self, negation: Term) -> None:
        ahead = [] if negation.value == "after" else list(self._scope(negation))
        ahead = [term for term in ahead if not self._is_given(term)]
        denied = [term for term in ahead if term.kind in HEADS or term.kind in _DENIABLE]
        scope = ahead if denied else self._scope_behind(negation, ahead)
        negation.used = bool(scope)
        for term in scope:
            term.negated = True

    def _is_given(self, term: Term) -> bool:
        """In "no enhancement of the left frontal mass", all after "the" is taken for granted."""
        words = _ADJECTIVES | {"place", "lobe"}
        noun = term if term.kind in TISSUES else self.beside(term, 1, words) if term.kind in words else _NOTHING
        return noun.kind in TISSUES and self.beside(term, -1, words).value == "the"

    def _scope_behind(self, negation: Term, ahead: list[Term]) -> list[Term]:
        """What "is not seen" and "is absent" deny. "Without deformity" and "not concentrated" deny nothing known."""
        after = self.beside(negation, 1)
        if after.kind and negation.value in ("", "before"):
            return []
        if after.kind in ("unknown", "grade"):
            head = self.before(negation, HEADS)
            return [head] if head and after.value == "notable" else []
        scope = self.clauses[negation.clause]
        for clause in reversed(self.clauses[: negation.clause]):  # "edema and necrosis are absent"
            listed = scope[0].kind == "and" or scope[0].value == "comma"
            if not listed or any(t.kind == "verb" for t in clause) or not any(t.value == "plural" for t in scope):
                break
            scope = clause + scope
        if any(term.kind == "relation" for term in ahead):  # "the cortex is not involved", "the mass does not invade"
            scope = [term for term in scope if term.kind not in TISSUES]
        heads = [term for term in scope if term.kind in HEADS or term.kind == "place"]
        # "Edema around the mass is absent" does not deny the mass.
        return [term for term in scope if term is heads[0] or not self._is_given(term)] if heads else []

    def _scope(self, negation: Term) -> Iterator[Term]:
        """Forwards to the end of the clause, and on through a list such as "no edema, necrosis or shift"."""
        rest, verb = self.terms[negation.index + 1 :], False
        for at, term in enumerate(rest):
            if term.kind in ("stop", "negation"):
                return
            joint = term is self.clauses[term.clause][0] and (at or term.value)  # "without causing" goes on
            if joint and not self._continues(term, rest[at + 1 :], verb):
                return
            verb |= term.kind == "verb"
            yield term

    def _continues(self, joint: Term, rest: list[Term], after_verb: bool) -> bool:
        if joint.value in ("open", "close"):
            return not any(term.kind in QUANTITIES for term in self.clauses[joint.clause])
        if after_verb or not rest or rest[0].kind in ("article", "pronoun", "verb", *QUANTITIES):
            return False
        if joint.kind == "and":
            verbs = [term for term in self.clauses[joint.clause] if term.kind == "verb"]
            return rest[0].kind not in ("grade", "side") and not verbs and self.beside(joint, -1).value != "comma"
        if joint.value == "comma":
            for term in rest:
                if term.kind in ("or", "stop", "verb", "negation") or (term.kind == "pause" and term.value != "comma"):
                    return term.kind == "or"
        return False

    def _doubt(self, hedge: Term) -> None:
        clause = self.clauses[hedge.clause]
        scope = [term for term in clause if term.index > hedge.index]
        if not any(term.kind in HEADS for term in scope):
            head = None if any(term.kind == "unknown" for term in scope) else self.before(hedge, HEADS)
            scope += [head] if head else []
        for term in scope:
            term.certainty = min(term.certainty, float(hedge.value))

    def _qualify_numbers(self) -> None:
        for bound in self.of("bound"):
            term = self.beside(bound, 1, ("bound",))
            if term.quantity:
                bound.used = True
                if term.quantity.bound in ("", "about"):
                    term.quantity = replace(term.quantity, bound=bound.value)
        for length in self.of("length"):
            assert length.quantity
            named, term = [], self.beside(length, 1, ("pause",))
            while term.kind == "axis":
                named.append(term)
                term = self.beside(term, 1, ("pause", "and"))
            named = named or [term for term in self.clauses[length.clause] if term.kind == "axis" and not term.used]
            axes = tuple(axis for term in named for axis in term.value.split("+"))
            if axes == ("plane",):
                axes *= len(length.quantity.values)
            if len(axes) == len(length.quantity.values) and not length.quantity.axes:
                length.quantity = replace(length.quantity, axes=axes)
                for term in named:
                    term.used = True
