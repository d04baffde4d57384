"""Whether a lesion lies in the brain or presses on it from outside."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.location.wording import introduction
from btrsuper.findings.needs import Needs
from btrsuper.findings.subject import Hearing
from btrsuper.findings.values import OneOf
from btrsuper.findings.verdicts import Judgement, agreed_if, unmeasured
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Compartment


def _judge(hearing: Hearing, claim: Claim) -> Judgement:
    stated = hearing.stated("compartment")
    if stated is None or claim.name not in (Compartment.INTRA_AXIAL, Compartment.EXTRA_AXIAL):
        return unmeasured(claim.topic)
    same = (stated == Compartment.INTRA_AXIAL) == (claim.name == Compartment.INTRA_AXIAL)
    return agreed_if(same == claim.present, str(stated))


FINDINGS = (
    Finding(
        key="compartment",
        name="compartment",
        title="Inside or outside the brain",
        values=OneOf(tuple(compartment.value for compartment in Compartment)),
        code=Concept("compartment"),
        needs=Needs(regions=(Region.CORE,), atlas=True),
        measure=f"{__name__}.measuring:compartment",
        wording=introduction,
        judges={Topic.COMPARTMENT: _judge},
    ),
)
