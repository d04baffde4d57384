"""Claims that something crosses the midline."""

from btrsuper.findings.makeup import is_the_lesion
from btrsuper.findings.subject import Hearing
from btrsuper.findings.verdicts import Judgement, feature_is, unmeasured, worst
from btrsuper.schema.claims import Claim

_KEYS = {
    "enhancing": ["F23"],
    "non-enhancing": ["F22"],
    "edema": ["F15"],
    "lesion": ["F23", "F22"],
    "whole": ["F23", "F22", "F15"],
}


def crossing(hearing: Hearing, claim: Claim) -> Judgement:
    """A lesion crosses if its core does; "the abnormality does not cross" may be said only if nothing does."""
    coreless = is_the_lesion(hearing, claim.subject) and hearing.lesion.volumes_ml.core == 0
    if not (keys := _KEYS.get("edema" if coreless else claim.subject)):
        return unmeasured(f"whether the {claim.subject} crosses the midline")
    about = hearing if hearing.index else hearing.study
    judgements = [feature_is(about, key, present=claim.present) for key in keys]
    return min(judgements, key=lambda judgement: judgement.severity) if claim.present else worst(*judgements)
