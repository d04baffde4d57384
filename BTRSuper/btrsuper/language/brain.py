"""The BRAIN / ENHANCEMENT section: the leading lesion in full, then the others, then what is true of the study."""

from collections.abc import Iterable, Iterator

from btrsuper.findings.declaration import Finding, Scope, Section
from btrsuper.findings.location.wording import introduction
from btrsuper.findings.phrases import Sentence, lengths, millilitres, number, places, sentence
from btrsuper.findings.registry import FINDINGS, OF_A_LESION
from btrsuper.findings.subject import Subject
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Location, Side

UNCERTAIN = "the automatic outline is uncertain, so what follows about lesions is an estimate"
DESCRIBED = 3  # lesions described one by one; any more are summed up, unless the reader has edited them


def brain_sentences(result: Result) -> Iterator[Sentence]:
    leading = Subject.leading(result)
    if result.lesions and result.doubt_about(Aspect.OUTLINE):
        yield sentence(UNCERTAIN, "quality.reasons", "quality.expected_dice")
    if result.lesions:
        yield from worded(leading, (finding for finding in FINDINGS if finding.scope is Scope.LESION))
    else:
        yield from _no_lesion(result)
    yield from once_given(leading, OF_A_LESION)
    yield from _other_lesions(result)
    yield from study_sentences(result, Section.BRAIN)


def study_sentences(result: Result, section: Section) -> Iterator[Sentence]:
    findings = [finding for finding in FINDINGS if finding.scope is Scope.STUDY and finding.section is section]
    yield from worded(Subject(result), findings)
    yield from once_given(Subject(result), findings)


def worded(subject: Subject, findings: Iterable[Finding]) -> Iterator[Sentence]:
    """Findings that share their wording are worded once."""
    for wording in dict.fromkeys(finding.wording for finding in findings):
        if wording:
            yield from wording(subject)


def once_given(subject: Subject, findings: Iterable[Finding]) -> Iterator[Sentence]:
    """What only the reader can say, or has confirmed."""
    for finding in findings:
        if text := finding.once_given.get(str(subject.given(finding.key))):
            yield sentence(text, *subject.sources(finding.key))


def _no_lesion(result: Result) -> Iterator[Sentence]:
    if result.lesions is None:
        yield sentence("the brain was not searched for lesions", "provenance.detail")
        return
    yield sentence("no lesion was segmented, which does not exclude one", "lesions")
    if result.volumes_ml.outlined:
        volume = millilitres(result.volumes_ml.outlined)
        yield sentence(f"the labelled voxels ({volume}) are too few to count as a lesion", "volumes_ml.whole")


def _other_lesions(result: Result) -> Iterator[Sentence]:
    """Of each, one sentence and whatever the reader has said of it."""
    subjects, rest = Subject.lesions(result), []
    described = len(subjects) if len(subjects) == DESCRIBED + 1 else DESCRIBED
    for index, subject in enumerate(subjects[1:], start=1):
        given = [
            finding for finding in FINDINGS if finding.scope is Scope.LESION and subject.given(finding.key) is not None
        ]
        if index < described or given:
            yield from introduction(subject)
            yield from worded(subject, (finding for finding in given if finding.wording is not introduction))
            yield from once_given(subject, given)
        else:
            rest.append(subject)
    if rest:
        yield sentence(_summed_up([subject.lesion for subject in rest]), *(f"lesions.{one.index}" for one in rest))


def _summed_up(lesions: list[Lesion]) -> str:
    several = len(lesions) > 1
    opening = f"the remaining {number(len(lesions))}"
    if not (sizes := [lesion.size_mm.longest for lesion in lesions if lesion.size_mm]):
        total = millilitres(sum(lesion.volumes_ml.outlined for lesion in lesions))
        return f"{opening} {'total' if several else 'measures'} {total}"
    if several:
        return f"{opening} measure up to {lengths(max(sizes))} and lie in {places(_sites(lesions))}"
    return f"{opening} measures {lengths(max(sizes))} and lies in {places(_sites(lesions))}"


def _sites(lesions: list[Lesion]) -> Iterator[tuple[str, Side | None]]:
    """Each location once, as bilateral if it has lesions on both sides."""
    for location in Location:
        if sides := {lesion.side for lesion in lesions if lesion.location is location}:
            yield location, sides.pop() if len(sides) == 1 else Side.BILATERAL
