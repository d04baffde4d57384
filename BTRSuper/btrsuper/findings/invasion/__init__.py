"""What a lesion's core reaches: lobes and deep structures, the cortex, the ependyma, the pia and the skull."""

from collections.abc import Mapping

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.invasion.editing import PLACES, involved, with_reach
from btrsuper.findings.invasion.wording import reach
from btrsuper.findings.location.judging import site
from btrsuper.findings.makeup import is_the_lesion
from btrsuper.findings.needs import NOTHING, Needs
from btrsuper.findings.subject import Hearing
from btrsuper.findings.values import NO_OR_YES, SomeOf
from btrsuper.findings.verdicts import Judgement, feature_is, unmeasured
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.vasari import NO, NONE, YES

_KEYS = {"ependyma": "F19", "cortex": "F20", "deep white matter": "F21"}


def _invasion(hearing: Hearing, claim: Claim) -> Judgement:
    if claim.subject == "edema" and not is_the_lesion(hearing, "edema"):
        return unmeasured("what the T2/FLAIR hyperintensity reaches")
    return feature_is(hearing, _KEYS[claim.name], present=claim.present)


def _contact(key: str, name: str, title: str, function: str, once_given: Mapping[str, str]) -> Finding:
    return Finding(
        key=key,
        name=name,
        title=title,
        values=NO_OR_YES,
        code=Concept(key),
        needs=Needs(atlas=True),
        measure=f"{__name__}.measuring:{function}",
        settle=with_reach,
        wording=reach,
        once_given=once_given,
        judges={Topic.INVASION: _invasion},
    )


FINDINGS = (
    Finding(
        key="involves",
        name="involves",
        title="Lobes and deep structures involved",
        values=SomeOf((NONE, *PLACES)),
        code=Concept("involves"),
        needs=Needs(atlas=True),
        read=involved,
        settle=with_reach,
        wording=reach,
        judges={Topic.SITE: site},
    ),
    _contact("F19", "ventricular_invasion", "Ependymal extension", "ependyma", {NO: "there is no ependymal extension"}),
    _contact("F20", "cortical_involvement", "Cortical involvement", "cortex", {NO: "the cortex is not involved"}),
    _contact("F21", "deep_white_matter_invasion", "Deep white matter invasion", "deep_white_matter", {}),
    Finding(
        key="F18",
        name="pial_invasion",
        title="Pial invasion",
        values=NO_OR_YES,
        code=Concept("F18"),
        needs=NOTHING,
        once_given={YES: "there is pial invasion", NO: "there is no pial invasion"},
    ),
    Finding(
        key="F25",
        name="calvarial_remodelling",
        title="Calvarial remodelling",
        values=NO_OR_YES,
        code=Concept("F25"),
        needs=NOTHING,
        once_given={YES: "the overlying calvarium is remodelled", NO: "there is no calvarial remodelling"},
    ),
)
