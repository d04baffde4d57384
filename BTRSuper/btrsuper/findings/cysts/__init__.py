"""Cysts within a lesion."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.needs import Needs
from btrsuper.findings.values import NO_OR_YES
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Sequence
from btrsuper.schema.vasari import NO, YES

FINDINGS = (
    Finding(
        key="F8",
        name="cysts",
        title="Cysts",
        values=NO_OR_YES,
        code=Concept("F8"),
        needs=Needs(regions=(Region.CORE,), atlas=True, scans=((Sequence.T1,), (Sequence.T2,))),
        measure=f"{__name__}.measuring:cysts",
        once_given={YES: "there is a cystic component", NO: "there is no cystic component"},
    ),
)
