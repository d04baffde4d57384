"""Claims about one lesion, against that lesion."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

from btrsuper.findings.phrases import edited, lengths, millilitres, places, stated
from btrsuper.language.brain import MASS_MM, RING_SHARE, SOLID_SHARE, Makeup
from btrsuper.language.checking.verdicts import (
    AGREED,
    Judgement,
    agreed_if,
    feature_is,
    matches,
    matches_length,
    proportion_named,
    unmeasured,
    worst,
)
from btrsuper.language.parsing import Claim, Statement, Topic
from btrsuper.schema.result import Lesion, Result
from btrsuper.schema.terms import Location, Side
from btrsuper.schema.vasari import NO, NONE, NOT_APPLICABLE, THICK_MM, YES

SMALL_MM = 2 * MASS_MM  # no lesion is "small" beyond this, or "large" under MASS_MM
EXTENSIVE_ML, SLIGHT_ML = 10, 50  # the same limits for oedema
_SHARES = {"enhancing": "F5", "non-enhancing": "F6", "necrosis": "F7", "edema": "F14"}
_INVASION = {"ependyma": "F19", "cortex": "F20", "deep white matter": "F21"}
_CROSSING = {"enhancing": ["F23"], "non-enhancing": ["F22"], "edema": ["F15"], "lesion": ["F23", "F22"]}
_AMOUNTS = {"F23": ("F4", "F5"), "F22": ("F6",), "F15": ("F14",)}
_OF_THE_CORE = (Topic.ENHANCING, Topic.PATTERN, Topic.RIM, Topic.NON_ENHANCING, Topic.NECROSIS)
_NAMED = (*Location, "internal capsule", "hippocampus")
_ONE_SIDE = (Side.LEFT, Side.RIGHT)


@dataclass(frozen=True)
class LesionJudge:
    result: Result
    index: int
    tolerance_mm: float

    def __call__(self, claim: Claim, statement: Statement) -> Judgement:
        if claim.topic is Topic.SITE:
            return self._site(claim, statement)
        # What the segmentation does not tell apart is None, and must not read as absent.
        volumes = self.lesion.volumes_ml
        if (claim.topic in _OF_THE_CORE and volumes.core is None) or (
            claim.topic is Topic.EDEMA and volumes.edema is None
        ):
            return unmeasured(claim.topic)
        return JUDGES[claim.topic](self, claim)

    @property
    def lesion(self) -> Lesion:
        return (self.result.lesions or [])[self.index]

    @cached_property
    def makeup(self) -> Makeup:
        return Makeup.of(self.lesion, None if self.index else self.result)

    @property
    def _composition(self) -> str:
        makeup = self.makeup
        if not makeup.enhancing:
            return "no enhancement"
        return f"{'a ring of ' * makeup.ring}enhancement, {makeup.enhancing / makeup.core:.0%} of the core"

    def _is_lesion(self, subject: str) -> bool:
        """A lesion with no core is its hyperintensity."""
        core = self.lesion.volumes_ml.core
        return subject == "lesion" or (subject == "edema" and core is not None and not (core and self.makeup.core))

    def _feature(self, key: str, value: str = YES, present: bool = True) -> Judgement:
        if self.index:
            return unmeasured(f"{key} of any lesion but the dominant one")
        return feature_is(self.result, key, value, present)

    def _confirmed(self, claim: Claim, *keys: str) -> bool:
        """Whether the reader has described a tissue, which affirms it whatever the mask holds."""
        given = [edited(self.result, key) for key in keys]
        return (
            claim.present and not self.index and any(value not in (None, NONE, NO, NOT_APPLICABLE) for value in given)
        )

    def exists(self, claim: Claim) -> Judgement:
        size = self.lesion.size_mm
        longest = max(size.ap, size.tv, size.cc) if size else None
        if longest is None or claim.grade not in ("low", "high"):
            return AGREED
        fits = longest <= SMALL_MM if claim.grade == "low" else longest >= MASS_MM
        return agreed_if(fits, f"it is {lengths(longest)} across")

    def size(self, claim: Claim) -> Judgement:
        """Three numbers are the box; two may also be RANO's diameters; one is the longest side."""
        assert claim.quantity
        quantity, size, rano = claim.quantity, self.lesion.size_mm, self.lesion.rano
        count = len(quantity.values)
        rim_is_outline = claim.subject == "enhancing" and self.makeup.enhancing and not self.makeup.sparse
        options: list[tuple[float, ...]] = []
        if claim.subject == "whole":
            options = [tuple(float(str(side)) for key in ("F29", "F30") if (side := stated(self.result, key)))]
            if self.index or count > len(options[0]) or set(quantity.axes) - {"plane"}:
                return unmeasured("that extent of the whole abnormality")
            note, options = f"the whole abnormality spans {lengths(*options[0])}", [*permutations(options[0], count)]
        elif size and (self._is_lesion(claim.subject) or rim_is_outline):
            sides, axes = size.model_dump(), quantity.axes or ("",) * count
            note = f"{lengths(*sides.values())} (AP x TV x CC)"
            for order in permutations(sides, count):
                if all(
                    axis in ("", name) or (axis == "plane" and name != "cc")
                    for axis, name in zip(axes, order, strict=True)
                ):
                    options.append(tuple(sides[name] for name in order))
            if count == 1 and axes[0] in ("", "plane"):
                options = [max(options)]
            if rano and count < 3 and not set(axes) - {"", "plane"}:
                options += [*permutations((rano.longest_mm, rano.perpendicular_mm))][: 2 if count == 2 else 1]
        else:
            return unmeasured(f"the size of the {claim.subject}")
        fits = any(
            all(matches_length(quantity, side, at, self.tolerance_mm) for at, side in enumerate(option[:count]))
            for option in options
        )
        return agreed_if(fits, note)

    def _amounts_ml(self, subject: str) -> list[tuple[float, float, float]]:
        """A tissue's volume with the whole's and the core's: in this lesion and, if it is dominant, in the study."""
        fields = {
            "lesion": ("core", "whole") if self.lesion.volumes_ml.core else ("whole",),
            "whole": ("whole",),
            "enhancing": ("enhancing",),
            "non-enhancing": ("non_enhancing", "necrosis"),
            "necrosis": ("enclosed_necrosis",),
            "edema": ("edema",),
        }.get(subject, ())
        sources = [self.lesion.volumes_ml] + [self.result.volumes_ml] * (self.index == 0)
        amounts = [(getattr(one, field), one.whole or 0, one.core or 0) for one in sources for field in fields]
        return [amount for amount in amounts if amount[0] is not None]

    def volume(self, claim: Claim) -> Judgement:
        assert claim.quantity
        if not (amounts := [amount for amount, _, _ in self._amounts_ml(claim.subject)]):
            return unmeasured(f"the volume of the {claim.subject}")
        fits = any(matches(claim.quantity, amount) for amount in amounts)
        return agreed_if(fits, f"{claim.subject}: {millilitres(amounts[0])}")

    def share(self, claim: Claim) -> Judgement:
        """Of the whole abnormality or, for a part of the core, of the core."""
        assert claim.quantity
        if claim.subject not in _SHARES:
            return unmeasured(f"the share of the {claim.subject}")
        key, category = _SHARES[claim.subject], proportion_named(claim.quantity)
        if not self.index and edited(self.result, key):
            return self._feature(key, category or "")
        amounts = self._amounts_ml(claim.subject)
        shares = [100 * amount / whole for amount, whole, _ in amounts if whole]
        shares += [100 * amount / core for amount, _, core in amounts if core and claim.subject != "edema"]
        if not shares or not amounts[0][1]:
            return unmeasured(f"the share of the {claim.subject}")
        fits = any(matches(claim.quantity, share) for share in shares) == claim.present
        return agreed_if(fits, f"{claim.subject}: {shares[0]:.0f}% of the whole abnormality")

    def enhancing(self, claim: Claim) -> Judgement:
        note = self._composition
        slight = not claim.present and claim.grade and self.makeup.sparse  # "no significant enhancement"
        enhances = bool(self.makeup.enhancing) or self._confirmed(claim, "F4", "F5", "F23")
        judgement = agreed_if(slight or enhances == claim.present, note)
        quality = {"low": "mild", "high": "marked", "middle": "moderate"}.get(claim.grade)
        return worst(judgement, self._feature("F4", quality)) if quality and claim.present else judgement

    def pattern(self, claim: Claim) -> Judgement:
        makeup = self.makeup
        solid = makeup.enhancing > 0 and makeup.enhancing >= SOLID_SHARE * makeup.core
        ours = {
            "ring": makeup.ring,
            "sparse": makeup.sparse or not makeup.enhancing,
            "solid": solid and not makeup.ring,
            "heterogeneous": makeup.enhancing > 0 and (makeup.ring or not solid),
        }
        if claim.name == "heterogeneous" and solid:
            return unmeasured("the texture within the enhancing tissue")
        return agreed_if(ours[claim.name] == claim.present, self._composition)

    def rim(self, claim: Claim) -> Judgement:
        judgements = [self._feature("F11", claim.name, claim.present)] if claim.name else []
        if claim.quantity and claim.quantity.values == (THICK_MM,) and claim.quantity.bound in ("over", "under"):
            judgements.append(self._feature("F11", "thick" if claim.quantity.bound == "over" else "thin"))
        elif claim.quantity:
            thickness = None if self.index else self.result.vasari["F11"].measurements.get("thickness_mm")
            if thickness is None or edited(self.result, "F11") or not stated(self.result, "F11"):
                return worst(*judgements, unmeasured("the thickness of the enhancing margin"))
            fits = matches(claim.quantity, thickness, tolerance=self.tolerance_mm)
            judgements.append(agreed_if(fits, f"the enhancing margin is {thickness:.1f} mm thick"))
        return worst(*judgements)

    def non_enhancing(self, claim: Claim) -> Judgement:
        amount = self.makeup.solid + self.makeup.necrotic
        note = f"{millilitres(amount) if amount else 'no'} non-enhancing core"
        return agreed_if((bool(amount) or self._confirmed(claim, "F6", "F22")) == claim.present, note)

    def necrosis(self, claim: Claim) -> Judgement:
        amount = self.makeup.necrotic
        slight = not claim.present and claim.grade and amount < RING_SHARE * self.makeup.core
        note = f"{millilitres(amount)} of necrosis" if amount else "no necrosis"
        return agreed_if(slight or bool(amount) == claim.present or self._confirmed(claim, "F7"), note)

    def edema(self, claim: Claim) -> Judgement:
        amount, share = self.lesion.volumes_ml.edema or 0, None if self.index else edited(self.result, "F14")
        if claim.present and not claim.grade and (not self.makeup.core or self._confirmed(claim, "F15")):
            return AGREED
        if share:
            return self._feature("F14", NONE, not claim.present)
        note = f"{millilitres(amount) if amount else 'no'} T2/FLAIR hyperintensity"
        if not claim.present:
            return agreed_if(amount < EXTENSIVE_ML if claim.grade else not amount, note)
        graded = {"low": amount <= SLIGHT_ML, "high": amount >= EXTENSIVE_ML}.get(claim.grade, True)
        return agreed_if(amount and graded, note)

    def satellites(self, claim: Claim) -> Judgement:
        if self.index and self.lesion.satellites is not None:
            return agreed_if(bool(self.lesion.satellites) == claim.present, f"satellites: {self.lesion.satellites}")
        return self._feature("F24", present=claim.present)

    def crossing(self, claim: Claim) -> Judgement:
        """A lesion crosses if its core does; "the abnormality does not cross" may be said only if nothing does."""
        keys = _CROSSING["edema"] if self._is_lesion(claim.subject) and self.lesion.volumes_ml.core == 0 else None
        keys = keys or _CROSSING.get(claim.subject) or (["F23", "F22", "F15"] if claim.subject == "whole" else [])
        if not keys:
            return unmeasured(f"whether the {claim.subject} crosses the midline")
        judgements = [
            agreed_if(not claim.present, "the reader found no such tissue")
            if any(edited(self.result, share) == NONE for share in _AMOUNTS[key])
            else feature_is(self.result, key, present=claim.present)
            for key in keys
        ]
        return min(judgements, key=lambda judgement: judgement.severity) if claim.present else worst(*judgements)

    def invasion(self, claim: Claim) -> Judgement:
        if claim.subject == "edema" and not self._is_lesion("edema"):
            return unmeasured("what the T2/FLAIR hyperintensity reaches")
        return self._feature(_INVASION[claim.name], present=claim.present)

    def eloquence(self, claim: Claim) -> Judgement:
        if claim.subject == "edema" and not self._is_lesion("edema"):
            return unmeasured("what the T2/FLAIR hyperintensity reaches")
        return self._feature("F3", claim.name or NONE, claim.present == bool(claim.name))

    @cached_property
    def parts(self) -> list[tuple[str, Side | None]]:
        """The epicentre first."""
        lesion, moved = self.lesion, self.result.was_moved(self.index)
        reached = [] if moved else [(part.name, part.side) for part in (*lesion.lobes, *lesion.deep_structures)]
        return [(lesion.location or "", lesion.side), *reached]

    def _site(self, claim: Claim, statement: Statement) -> Judgement:
        lesion, parts = self.lesion, self.parts
        if lesion.side is None:
            return unmeasured("where the lesion lies")
        note = f"centred in {places(parts[:1])}" if lesion.location else ""
        note += f" ({lesion.side})" * (lesion.side not in note)
        note += f", reaching {places(others)}" if (others := [p for p in parts[1:] if p[0] != lesion.location]) else ""
        if claim.name in ("contralateral", "ipsilateral"):
            if not claim.present:
                return unmeasured(f"the extent of the {claim.subject}")
            return self.crossing(claim) if claim.name == "contralateral" else AGREED
        crosses = any(other.topic is Topic.CROSSING and other.present for other in statement.claims)
        if crosses and claim.relation == "reach" and not claim.name and claim.side != lesion.side:
            return self.crossing(claim)

        candidates = parts if claim.relation == "reach" or claim.name in _NAMED else parts[:1]
        if claim.relation != "reach":  # where a lesion is, and not how far it goes, is on the lesion's own side
            candidates = [(name, side if lesion.side not in _ONE_SIDE else lesion.side) for name, side in candidates]
        sides = {side for name, side in candidates if name == claim.name or claim.name not in _NAMED}
        both = bool(sides - {*_ONE_SIDE}) or sides >= {*_ONE_SIDE}
        lies_there = bool(sides) and (claim.side in (None, *sides) or both)
        if both and claim.side in _ONE_SIDE and claim.relation != "reach" and claim.side not in sides:
            lies_there = any(
                other.topic is Topic.SITE and other.side not in (None, claim.side) for other in statement.claims
            )

        of_lesion = self._is_lesion(claim.subject) or claim.subject in ("whole", "enhancing", "non-enhancing")
        if not claim.present:
            known = of_lesion and claim.name in ("", *_NAMED)
            return agreed_if(not lies_there, note) if known else unmeasured(f"the extent of the {claim.subject}")
        if not lies_there:
            wrong_side = claim.side in _ONE_SIDE and lesion.side in _ONE_SIDE and claim.side != lesion.side
            if wrong_side or (of_lesion and claim.relation != "near"):
                return agreed_if(False, note)
        if not lies_there or (not of_lesion and claim.name and (claim.name != lesion.location or claim.relation)):
            return unmeasured(f"whether the {claim.subject} lies at the {claim.name or 'other side'}")
        if claim.name == "ventricle" and claim.relation in ("reach", "near"):
            touches = self._feature("F19")
            return (
                touches if claim.relation == "reach" or touches is AGREED else unmeasured("nearness to the ventricle")
            )
        if claim.name and claim.name not in _NAMED:
            return unmeasured(f"involvement of the {claim.name}")
        # Of the places where a lesion is said to be, or to be confined to, one must be its epicentre.
        named = {c.name for c in statement.claims if c.topic is Topic.SITE and c.relation == claim.relation}
        if claim.relation == "confined":
            if claim.name and not of_lesion:
                return unmeasured(f"the extent of the {claim.subject}")
            stays = self.crossing(replace(claim, present=False))
            return worst(stays, agreed_if(not claim.name or {name for name, _ in parts} <= named, note))
        introduced = claim.relation == "center" or (not claim.relation and claim.mention.at >= statement.start)
        return agreed_if(not (claim.name and of_lesion and introduced) or lesion.location in named, note)


JUDGES = {
    Topic.LESION: LesionJudge.exists,
    Topic.SIZE: LesionJudge.size,
    Topic.VOLUME: LesionJudge.volume,
    Topic.SHARE: LesionJudge.share,
    Topic.ENHANCING: LesionJudge.enhancing,
    Topic.PATTERN: LesionJudge.pattern,
    Topic.RIM: LesionJudge.rim,
    Topic.NON_ENHANCING: LesionJudge.non_enhancing,
    Topic.NECROSIS: LesionJudge.necrosis,
    Topic.EDEMA: LesionJudge.edema,
    Topic.SATELLITES: LesionJudge.satellites,
    Topic.CROSSING: LesionJudge.crossing,
    Topic.INVASION: LesionJudge.invasion,
    Topic.ELOQUENCE: LesionJudge.eloquence,
}
