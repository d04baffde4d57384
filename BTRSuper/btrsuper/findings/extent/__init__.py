"""The diameters of the whole abnormality around a lesion, on the axial slice where it is largest."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.makeup import Makeup
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import Sentence, lengths, sentence
from btrsuper.findings.size.judging import size
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import DIAMETER
from btrsuper.schema.claims import Topic
from btrsuper.schema.labels import Region

SMALL_CORE_SHARE = 0.1  # of the whole abnormality


def _wording(subject: Subject) -> Iterator[Sentence]:
    """Where little or nothing enhances, the core's size says little, so the whole extent is given too."""
    volumes, makeup = subject.lesion.volumes_ml, Makeup.of(subject)
    slight = makeup.sparse or not makeup.enhancing or makeup.core < SMALL_CORE_SHARE * volumes.outlined
    keys = [key for key in ("F29", "F30") if subject.stated(key)]
    if keys and ((makeup.core and volumes.edema and slight) or any(map(subject.given, keys))):
        span = lengths(*(float(str(subject.stated(key))) for key in keys))
        yield sentence(f"the whole abnormality spans {span} in the axial plane", *subject.sources(*keys))


def _diameter(key: str, which: str) -> Finding:
    return Finding(
        key=key,
        name=f"{which}_diameter_mm",
        title=f"{which.capitalize()} diameter",
        values=DIAMETER,
        code=Concept(key),
        needs=Needs(regions=(Region.WHOLE,), atlas=True),
        measure=f"{__name__}.measuring:{which}",
        wording=_wording,
        judges={Topic.SIZE: size},
    )


FINDINGS = (_diameter("F29", "longest"), _diameter("F30", "perpendicular"))
