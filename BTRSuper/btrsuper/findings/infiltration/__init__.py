"""Whether a lesion pushes the brain aside or grows into it."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.needs import Needs
from btrsuper.findings.values import OneOf
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import T2_WEIGHTED, Sequence
from btrsuper.schema.vasari import NOT_APPLICABLE

FINDINGS = (
    Finding(
        key="F10",
        name="t1_flair_ratio",
        title="T1/FLAIR ratio",
        values=OneOf(("expansive", "mixed", "infiltrative")),
        code=Concept("F10"),
        needs=Needs(regions=(Region.CORE, Region.WHOLE), atlas=True, scans=((Sequence.T1,),)),
        measure=f"{__name__}.measuring:t1_flair_ratio",
        once_given={
            "expansive": "the T1 abnormality is as extensive as that on FLAIR, an expansive pattern",
            "mixed": "the T1 abnormality is somewhat smaller than that on FLAIR, a mixed pattern",
            "infiltrative": "the T1 abnormality is much smaller than that on FLAIR, an infiltrative pattern",
        },
    ),
    Finding(
        key="F13",
        name="non_enhancing_margin",
        title="Definition of the non-enhancing margin",
        values=OneOf((NOT_APPLICABLE, "smooth", "irregular")),
        code=Concept("F13"),
        needs=Needs(regions=(Region.WHOLE,), atlas=True, scans=(T2_WEIGHTED,)),
        measure=f"{__name__}.measuring:outer_margin",
        once_given={kind: f"the non-enhancing margin is {kind}" for kind in ("smooth", "irregular")},
    ),
)
