"""Satellites: enhancement of any size within a lesion's abnormal signal, apart from its core."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Edits, Finding, following
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import HYPERINTENSITY, Sentence, number, sentence
from btrsuper.findings.subject import Hearing, Subject
from btrsuper.findings.values import NO_OR_YES, Number, contradiction
from btrsuper.findings.verdicts import AGREED, Judgement, agreed_if, feature_is
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.vasari import NO, YES

_NEEDS = Needs(regions=(Region.ENHANCING, Region.EDEMA))


def _wording(subject: Subject) -> Iterator[Sentence]:
    """One that is large enough to be a lesion has a sentence of its own, and is only named here."""
    if subject.stated("F24") != YES:
        return
    lesion, sources = subject.lesion, [*subject.fields("satellites"), *subject.sources("F24")]
    lesions = subject.result.lesions or []
    large = sum(other.satellite_of == lesion.id for other in lesions)
    small = None if lesion.satellites is None else lesion.satellites - large
    host = "it" if subject.index else "the main lesion"
    within = f"in the surrounding {HYPERINTENSITY}"
    if small is None or small > 0:
        if small == 1:
            foci = "a small satellite focus lies"
        else:
            foci = f"{number(small)} small satellite foci lie" if small else "small satellite foci lie"
        place = within if "furthest_mm" in subject.feature("F24").measurements else f"beside {host}"
        yield sentence(f"{foci} {place}", *sources)
    if large == 1:
        which = "the other lesion" if len(lesions) == 2 else "one of the other lesions"
        yield sentence(f"{which} is a satellite {within}", *subject.fields("satellites"))
    elif large:
        which = "the other lesions" if large == len(lesions) - 1 else f"{number(large)} of the other lesions"
        yield sentence(f"{which} are satellites {within}", *subject.fields("satellites"))


def _judge(hearing: Hearing, claim: Claim) -> Judgement:
    satellites = hearing.lesion.satellites
    if claim.present and hearing.lesion.satellite_of is not None:  # it is called one
        return AGREED
    if hearing.index and satellites is not None:
        return agreed_if(bool(satellites) == claim.present, f"satellites: {satellites}")
    return feature_is(hearing, "F24", present=claim.present)


def _counted(lesion: Lesion, edits: Edits) -> Lesion:
    if "satellites" not in edits:
        count = 0 if edits["F24"] == NO else lesion.satellites or None
        return lesion.model_copy(update={"satellites": count})
    count = int(edits["satellites"])
    value = YES if count else NO
    if edits.get("F24", value) != value:
        raise contradiction("satellites", "F24", edits)
    if "F24" not in edits:
        lesion = lesion.with_findings({"F24": following(value, "satellites", count=count)})
    return lesion.model_copy(update={"satellites": count})


FINDINGS = (
    Finding(
        key="F24",
        name="satellites",
        title="Satellites",
        values=NO_OR_YES,
        code=Concept("F24"),
        needs=_NEEDS,
        measure=f"{__name__}.measuring:satellites",
        settle=_counted,
        wording=_wording,
        judges={Topic.SATELLITES: _judge},
    ),
    Finding(
        key="satellites",
        name="number_of_satellites",
        title="Number of satellites",
        values=Number("", 99, decimals=0),
        code=Concept("satellites"),
        needs=_NEEDS,
        read=lambda subject: subject.lesion.satellites,
        settle=_counted,
        wording=_wording,
        judges={Topic.SATELLITES: _judge},
    ),
)
