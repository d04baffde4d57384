"""Surgery: the cavity, where the segmentation outlines one, and the extent of resection, which the reader gives."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Finding, Scope
from btrsuper.findings.needs import NOTHING, Needs
from btrsuper.findings.phrases import HYPERINTENSITY, Sentence, millilitres, sentence
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import VOLUME, OneOf
from btrsuper.schema.labels import Region
from btrsuper.schema.vasari import PROPORTIONS


def _extent(key: str, name: str, title: str, tissue: str) -> Finding:
    return Finding(
        key=key,
        name=f"resected_{name}",
        title=f"Extent of resection: {title}",
        values=OneOf(PROPORTIONS),
        code=Concept(key),
        needs=NOTHING,
        once_given={share: f"the extent of resection of the {tissue} is {share}" for share in PROPORTIONS},
    )


def _cavity(subject: Subject) -> Iterator[Sentence]:
    if isinstance(volume_ml := subject.stated("cavity_ml"), float) and volume_ml:
        yield sentence(f"there is a resection cavity of {millilitres(volume_ml)}", *subject.sources("cavity_ml"))


FINDINGS = (
    _extent("F26", "enhancing", "enhancing tumour", "enhancing tumour"),
    _extent("F27", "non_enhancing", "non-enhancing tumour", "non-enhancing tumour"),
    _extent("F28", "edema", "oedema", HYPERINTENSITY),
    Finding(
        key="cavity_ml",
        name="cavity_ml",
        title="Volume of the resection cavity",
        values=VOLUME,
        code=Concept("volume-cavity"),
        scope=Scope.STUDY,
        needs=Needs(lesion=False, regions=(Region.CAVITY,)),
        measure=f"{__name__}.measuring:cavity",
        wording=_cavity,
    ),
)
