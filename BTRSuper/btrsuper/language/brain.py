"""The BRAIN / ENHANCEMENT section: the dominant lesion, what surrounds it, then the others."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from btrsuper.findings.phrases import (
    Sentence,
    edited,
    lengths,
    listed,
    millilitres,
    number,
    places,
    sentence,
    stated,
    with_article,
)
from btrsuper.schema.result import Lesion, Result
from btrsuper.schema.terms import T2_WEIGHTED, Eloquence, Location, Side
from btrsuper.schema.vasari import NO, NONE, PROPORTIONS, YES

DESCRIBED = 3  # lesions described one by one; any more are summed up
MASS_MM = 20  # from this size a lesion is called a mass
RING_SHARE, SPARSE_SHARE, SOLID_SHARE = 0.15, 0.2, 0.85  # of the core: necrotic; enhancing at most; enhancing at least
SMALL_CORE_SHARE = 0.1  # of the whole abnormality
HYPERINTENSITY = "T2/FLAIR hyperintensity"

_TYPICAL_SHARE = dict(zip(PROPORTIONS, (0, 0.025, 0.2, 0.5, 0.8, 0.975, 1), strict=True))
_MAKEUP = ("F5", "F6", "F7")
_DEEP_WHITE = ("internal capsule", "corpus callosum", "brainstem")
_ELOQUENT = {
    Eloquence.SPEECH_MOTOR: "Broca's area",
    Eloquence.SPEECH_RECEPTIVE: "Wernicke's area",
    Eloquence.MOTOR: "the motor cortex",
    Eloquence.VISION: "the visual cortex",
}
_CONFIRMED = {
    "F4": {"mild": "enhancement is mild", "marked": "enhancement is marked"},
    "F8": {YES: "there is a cystic component", NO: "there is no cystic component"},
    "F10": {
        "expansive": "the T1 abnormality is as extensive as that on FLAIR, an expansive pattern",
        "mixed": "the T1 abnormality is somewhat smaller than that on FLAIR, a mixed pattern",
        "infiltrative": "the T1 abnormality is much smaller than that on FLAIR, an infiltrative pattern",
    },
    "F12": {"well": "the enhancing margin is well defined", "poor": "the enhancing margin is poorly defined"},
    "F13": {"smooth": "the non-enhancing margin is smooth", "irregular": "the non-enhancing margin is irregular"},
    "F16": {YES: "there is haemorrhage", NO: "there is no haemorrhage"},
    "F17": {kind: f"diffusion is {kind}" for kind in ("facilitated", "restricted", "mixed")},
    "F18": {YES: "there is pial invasion", NO: "there is no pial invasion"},
    "F19": {NO: "there is no ependymal extension"},
    "F20": {NO: "the cortex is not involved"},
    "F25": {YES: "the overlying calvarium is remodelled", NO: "there is no calvarial remodelling"},
    **{
        key: {share: f"the extent of resection of the {part} is {share}" for share in PROPORTIONS}
        for key, part in (("F26", "enhancing tumour"), ("F27", "non-enhancing tumour"), ("F28", HYPERINTENSITY))
    },
}


@dataclass(frozen=True)
class Makeup:
    """A lesion's core in millilitres, or in the reader's proportions where they gave any."""

    enhancing: float
    solid: float
    necrotic: float
    seen_to_enhance: bool = field(default=False, compare=False)  # by the reader, whatever was segmented

    @classmethod
    def of(cls, lesion: Lesion, result: Result | None = None) -> "Makeup":
        volumes = lesion.volumes_ml
        amounts = [volumes.enhancing or 0, volumes.non_enhancing or 0, volumes.enclosed_necrosis or 0]
        if result and volumes.core is not None:
            for index, key in enumerate(_MAKEUP):
                if share := edited(result, key):
                    amounts[index] = _TYPICAL_SHARE[str(share)] * volumes.outlined
            if edited(result, "F4") == NONE:
                amounts = [0, amounts[0] + amounts[1], amounts[2]]
            elif edited(result, "F11") == "solid":
                amounts = [amounts[0] + amounts[2], amounts[1], 0]
        return cls(amounts[0], amounts[1], amounts[2], bool(result and edited(result, "F4") not in (None, NONE)))

    @property
    def core(self) -> float:
        return self.enhancing + self.solid + self.necrotic

    @property
    def ring(self) -> bool:
        return self.enhancing > 0 and self.necrotic >= max(RING_SHARE * self.core, self.solid)

    @property
    def sparse(self) -> bool:
        return not self.ring and 0 < self.enhancing < SPARSE_SHARE * self.core

    def described(self, lesion: Lesion, result: Result, small: str = "lesion") -> str:
        if lesion.volumes_ml.core is None:  # undivided: it may hold a mass, and that may enhance
            seen = " T2/FLAIR" * any(name in result.provenance.series for name in T2_WEIGHTED)
            return (
                "area of abnormality" if result.provenance.segmentation == "mask" else f"area of abnormal{seen} signal"
            )
        if not self.core:
            return f"area of {HYPERINTENSITY}"
        large = lesion.size_mm and max(lesion.size_mm.ap, lesion.size_mm.tv, lesion.size_mm.cc) >= MASS_MM
        if self.seen_to_enhance and not self.enhancing:
            pattern = "enhancing"
        elif not self.enhancing or self.sparse:
            pattern = "predominantly non-enhancing" if self.sparse else "non-enhancing"
        elif self.ring:
            pattern = "ring-enhancing"
        else:
            pattern = "enhancing" if self.enhancing >= SOLID_SHARE * self.core else "heterogeneously enhancing"
        return f"{pattern} {'mass' if large else small}"


def brain_sentences(result: Result) -> Iterator[Sentence]:
    if result.lesions is None:
        yield sentence("the brain was not searched for lesions", "provenance.detail")
        yield from _confirmed(result)
        return
    if not result.lesions:
        yield sentence("no lesion was segmented, which does not exclude one", "lesions")
        if result.volumes_ml.outlined:
            volume = millilitres(result.volumes_ml.outlined)
            yield sentence(f"the labelled voxels ({volume}) are too few to count as a lesion", "volumes_ml.whole")
        yield from _confirmed(result)
        return
    makeup = Makeup.of(result.dominant, result)
    yield from _opening(result, makeup)
    yield from _composition(result, makeup)
    yield from _reach(result)
    yield from _surroundings(result, makeup)
    yield from _crossing(result)
    yield from _confirmed(result)
    yield from _other_lesions(result)


def _placed(lesion: Lesion, preposition: str) -> str:
    """Where a lesion is and how big, as far as that is known; it follows a noun."""
    where = f" {preposition} {places([(lesion.location, lesion.side)])}" if lesion.location else ""
    if not lesion.location and lesion.side in (Side.LEFT, Side.RIGHT):
        where = f" on the {lesion.side}"
    elif lesion.side in (Side.LEFT, Side.RIGHT) and lesion.side not in where:
        where += f" to the {lesion.side} of the midline"
    elif lesion.side is Side.BILATERAL and "both" not in where:
        where += " on both sides of the midline"
    size = lesion.size_mm
    return where + (f", measuring {lengths(size.ap, size.tv, size.cc)}" if size else "")


def _lesion_sources(index: int) -> list[str]:
    return [f"lesions.{index}.{field}" for field in ("side", "location", "size_mm", "volumes_ml")]


def _opening(result: Result, makeup: Makeup) -> Iterator[Sentence]:
    lesion, count = result.dominant, len(result.lesions or [])
    described = with_article(makeup.described(lesion, result)) + _placed(lesion, "centred in")
    described += " (AP x TV x CC)" if lesion.size_mm else ""
    lead = "there is" if count == 1 else f"the {'larger' if count == 2 else 'largest'} of {number(count)} lesions is"
    if count > 1 and any(
        other.volumes_ml.core == 0 and other.volumes_ml.outlined > (lesion.volumes_ml.core or 0)
        for other in (result.lesions or [])[1:]
    ):
        lead = f"the dominant of {number(count)} lesions is"
    yield sentence(f"{lead} {described}", *_lesion_sources(0), *(f"vasari.{key}" for key in _MAKEUP))


def _composition(result: Result, makeup: Makeup) -> Iterator[Sentence]:
    volumes, rim = result.dominant.volumes_ml, stated(result, "F11")
    sources = ["lesions.0.volumes_ml", "vasari.F11", *(f"vasari.{key}" for key in _MAKEUP)]
    rim = f"{rim} " if rim in ("thin", "thick") else ""
    traits = []
    if makeup.ring:
        traits.append(f"{with_article(f'{rim}enhancing rim')} around central necrosis")
        traits += ["a further non-enhancing component"] * (makeup.solid >= SPARSE_SHARE * makeup.core)
    else:
        traits += [f"a {rim}enhancing margin"] * bool(rim and edited(result, "F11") and makeup.enhancing)
        if makeup.necrotic and (makeup.necrotic >= RING_SHARE * makeup.core or edited(result, "F7")):
            traits.append("areas of necrosis")

    clauses = [f"it has {listed(traits)}"] if traits else []
    if volumes.core is None:
        clauses.append(f"its volume is {millilitres(volumes.outlined)}")
    elif makeup.core and makeup == Makeup.of(result.dominant):
        partly = makeup.enhancing and millilitres(makeup.enhancing) != millilitres(volumes.core)
        enhancing = f", of which {millilitres(makeup.enhancing)} enhances" if partly else ""
        clauses.append(f"its volume is {millilitres(volumes.core)}{enhancing}")
    if clauses:
        yield sentence(", and ".join(clauses), *sources)
    parts = zip(_MAKEUP, ("enhancing tissue", "non-enhancing tissue", "necrosis"), strict=True)
    if shares := [f"{share} {part}" for key, part in parts if (share := edited(result, key)) and share != NONE]:
        yield sentence(f"the whole abnormality comprises {listed(shares)}", *sources)


def _reach(result: Result) -> Iterator[Sentence]:
    lesion, deep_white, moved = result.dominant, stated(result, "F21"), result.was_moved()
    parts = [] if moved else [*lesion.lobes, *lesion.deep_structures]
    parts = [
        part for part in parts if part.name != lesion.location and (part.name not in _DEEP_WHITE or deep_white == YES)
    ]
    if parts:
        extent = places((part.name, part.side) for part in parts)
        yield sentence(
            f"there is extension into {extent}", "lesions.0.lobes", "lesions.0.deep_structures", "vasari.F21"
        )

    named = any(name in _DEEP_WHITE for name in [lesion.location, *(part.name for part in parts)])
    tissues = ["the cortex"] * (stated(result, "F20") == YES) + ["the deep white matter"] * (
        deep_white == YES and not named
    )
    clauses = [f"involves {listed(tissues)}"] if tissues else []
    clauses += ["reaches the ependymal surface"] * (stated(result, "F19") == YES)
    if clauses:
        yield sentence(f"the lesion {' and '.join(clauses)}", "vasari.F19", "vasari.F20", "vasari.F21")
    areas = edited(result, "F3") if moved else stated(result, "F3")
    if isinstance(areas, list) and areas != [NONE]:
        yield sentence(
            f"it overlaps the expected site of {listed(_ELOQUENT[Eloquence(a)] for a in areas)}", "vasari.F3"
        )


def _surroundings(result: Result, makeup: Makeup) -> Iterator[Sentence]:
    lesion, share = result.dominant, edited(result, "F14")
    if share:
        text = f"{HYPERINTENSITY} makes up {share} of the whole abnormality"
        yield sentence(f"there is no surrounding {HYPERINTENSITY}" if share == NONE else text, "vasari.F14")
    elif lesion.volumes_ml.edema == 0:
        yield sentence(f"no surrounding {HYPERINTENSITY} was segmented", "lesions.0.volumes_ml.edema")
    elif lesion.volumes_ml.edema:
        subject = f"the surrounding {HYPERINTENSITY} measures" if makeup.core else "its volume is"
        yield sentence(f"{subject} {millilitres(lesion.volumes_ml.edema)}", "lesions.0.volumes_ml.edema")
    # Where little or nothing enhances, the core's size says little, so the whole extent is given too.
    slight = makeup.sparse or not makeup.enhancing or makeup.core < SMALL_CORE_SHARE * lesion.volumes_ml.outlined
    unenhanced = makeup.core and lesion.volumes_ml.edema and slight
    keys = [key for key in ("F29", "F30") if stated(result, key)]
    if keys and (unenhanced or any(edited(result, key) for key in keys)):
        size = lengths(*(float(str(stated(result, key))) for key in keys))
        yield sentence(f"the whole abnormality spans {size} in the axial plane", *(f"vasari.{key}" for key in keys))
    if stated(result, "F24") == YES:
        count = lesion.satellites
        foci = (
            "a small satellite focus lies"
            if count == 1
            else f"{number(count) if count else ''} small satellite foci lie"
        )
        yield sentence(f"{foci.strip()} beside the main lesion", "lesions.0.satellites", "vasari.F24")


def _crossing(result: Result) -> Iterator[Sentence]:
    parts = {"F23": "enhancing tissue", "F22": "non-enhancing tissue", "F15": HYPERINTENSITY}
    absent = {"F23": edited(result, "F5") == NONE or edited(result, "F4") == NONE}
    absent |= {"F22": edited(result, "F6") == NONE, "F15": edited(result, "F14") == NONE}
    sources = [f"vasari.{key}" for key in parts]
    crossing = [part for key, part in parts.items() if stated(result, key) == YES and not absent[key]]
    if crossing:
        yield sentence(f"{listed(crossing)} cross{'es' if len(crossing) == 1 else ''} the midline", *sources)
    elif all(stated(result, key) for key in parts) and result.dominant.side in (Side.LEFT, Side.RIGHT):
        subject = "the abnormality does not cross" if len(result.lesions or []) == 1 else "no lesion crosses"
        yield sentence(f"{subject} the midline", *sources)


def _confirmed(result: Result) -> Iterator[Sentence]:
    """What only the reader can say, or has confirmed."""
    for key, wordings in _CONFIRMED.items():
        if text := wordings.get(str(edited(result, key))):
            yield sentence(text, f"vasari.{key}")


def _other_lesions(result: Result) -> Iterator[Sentence]:
    lesions, focality = result.lesions or [], stated(result, "F9")
    described = DESCRIBED + (len(lesions) == DESCRIBED + 1)
    for index, (lesion, ordinal) in enumerate(
        zip(lesions[1:described], ("second", "third", "fourth"), strict=False), 1
    ):
        kind = with_article(Makeup.of(lesion).described(lesion, result, small="focus"))
        yield sentence(f"the {ordinal} lesion is {kind}{_placed(lesion, 'in')}", *_lesion_sources(index))
    if rest := lesions[described:]:
        sizes = [max(size.ap, size.tv, size.cc) for lesion in rest if (size := lesion.size_mm)]
        text = f"the remaining {number(len(rest))} "
        if sizes:
            text += f"measure up to {lengths(max(sizes))} and lie in {places(_sites(rest))}"
        else:
            text += f"total {millilitres(sum(lesion.volumes_ml.outlined for lesion in rest))}"
        yield sentence(text, *(f"lesions.{index}" for index in range(described, len(lesions))))
    if focality == "gliomatosis":
        yield sentence("the abnormality is diffuse, in a gliomatosis pattern", "vasari.F9")
    elif focality in ("multifocal", "multicentric"):
        yield sentence(f"the distribution is {focality}", "vasari.F9")
    elif len(lesions) == 1:
        yield sentence("no second lesion was segmented", "lesions")
    elif focality:
        yield sentence("these are parts of one focal process", "vasari.F9")


def _sites(lesions: list[Lesion]) -> Iterator[tuple[str, Side | None]]:
    """Each location once, as bilateral if it has lesions on both sides."""
    for location in Location:
        if sides := {lesion.side for lesion in lesions if lesion.location is location}:
            yield location, sides.pop() if len(sides) == 1 else Side.BILATERAL
