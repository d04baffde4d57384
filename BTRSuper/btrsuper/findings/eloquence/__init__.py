"""Overlap with the expected sites of speech, movement and vision."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.makeup import is_the_lesion
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import Sentence, listed, sentence
from btrsuper.findings.subject import Hearing, Subject
from btrsuper.findings.values import SomeOf
from btrsuper.findings.verdicts import Judgement, feature_is, unmeasured
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.terms import Eloquence
from btrsuper.schema.vasari import NONE

_SITES = {
    Eloquence.SPEECH_MOTOR: "Broca's area",
    Eloquence.SPEECH_RECEPTIVE: "Wernicke's area",
    Eloquence.MOTOR: "the motor cortex",
    Eloquence.VISION: "the visual cortex",
}


def _wording(subject: Subject) -> Iterator[Sentence]:
    areas = subject.stated("F3")
    if isinstance(areas, list) and areas != [NONE]:
        sites = listed(_SITES[Eloquence(area)] for area in areas)
        yield sentence(f"it overlaps the expected site of {sites}", *subject.sources("F3"))


def _judge(hearing: Hearing, claim: Claim) -> Judgement:
    if claim.subject == "edema" and not is_the_lesion(hearing, "edema"):
        return unmeasured("what the T2/FLAIR hyperintensity reaches")
    return feature_is(hearing, "F3", claim.name or NONE, claim.present == bool(claim.name))


FINDINGS = (
    Finding(
        key="F3",
        name="eloquent_brain",
        title="Eloquent brain",
        values=SomeOf((NONE, *(area.value for area in Eloquence))),
        code=Concept("F3"),
        needs=Needs(atlas=True),
        measure=f"{__name__}.measuring:eloquent_areas",
        wording=_wording,
        judges={Topic.ELOQUENCE: _judge},
    ),
)
