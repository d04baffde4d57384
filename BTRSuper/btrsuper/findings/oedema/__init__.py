"""The T2/FLAIR hyperintensity around a core, which can hold infiltrating tumour as well as oedema."""

from collections.abc import Iterator

from btrsuper.findings.composition.declaring import proportion_finding, volume_finding
from btrsuper.findings.makeup import Makeup
from btrsuper.findings.phrases import HYPERINTENSITY, Sentence, millilitres, sentence
from btrsuper.findings.subject import Hearing, Subject
from btrsuper.findings.verdicts import AGREED, Judgement, affirmed, agreed_if, feature_is, unmeasured
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.vasari import NONE

EXTENSIVE_ML, SLIGHT_ML = 10, 50  # no less is "extensive", and no more is "slight"


def _wording(subject: Subject) -> Iterator[Sentence]:
    share, edema_ml = subject.given("F14"), subject.lesion.volumes_ml.edema
    if share == NONE:
        yield sentence(f"there is no surrounding {HYPERINTENSITY}", *subject.sources("F14"))
    elif share:
        yield sentence(f"{HYPERINTENSITY} makes up {share} of the whole abnormality", *subject.sources("F14"))
    elif edema_ml == 0:
        yield sentence(f"no surrounding {HYPERINTENSITY} was segmented", *subject.fields("volumes_ml.edema"))
    elif edema_ml:
        opening = f"the surrounding {HYPERINTENSITY} measures" if Makeup.of(subject).core else "its volume is"
        yield sentence(f"{opening} {millilitres(edema_ml)}", *subject.fields("volumes_ml.edema"))


def _judge(hearing: Hearing, claim: Claim) -> Judgement:
    if not hearing.result.provenance.scheme.knows(Region.EDEMA):
        return unmeasured(claim.topic)
    if claim.present and not claim.grade and (not Makeup.of(hearing).core or affirmed(hearing, claim, "F15")):
        return AGREED
    if hearing.given("F14"):
        return feature_is(hearing, "F14", NONE, not claim.present)
    if (amount := hearing.lesion.volumes_ml.edema) is None:
        return unmeasured(claim.topic)
    note = f"{millilitres(amount) if amount else 'no'} {HYPERINTENSITY}"
    if not claim.present:
        return agreed_if(amount < EXTENSIVE_ML if claim.grade else not amount, note)
    graded = {"low": amount <= SLIGHT_ML, "high": amount >= EXTENSIVE_ML}.get(claim.grade, True)
    return agreed_if(amount and graded, note)


FINDINGS = (
    proportion_finding("F14", "edema", "Proportion oedema", _wording, {Topic.EDEMA: _judge}),
    volume_finding("edema", f"Volume of {HYPERINTENSITY}", "volume-edema", Region.EDEMA, _wording),
)
