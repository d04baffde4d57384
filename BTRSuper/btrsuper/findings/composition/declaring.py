"""What the findings of a tissue's proportion and of its volume have in common."""

from collections.abc import Callable, Iterable, Mapping

from btrsuper.findings.composition.editing import pooled_proportion, with_tissues
from btrsuper.findings.composition.judging import share, volume
from btrsuper.findings.declaration import Concept, Finding, Judge
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import Sentence
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import VOLUME, OneOf
from btrsuper.schema.claims import Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.vasari import PROPORTIONS

Wording = Callable[[Subject], Iterable[Sentence]]


def proportion_finding(key: str, tissue: str, title: str, wording: Wording, judges: Mapping[Topic, Judge]) -> Finding:
    return Finding(
        key=key,
        name=f"proportion_{tissue}",
        title=title,
        values=OneOf(PROPORTIONS),
        code=Concept(key),
        needs=Needs(regions=(Region.CORE, Region.WHOLE)),
        measure=f"{__package__}.measuring:{tissue}",
        pool=pooled_proportion,
        settle=with_tissues,
        wording=wording,
        judges={**judges, Topic.SHARE: share},
    )


def volume_finding(part: str, title: str, code: str, region: Region, wording: Wording) -> Finding:
    """`part` is a field of Volumes."""
    return Finding(
        key=f"{part}_ml",
        name=f"{part.removeprefix('enclosed_')}_ml",
        title=title,
        values=VOLUME,
        code=Concept(code),
        needs=Needs(regions=(region,)),
        read=lambda subject: getattr(subject.lesion.volumes_ml, part),
        settle=with_tissues,
        wording=wording,
        judges={Topic.VOLUME: volume},
    )
