"""The default back end: a report's claims, summed up as cues."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from btrsuper.errors import InputError
from btrsuper.language.parsing.cues import GLOBAL, LONGEST_LESION_MM, SECTIONS, Compartment, Cues, Span
from btrsuper.language.parsing.references import references_in
from btrsuper.language.parsing.statements import read_statements
from btrsuper.schema.claims import Claim, Statement, Topic
from btrsuper.schema.terms import Location, Sequence, Side

IMPLIED = 0.75  # the weight of what follows from the wording without being said, or is only "not significant"
CONFLICTING = 0.5  # and of a side that the report itself partly contradicts
# Modality alignment: a tissue can be denied only on a sequence that would show it.
_SHOWN_BY = {Topic.ENHANCING: (GLOBAL, Sequence.T1C), Topic.EDEMA: (GLOBAL, Sequence.T2, Sequence.FLAIR)}
_TUMOUR = ("lesion", "whole", "enhancing", "non-enhancing", "satellite")
_SUBJECT_TOPICS = (Topic.LESION, Topic.EDEMA, Topic.NECROSIS, Topic.EFFACEMENT)
_CENTRAL = (Location.CORPUS_CALLOSUM, Location.BRAINSTEM, Location.CEREBELLUM)
_PARTS = {"caudate": "basal ganglia", "putamen": "basal ganglia", "pallidum": "basal ganglia"}


class _Found(NamedTuple):
    claim: Claim
    section: str
    statement: Statement


def sections_of(report: str | Mapping[str, str]) -> dict[str, str]:
    sections = {GLOBAL: report} if isinstance(report, str) else dict(report)
    if unknown := sections.keys() - set(SECTIONS):
        raise InputError(f"A report has a section {min(unknown)!r}; name its sections {', '.join(SECTIONS)}.")
    return sections


def parse_report(report: str | Mapping[str, str]) -> Cues:
    """The cues of one report: its text, or its sections under the keys global, t1, t1c, t2 and flair."""
    return _Summary(sections_of(report)).cues()


class _Summary:
    def __init__(self, sections: dict[str, str]) -> None:
        self.sections = sections
        self.fields: dict[str, Any] = {"present": {}, "certainty": {}, "spans": {}}
        self.by_topic: dict[Topic, list[_Found]] = {topic: [] for topic in Topic}
        for section, text in sections.items():
            for statement in read_statements(text):
                for claim in statement.claims:
                    self.by_topic[claim.topic].append(_Found(claim, section, statement))

    def cues(self) -> Cues:
        sites = [found for found in self._affirmed(Topic.SITE) if found.claim.subject in _TUMOUR]
        sites = [found for found in sites if found.claim.name != "ventricle" or found.claim.relation != "near"] or sites
        self._tissues()
        self._size()
        self._lesion()
        if self.fields["present"].get("lesion"):
            self._count()
            self._side(sites)
            self._compartment(sites)
            self._image()
        self._mass_effect()
        return Cues(**self.fields)

    def _affirmed(self, topic: Topic) -> list[_Found]:
        return [found for found in self.by_topic[topic] if found.claim.present]

    def _denied(self, topic: Topic) -> list[_Found]:
        """Denials that hold for the whole study."""
        return [
            found
            for found in self.by_topic[topic]
            if not found.claim.present
            and found.claim.subject != "others"
            and found.section in _SHOWN_BY.get(topic, SECTIONS)
        ]

    def _note(self, key: str, evidence: Iterable[_Found], certainty: float = 1) -> None:
        places = dict.fromkeys((found.section, found.claim.start, found.claim.end) for found in evidence)
        self.fields["spans"][key] = [
            {"section": section, "start": start, "end": end, "text": self.sections[section][start:end]}
            for section, start, end in places
        ]
        if certainty < 1:
            self.fields["certainty"][key] = certainty

    def _presence(self, key: str, affirmed: list[_Found], denied: list[_Found]) -> None:
        """One lesion that has a tissue outweighs another that lacks it."""
        if evidence := affirmed or denied:
            self.fields["present"][key] = bool(affirmed)
            weights = [
                min(claim.certainty, IMPLIED if claim.name == "halo" or (claim.grade and not affirmed) else 1)
                for claim, _, _ in evidence
            ]
            self._note(key, evidence, max(weights))

    def _tissues(self) -> None:
        for topic in (Topic.ENHANCING, Topic.EDEMA, Topic.NECROSIS):
            affirmed, denied = self._affirmed(topic), self._denied(topic)
            if topic is Topic.EDEMA:
                halos = [found for found in self._affirmed(Topic.OTHER) if found.claim.name == "halo"]
                affirmed += [found for found in halos if found.section in _SHOWN_BY[topic] and not denied]
            # "No large area of necrosis" leaves room for a small one.
            self._presence(topic.value, affirmed, [found for found in denied if found.claim.grade != "high"])

    def _lesion(self) -> None:
        affirmed = self._affirmed(Topic.LESION) or self._affirmed(Topic.ENHANCING) or self._affirmed(Topic.NECROSIS)
        denied = [] if self.fields["present"].get("edema") else self._denied(Topic.LESION)
        self._presence("lesion", affirmed, denied)
        if not affirmed and denied:
            self.fields.pop("largest_size_mm", None)
            self.fields["spans"].pop("size", None)

    def _size(self) -> None:
        def values(found: _Found) -> tuple[float, ...]:
            assert found.claim.quantity
            return found.claim.quantity.values

        sizes = [
            found
            for found in self._affirmed(Topic.SIZE)
            if min(values(found)) > 0 and max(values(found)) <= LONGEST_LESION_MM
            if found.claim.quantity and found.claim.quantity.bound not in ("under", "over")
            if len(values(found)) == 3
            or any(c.topic in (Topic.LESION, Topic.ENHANCING) for c in found.statement.claims)
            or not found.statement.unread
        ]
        # A box that is given only for the oedema is the whole abnormality's.
        sizes = [found for found in sizes if found.claim.subject in _TUMOUR] or [
            found for found in sizes if len(values(found)) == 3 and found.claim.subject == "edema"
        ]
        # The size of "a smaller lesion" is not the largest one's.
        sizes = [found for found in sizes if found.claim.subject != "satellite"]
        if any(not (found.claim.mention.other or found.claim.mention.rank) for found in sizes):
            largest = max(sizes, key=lambda found: (max(values(found)), len(values(found))))
            self.fields["largest_size_mm"] = list(values(largest))
            self._note("size", [largest], largest.claim.certainty)

    def _count(self) -> None:
        counts = []
        for found in self._affirmed(Topic.COUNT):
            if found.claim.quantity and found.claim.subject != "satellite" and found.claim.quantity.bound != "up to":
                count = int(found.claim.quantity.values[0]) + (found.claim.subject == "others")
                counts.append((count, found.claim.certainty, found))
        for found in self._affirmed(Topic.LESION):
            claim, rank = found.claim, found.claim.mention.rank
            counts.append((max(rank + 1 if rank else 1, 1 + claim.mention.other), claim.certainty, found))
            # A plural in passing ("compressed by lesions") is loose wording, not a count.
            leads = all(c.start >= claim.start for c in found.statement.claims if c.topic in _SUBJECT_TOPICS)
            if claim.name == "plural" and leads:
                counts.append((2, min(claim.certainty, IMPLIED), found))
        several = [found for found in self._affirmed(Topic.FOCALITY) if found.claim.name.startswith("multi")]
        counts += [(2, found.claim.certainty, found) for found in several]
        self.fields["min_count"] = 1
        if counts:
            self.fields["min_count"], certainty, found = max(counts, key=lambda count: count[:2])
            self._note("count", [found], certainty)

    def _side(self, sites: list[_Found]) -> None:
        named = [found for found in sites if _PARTS.get(found.claim.name, found.claim.name) in list(Location)]
        if named:
            self.fields["locations"] = list(dict.fromkeys(_PARTS.get(f.claim.name, f.claim.name) for f in named))
            self._note("locations", named)
        if sided := [found for found in sites if found.claim.side]:
            sides = {found.claim.side for found in sided}
            side = self.fields["side"] = sides.pop() if len(sides) == 1 else Side.BILATERAL
            elsewhere = any(
                claim.side not in (None, side) and claim.subject in ("edema", "necrosis")
                for claim, _, _ in self._affirmed(Topic.SITE)
            )
            crosses = any(found.claim.subject in _TUMOUR for found in self._affirmed(Topic.CROSSING))
            central = {f.claim.name for f in sites if f.claim.name in _CENTRAL} - {f.claim.name for f in sided}
            doubtful = side is not Side.BILATERAL and (elsewhere or crosses or central)
            self._note("side", sided, min(max(f.claim.certainty for f in sided), CONFLICTING if doubtful else 1))

    def _compartment(self, sites: list[_Found]) -> None:
        """As the report says; or else against the skull or dura; or else in a part of the brain."""
        claims = self._affirmed(Topic.COMPARTMENT)
        said = [found for found in claims if found.claim.name != "surface"]
        surface = [found for found in claims if found.claim.name == "surface" and found.claim.relation != "reach"]
        inside = [found for found in sites if found.claim.in_parenchyma and found.claim.relation != "near"]
        if said:
            if len({found.claim.name for found in said}) == 1:
                self.fields["compartment"] = said[0].claim.name
                self._note("compartment", said, max(found.claim.certainty for found in said))
        elif surface or inside:
            self.fields["compartment"] = Compartment.EXTRA_AXIAL if surface else Compartment.INTRA_AXIAL
            self._note("compartment", surface or inside, IMPLIED)

    def _image(self) -> None:
        """The one that is named with the largest lesion's size, or else with the only lesion."""
        sized = [(span["section"], span["start"]) for span in self.fields["spans"].get("size", [])]
        places = [found for found in self._affirmed(Topic.SIZE) if (found.section, found.claim.start) in sized]
        if self.fields["min_count"] == 1:
            places += self._affirmed(Topic.LESION)
        for _, section, statement in places:
            text = self.sections[section]
            if len(named := list(references_in(text, statement.start, statement.end))) == 1:
                [(self.fields["image"], start, end)] = named
                self.fields["spans"]["image"] = [Span(section=section, start=start, end=end, text=text[start:end])]
                return

    def _mass_effect(self) -> None:
        topics = {"midline_shift": Topic.SHIFT, "ventricles_effaced": Topic.EFFACEMENT}
        for key, topic in (topics | {"ventricles_enlarged": Topic.ENLARGEMENT}).items():
            claims = [f for f in self.by_topic[topic] if topic is not Topic.SHIFT or f.claim.subject == "midline"]
            affirmed = [found for found in claims if found.claim.present]
            if evidence := affirmed or [found for found in claims if found.claim.side in (None, Side.BILATERAL)]:
                self.fields[key] = bool(affirmed)
                self._note(key, evidence)
            if topic is Topic.SHIFT:
                amounts = [c.quantity.values[0] for c, _, _ in claims if c.quantity and c.quantity.bound != "over"]
                directions = {found.claim.direction for found in affirmed} - {None}
                self.fields["shift_mm"] = max(amounts, default=None)
                self.fields["shift_direction"] = directions.pop() if len(directions) == 1 else None
