"""The size of a lesion's core along the head's axes, and RANO's diameters of its enhancing part."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.location.wording import introduction
from btrsuper.findings.needs import Needs, enhances
from btrsuper.findings.phrases import Sentence, lengths, sentence
from btrsuper.findings.size.editing import resized, with_diameters
from btrsuper.findings.size.judging import exists, size
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import DIAMETER, NO_OR_YES, no_or_yes
from btrsuper.schema.claims import Topic
from btrsuper.schema.labels import Region
from btrsuper.schema.vasari import NO, YES


def _axis(axis: str, title: str, unassessed: str = "") -> Finding:
    return Finding(
        key=f"{axis}_mm",
        name=f"lesion_{axis}_mm",
        title=title,
        values=DIAMETER,
        code=Concept(f"size-{axis}"),
        needs=Needs(atlas=True),
        read=lambda subject: getattr(subject.lesion.size_mm, axis, None),
        settle=resized,
        wording=introduction,
        unassessed=unassessed,
        judges={Topic.SIZE: size, Topic.LESION: exists},
    )


def _diameter(which: str, title: str, code: str) -> Finding:
    return Finding(
        key=f"rano_{which}_mm",
        name=f"rano_{which}_mm",
        title=title,
        values=DIAMETER,
        code=Concept(code),
        needs=Needs(regions=(Region.ENHANCING,), atlas=True, also=_nothing_enhances),
        read=lambda subject: getattr(subject.lesion.rano, f"{which}_mm", None),
        settle=with_diameters,
        wording=_typed_diameters,
        judges={Topic.SIZE: size},
    )


def _nothing_enhances(subject: Subject) -> str | None:
    return None if enhances(subject) else "nothing enhances"


def _typed_diameters(subject: Subject) -> Iterator[Sentence]:
    rano = subject.lesion.rano
    if rano and (subject.given("rano_longest_mm") or subject.given("rano_perpendicular_mm")):
        span = lengths(rano.longest_mm, rano.perpendicular_mm)
        yield sentence(f"the enhancing part measures {span} in the axial plane", *subject.fields("rano"))


FINDINGS = (
    _axis("ap", "Anteroposterior size", unassessed="lesion side, location and size"),
    _axis("tv", "Transverse size"),
    _axis("cc", "Craniocaudal size"),
    _diameter("longest", "Longest enhancing diameter", "rano-long"),
    _diameter("perpendicular", "Perpendicular enhancing diameter", "rano-short"),
    Finding(
        key="rano_measurable",
        name="rano_measurable",
        title="Measurable by RANO",
        values=NO_OR_YES,
        code=Concept("rano-measurable"),
        needs=Needs(regions=(Region.ENHANCING,), atlas=True),
        read=lambda subject: no_or_yes(subject.lesion.rano_measurable),
        settle=with_diameters,
        once_given={YES: "it is measurable disease by RANO", NO: "it is not measurable disease by RANO"},
    ),
)
