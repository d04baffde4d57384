"""Claims about the tumour: its lesions, tissues, measurements and sites."""

from itertools import takewhile

from btrsuper.language.parsing.clauses import HEADS, TISSUES, Sentence
from btrsuper.language.parsing.lexer import Term
from btrsuper.language.parsing.surroundings import side_of
from btrsuper.schema.claims import Mention, Quantity, Topic
from btrsuper.schema.terms import Location

UNPAIRED = (Location.BRAINSTEM, Location.CORPUS_CALLOSUM)
_BEFORE_NOUN = frozenset(
    {"grade", "pattern", "quality", "side", "place", "lobe", "focality", "compartment", "unknown", "rank", "feature"}
    | {"tissue", "enhancing", "unenhancing", "length", "necrosis", "count"}
)
_SUBJECTS = {"unenhancing": "non-enhancing"}
_TOPICS = {"edema": Topic.EDEMA, "necrosis": Topic.NECROSIS, "satellite": Topic.SATELLITES}
_PLACING = (Topic.SITE, Topic.INVASION, Topic.ELOQUENCE, Topic.CROSSING, Topic.COMPARTMENT, Topic.SHARE, Topic.OTHER)
_LIMITS = ("cross", "side", "place", "direction")
_ONE, _SEVERAL = Quantity((1,), (0,)), Quantity((2,), (0,), bound="over")


class Tumour:
    """Reads one sentence. `mention` is the lesion last spoken of, to which "it" refers."""

    def __init__(self, sentence: Sentence, mention: Mention) -> None:
        self.sentence, self.mention = sentence, mention
        tissues = [term for term in sentence.of(*TISSUES) if not term.used]
        self.nouns = [term for term in tissues if not self._described(term)]
        first = len(sentence.claims)
        mentions = self._mentions()
        self._limited_denials()
        self._counts()
        self._enhancement()
        self._tissues()
        self._measurements()
        self._crossing()
        self._sites()
        self._descriptions()
        for claim in sentence.claims[first:]:
            earlier = [mention for start, mention in mentions if start < claim.end]
            claim.mention = earlier[-1] if earlier else mentions[0][1] if mentions else self.mention
        self.mention = mentions[-1][1] if mentions and not sentence.of("negation") else self.mention

    def _described(self, term: Term) -> Term | None:
        """The noun of which a tissue word is only an adjective, as in "an enhancing left frontal mass"."""
        if term.value != "adjective" and not (term.kind == "necrosis" and self.sentence.of("lesion")):
            return None
        noun = self.sentence.beside(term, 1, _BEFORE_NOUN - {"necrosis"} if term.value else ())
        if noun.value == "comma":
            noun = self.sentence.beside(noun, 1, _BEFORE_NOUN)
        return noun if noun.kind in ("lesion", "satellite", "edema", "necrosis") and not self._tissue(term) else None

    def _tissue(self, term: Term) -> bool:
        """In "enhancing tumour crosses" and "12% is enhancing tumour", tumour is a tissue and not a lesion."""
        sentence = self.sentence
        counted = sentence.beside(term, -1, _BEFORE_NOUN)
        bare = counted.kind not in ("article", "number") or counted.value == "the"
        measured = sentence.near(term, ("cross", "percent", "volume")) or sentence.beside(term, -1).kind == "of"
        return bool(bare and measured and sentence.beside(term, 1).value == "one" and sentence.of("cross", "percent"))

    def _subject(self, term: Term) -> str:
        """The tissue that a predicate is about: the first noun of its clause, or else of an earlier one."""
        sentence, nouns = self.sentence, self.nouns
        for number in range(term.clause, -1, -1):
            found = [noun for noun in nouns if noun.clause == number and not self._is_landmark(noun)]
            opening = sentence.clauses[number][0]
            aside = opening.kind == "pause" and number < term.clause - 1 and term.kind != "cross"
            if found and not (aside and any(noun.clause < number for noun in nouns)):
                relative = sentence.clauses[term.clause][0].kind == "pause" and number < term.clause
                noun = found[-1 if relative and found[0].kind == "lesion" and term.kind == "cross" else 0]
                return _SUBJECTS.get(noun.kind, noun.kind)
        return "lesion"

    def _is_landmark(self, noun: Term) -> bool:
        """The lesion in "edema surrounds the lesion" or "is 60% of the lesion" is not what is spoken of."""
        before = self.sentence.beside(noun, -1, ("article", "rank", "of"))
        return noun.kind in ("lesion", "whole") and before.kind in ("surrounding", "percent")

    def _mentions(self) -> list[tuple[int, Mention]]:
        sentence, found = self.sentence, []
        for term in sentence.of("lesion", "rank", "pronoun"):
            label = sentence.beside(term, 1)
            if term.index == 0 and term.kind == "lesion" and label.kind == "number" and label.quantity:  # "Lesion 2:"
                found.append((term.start, Mention(term.start, other=label.quantity != _ONE)))
                label.used = True
            elif term.kind == "pronoun":
                found.append((term.start, self.mention)) if term.index == 0 else None
            elif term.kind == "rank":
                noun = sentence.beside(term, 1, _BEFORE_NOUN | {"number"})
                after = sentence.beside(term, 1, ("of",)).kind
                alone = after in ("number", "verb", "pause", "length", "bound", "relation", "article", "count")
                if noun.kind != "lesion" and not (alone or (term.value.isdigit() and noun.kind in ("verb", "pause"))):
                    term.used = not term.value.isdigit()
                    continue
                plural = "many" in noun.value or sentence.beside(term, 1).kind == "number"
                rank = int(term.value) if term.value.isdigit() and not plural else None
                found.append((term.start, Mention(term.start, rank, not term.value.isdigit(), plural)))
                term.used = True
            elif not term.used and not (found and found[-1][1].at >= sentence.clauses[term.clause][0].start):
                article = sentence.beside(term, -1, _BEFORE_NOUN)
                if "many" in term.value:
                    found.append((term.start, Mention(term.start, plural=True)))
                elif article.value != "the" and article.kind != "pronoun":
                    found.append((sentence.clauses[term.clause][0].start, Mention(term.start)))
                elif not found:
                    found.append((term.start, Mention(term.start) if self.mention.plural else self.mention))
        return found

    def _limited_denials(self) -> None:
        """ "No edema crosses the midline" and "no lesion on the left" do not say that there is none."""
        for term in self.sentence.unused(*TISSUES):
            if term.negated:
                later = (other for other in self.sentence.clauses[term.clause] if other.index > term.index)
                rest = takewhile(lambda other: other.kind != "or", later)
                term.used = any(other.negated and other.kind in _LIMITS for other in rest)

    def _counts(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("number", "count"):
            noun = sentence.beside(term, 1, _BEFORE_NOUN)
            if noun.value == "comma":
                noun = sentence.beside(noun, 1, _BEFORE_NOUN | {"pause", "and"})
            elif noun.kind == "and" and term.kind == "count":  # "multiple patchy and nodular lesions"
                noun = sentence.beside(noun, 1, _BEFORE_NOUN)
            quantity = term.quantity or (_ONE if term.value == "one" else _SEVERAL)
            ranks = [t for t in sentence.terms[max(term.index - 1, 0) : noun.index or term.index] if t.kind == "rank"]
            if noun.kind == "satellite":
                sentence.claim(Topic.COUNT, term, subject="satellite", quantity=quantity)
            elif any(not rank.value.isdigit() for rank in ranks):
                sentence.claim(Topic.COUNT, term, subject="others", quantity=quantity)
            elif noun.kind == "lesion" or (term.value == "one" and sentence.of("lesion")):
                sentence.claim(Topic.COUNT, term, subject="lesion", quantity=quantity)
            elif term.quantity == _ONE and (
                sentence.of("rank", "length") or noun.kind in ("verb", "")
            ):  # "the larger one"
                term.used = True

    def _enhancement(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("thickness"):
            after = sentence.beside(term, 1, ("pause", "bound", "length", "pattern", "grade", "quality"))
            head = after if after.kind == "enhancing" else sentence.owner(term, ("enhancing",))
            if head := head or sentence.near(term, ("pattern",)):
                lengths = [t for t in sentence.unused("length") if -1 <= t.clause - term.clause <= 1]
                lengths = [t for t in lengths if abs(t.index - term.index) <= 3 and len(t.quantity.values) == 1]  # type: ignore[union-attr]
                length = lengths[0] if lengths else None
                quantity = length.quantity if length else None
                sentence.claim(Topic.RIM, term, length, name=term.value, quantity=quantity)
                head.used = head.used or head.kind == "pattern" or (term.negated and head.negated)
        for term in sentence.unused("pattern"):
            head = sentence.near(term, ("enhancing",))
            if not head and len(sentence.clauses[term.clause]) == 2:  # "enhancement is marked and solid"
                head = sentence.before(term, ("enhancing",))
            between = sentence.beside(term, 1, ("pattern", "grade", "and", "or", "pause"))
            if head := between if between.kind == "enhancing" else head:
                sentence.claim(Topic.PATTERN, term, head if term.negated else None, name=term.value)
            else:
                sentence.claim(Topic.OTHER, term, name="texture")
        for term in sentence.unused("enhancing"):
            noun = self._described(term)
            beyond = term.negated and sentence.near(term, ("rank",))  # "no other enhancing lesion"
            if noun and (noun.kind == "satellite" or beyond) and term.negated:
                term.used = True
            elif beyond:
                sentence.claim(Topic.LESION, term, subject="others")
            elif term.value == "rim" and term.negated:
                sentence.claim(Topic.PATTERN, term, name="ring")
            else:
                sentence.claim(Topic.ENHANCING, term, noun if term.negated else None, grade=sentence.grade(term))
        for term in sentence.unused("unenhancing"):
            noun = self._described(term)
            if term.value == "mostly":
                sentence.claim(Topic.PATTERN, term, name="sparse")
            elif noun and noun.kind != "lesion":
                term.used = True
            elif (noun or (term.value == "adjective" and not self._tissue(term))) and not term.negated:
                sentence.claim(Topic.ENHANCING, term, present=False)
            else:
                sentence.claim(Topic.NON_ENHANCING, term, noun)

    def _tissues(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("edema", "necrosis", "satellite"):
            signal = term.value == "signal" and not sentence.of("surrounding")
            if signal and sentence.near(term, ("lesion",)) and not sentence.near(term, ("percent", "article")):
                sentence.claim(Topic.OTHER, term, name="signal")
            else:
                sentence.claim(_TOPICS[term.kind], term, grade=sentence.grade(term), name="signal" * signal)
        for term in sentence.unused("lesion"):
            others = term.negated and sentence.near(term, ("rank",))
            kinds = (
                "relation",
                "focality",
                "count",
                "compartment",
                "quality",
                "feature",
                "unenhancing",
                "side",
                "place",
            )
            adjective = sentence.beside(term, -1, ("grade", "lobe", "rank", "or"))
            if term.negated and (
                adjective.kind in kinds or sentence.beside(term, 1).kind == "relation"
            ):  # "no cystic mass"
                term.used = True
            else:
                subject = "others" if others else "lesion"
                adjective = sentence.beside(term, -1, _BEFORE_NOUN - {"grade"})
                grade = adjective.value.removesuffix(" size") if adjective.value.endswith(" size") else ""
                definite = sentence.beside(term, -1, _BEFORE_NOUN).value == "the"
                name = "plural" if "many" in term.value and not definite else ""
                sentence.claim(Topic.LESION, term, subject=subject, grade=grade, name=name)
            if "named" in term.value:
                sentence.claim(Topic.OTHER, term, name="diagnosis")
        for term in sentence.unused("healthy"):
            sentence.claim(Topic.LESION, term, present=term.negated, subject="lesion")
            sentence.claim(Topic.OTHER, term, name="normality")

    def _measurements(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("feature"):
            if term.value.endswith("=share") and (share := sentence.near(term, ("percent",))):
                sentence.claim(Topic.FEATURE, term, share, name=term.value, quantity=share.quantity)
        for term in sentence.unused("length"):
            assert term.quantity
            owner = sentence.owner(term, (HEADS - {"quality", "feature", "state"}) | {"ventricle"})
            if owner and owner.value == "rim" and len(term.quantity.values) == 1 and term.quantity.bound != "about":
                sentence.claim(Topic.RIM, term, quantity=term.quantity)
                continue
            foreign = owner and owner.kind in ("entity", "shift", "ventricle") and len(term.quantity.values) < 3
            if foreign and not any(noun.clause == term.clause for noun in self.nouns):
                continue
            here = [noun for noun in self.nouns if noun.clause == term.clause and not self._is_landmark(noun)]
            nouns = here or [noun for noun in self.nouns if noun.index < term.index]
            kinds = [noun.kind for noun in nouns] or ["lesion"]
            denied = term.negated and any(noun.negated and noun.kind == "lesion" for noun in here)  # "no 5 cm mass"
            subject = "lesion" if "lesion" in kinds and not (here and kinds[0] != "enhancing") else kinds[0]
            sentence.claim(
                Topic.SIZE, term, present=not denied, subject=_SUBJECTS.get(subject, subject), quantity=term.quantity
            )
        for term in sentence.unused("volume", "percent"):
            parts = [noun for noun in self.nouns if noun.kind not in ("lesion", "whole")]
            here = [noun for noun in parts if noun.clause == term.clause]
            earlier = [noun for noun in parts if noun.index < term.index]
            pronoun = sentence.near(term, ("pronoun",))
            if here:
                subject = min(here, key=lambda noun: abs(noun.index - term.index - 0.5)).kind
            elif term.kind == "volume" and (pronoun or sentence.near(term, ("lesion", "whole")) or not earlier):
                subject = "whole" if sentence.near(term, ("whole",)) else "lesion"
            elif earlier or parts:
                subject = (earlier[-1] if earlier else parts[0]).kind
            else:
                continue
            topic = Topic.VOLUME if term.kind == "volume" else Topic.SHARE
            sentence.claim(topic, term, subject=_SUBJECTS.get(subject, subject), quantity=term.quantity)

    def _crossing(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("cross"):
            if midline := sentence.near(term, ("midline",)):
                subject = self._subject(term)
                sentence.claim(Topic.CROSSING, term, midline, subject=subject)
                # "Enhancing tissue, non-enhancing tissue and edema cross the midline."
                leading = sentence.terms[: term.index]
                if all(t.kind in TISSUES or t.kind in ("and", "article") or t.value == "comma" for t in leading):
                    for noun in self.nouns:
                        if noun.clause < term.clause:
                            sentence.claim(Topic.CROSSING, term, subject=_SUBJECTS.get(noun.kind, noun.kind))

    def _sites(self) -> None:
        sentence = self.sentence
        sides: list[Term] = []
        relation, clause = "", 0
        spoken_of = bool(self.nouns or sentence.of("relation", "pronoun", "rank", "confined", "quality", "mass_effect"))
        for term in sentence.terms:
            if term.clause != clause:
                sides, clause = [], term.clause
                relation = relation if relation == "reach" and term.value in ("", "open", "close") else ""
            if term.kind in ("relation", "confined", "cross"):
                relation = "reach" if term.kind == "cross" else term.value or term.kind
            elif term.kind == "article" and sentence.beside(term, -1).kind != "of":
                sides = []
            elif term.used:
                continue
            elif term.kind in ("side", "offset") or self._is_beside(term):
                after = sentence.beside(term, 1, ("side", "and", "or", "end"))
                if term.value == "both" and sentence.beside(term, 1).kind in (
                    "side",
                    "article",
                ):  # "both left and right"
                    term.used = True
                    continue
                sides = [*sides, term] if sentence.beside(term, -1, ("and", "or")) in sides else [term]
                if after.kind not in ("place", "ventricle", "horn"):
                    if term.value == "both" and after.kind != "lobe":
                        term.used = after.kind in HEADS
                    elif spoken_of:
                        self._site(term, "", term, relation)
            elif term.kind in ("place", "ventricle", "horn") and spoken_of:
                if term.kind != "place" and relation == "reach":
                    sentence.claim(Topic.INVASION, term, name="ependyma", subject=self._subject(term))
                for name in term.value.split("+") if term.kind == "place" else ["ventricle"]:
                    for side in sides or [None]:  # type: ignore[list-item]
                        unpaired = name in UNPAIRED and sentence.beside(term, -1, ("of", "article")) is not side
                        self._site(term, name, None if unpaired else side, relation)
            elif term.kind == "relative" and spoken_of:
                sentence.claim(Topic.SITE, term, name=term.value, relation=relation, subject=self._subject(term))
            elif term.kind == "tissue":
                near = relation == "near" and term.value != "ependyma" and not term.negated
                topic = Topic.OTHER if near else Topic.INVASION
                sentence.claim(topic, term, name=term.value, subject=self._subject(term))
            elif term.kind == "eloquent":
                sentence.claim(Topic.ELOQUENCE, term, name=term.value, subject=self._subject(term))
            elif (term.kind == "surface" or term.value == "falx cerebri") and any(
                noun.kind == "lesion" for noun in self.nouns
            ):
                sentence.claim(Topic.COMPARTMENT, term, name="surface", relation=relation)
                relation = ""

        placed = [claim for claim in sentence.claims if claim.topic in _PLACING]
        for term in sentence.unused("relation", "confined"):  # "it invades the brain" names nothing that is known
            first, last = sentence.clauses[term.clause][0].start, sentence.clauses[term.clause][-1].end
            term.used = any(claim.start < last and claim.end > first for claim in placed)

    def _is_beside(self, term: Term) -> bool:
        """A mass "to the left of the falx" is on the left; one that pushes something "to the left" need not be."""
        return (
            term.kind == "direction" and term.value in ("left", "right") and self.sentence.beside(term, 1).kind == "of"
        )

    def _site(self, term: Term, name: str, side: Term | None, relation: str) -> None:
        sentence = self.sentence
        lobar = name in ("", "ventricle", "frontal", "temporal", "parietal", "occipital")
        sentence.claim(
            Topic.SITE,
            term,
            side,
            name=name,
            side=side_of(side) if side else None,
            relation=relation,
            subject=self._subject(term),
            in_parenchyma=not lobar or sentence.beside(term, 1, ("place", "and")).kind == "lobe",
        )

    def _descriptions(self) -> None:
        sentence = self.sentence
        for term in sentence.unused("inner"):
            term.used = bool(sentence.of("necrosis", "unenhancing", "feature", "quality"))
        for term in sentence.unused("compartment"):
            sentence.claim(Topic.COMPARTMENT, term, name=term.value)
        for term in sentence.unused("focality"):
            sentence.claim(Topic.FOCALITY, term, name=term.value)
        for term in sentence.unused("feature"):
            sentence.claim(Topic.FEATURE, term, name=term.value)
        for term in sentence.unused("quality"):
            if term.value == "bright" and (owner := sentence.owner(term, TISSUES)) and owner.kind == "edema":
                term.used = not term.negated
                continue
            around = sentence.near(term, ("surrounding",)) or sentence.terms[0].kind == "surrounding"
            halo = term.value == "bright" and around and not sentence.of("edema")
            sentence.claim(Topic.OTHER, term, name="halo" if halo else term.value.replace("bright", "signal"))
