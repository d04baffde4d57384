"""Whether there are foci outside the leading lesion's abnormal signal."""

from collections.abc import Iterator

from btrsuper.findings.declaration import Concept, Finding, Scope
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import Sentence, sentence
from btrsuper.findings.subject import Hearing, Subject
from btrsuper.findings.values import OneOf
from btrsuper.findings.verdicts import Judgement, feature_is
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.labels import Region


def _no_signal_between(subject: Subject) -> str | None:
    """Of several lesions, it is the abnormal signal between them that tells."""
    provenance = subject.result.provenance
    several = len(subject.result.lesions or []) > 1
    return provenance.why_limited if several and not provenance.scheme.knows(Region.WHOLE) else None


def _wording(subject: Subject) -> Iterator[Sentence]:
    focality, count = subject.stated("F9"), len(subject.result.lesions or [])
    if focality == "gliomatosis":
        yield sentence("the abnormality is diffuse, in a gliomatosis pattern", "vasari.F9")
    elif focality in ("multifocal", "multicentric"):
        yield sentence(f"the distribution is {focality}", "vasari.F9")
    elif count == 1:
        yield sentence("no second lesion was segmented", "lesions")
    elif subject.given("F9"):
        yield sentence("these are parts of one focal process", "vasari.F9")


def _judge(hearing: Hearing, claim: Claim) -> Judgement:
    broadly = claim.name == "multifocal" and hearing.stated("F9") == "multicentric"
    return feature_is(hearing, "F9", "multicentric" if broadly else claim.name, claim.present)


FINDINGS = (
    Finding(
        key="F9",
        name="multifocal_or_multicentric",
        title="Multifocal or multicentric",
        values=OneOf(("focal", "multifocal", "multicentric", "gliomatosis")),
        code=Concept("F9"),
        scope=Scope.STUDY,
        needs=Needs(atlas=True, also=_no_signal_between),
        measure=f"{__name__}.measuring:focality",
        wording=_wording,
        judges={Topic.FOCALITY: _judge},
    ),
)
