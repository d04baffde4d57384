"""How a lesion enhances: how strongly, and with what margin."""

from btrsuper.findings.composition import judging
from btrsuper.findings.composition.editing import with_tissues
from btrsuper.findings.composition.wording import composition
from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.needs import Needs
from btrsuper.findings.subject import Hearing
from btrsuper.findings.values import OneOf
from btrsuper.findings.verdicts import Judgement, agreed_if, feature_is, matches, unmeasured, worst
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Sequence, Status
from btrsuper.schema.vasari import NONE, NOT_APPLICABLE, THICK_MM


def _rim(hearing: Hearing, claim: Claim) -> Judgement:
    judgements = [feature_is(hearing, "F11", claim.name, claim.present)] if claim.name else []
    if claim.quantity and claim.quantity.values == (THICK_MM,) and claim.quantity.bound in ("over", "under"):
        judgements.append(feature_is(hearing, "F11", "thick" if claim.quantity.bound == "over" else "thin"))
    elif claim.quantity:
        margin = hearing.feature("F11")
        thickness = margin.measurements.get("thickness_mm")
        if thickness is None or margin.status is not Status.MEASURED:
            return worst(*judgements, unmeasured("the thickness of the enhancing margin"))
        fits = matches(claim.quantity, thickness, tolerance=hearing.tolerance_mm)
        judgements.append(agreed_if(fits, f"the enhancing margin is {thickness:.1f} mm thick"))
    return worst(*judgements)


FINDINGS = (
    Finding(
        key="F4",
        name="enhancement_quality",
        title="Enhancement quality",
        values=OneOf((NONE, "mild", "marked")),
        code=Concept("F4"),
        needs=Needs(
            regions=(Region.ENHANCING,), atlas=True, scans=((Sequence.T1,), (Sequence.T1C,)), if_enhancing=True
        ),
        measure=f"{__name__}.measuring:quality",
        settle=with_tissues,
        once_given={"mild": "enhancement is mild", "marked": "enhancement is marked"},
        judges={Topic.ENHANCING: judging.enhancing},
    ),
    Finding(
        key="F11",
        name="enhancement_thickness",
        title="Thickness of the enhancing margin",
        values=OneOf((NONE, "thin", "thick", "solid")),
        code=Concept("F11"),
        needs=Needs(regions=(Region.ENHANCING,)),
        measure=f"{__name__}.measuring:thickness",
        settle=with_tissues,
        wording=composition,
        judges={Topic.RIM: _rim},
    ),
    Finding(
        key="F12",
        name="enhancing_margin",
        title="Definition of the enhancing margin",
        values=OneOf((NOT_APPLICABLE, "well", "poor")),
        code=Concept("F12"),
        needs=Needs(regions=(Region.ENHANCING,), atlas=True, scans=((Sequence.T1C,),), if_enhancing=True),
        measure=f"{__name__}.measuring:definition",
        settle=with_tissues,
        once_given={"well": "the enhancing margin is well defined", "poor": "the enhancing margin is poorly defined"},
    ),
)
