"""The Findings, written from a Result alone. They say what was measured, and end with what was not."""

from collections.abc import Iterator
from dataclasses import dataclass

from btrsuper.findings.declaration import Finding, Scope, Section
from btrsuper.findings.phrases import Sentence, listed, sentence
from btrsuper.findings.registry import FINDINGS
from btrsuper.findings.subject import Subject
from btrsuper.language.brain import brain_sentences, study_sentences
from btrsuper.schema.result import Provenance, Result
from btrsuper.schema.terms import T2_WEIGHTED, Detail, Sequence

UNDECLARED = ("herniation", "basal cisterns", "sulci")  # a reader expects them, and no finding covers them
_UNTOLD = {
    Detail.CORE: "oedema and other T2/FLAIR abnormality",
    Detail.WHOLE: "enhancement, necrosis and the extent of tumour as against oedema",
    Detail.NONE: "masses, oedema and the density of the brain",
}


@dataclass(frozen=True)
class Findings:
    """`str()` gives the text."""

    sections: dict[str, list[Sentence]]
    not_assessed: Sentence

    @property
    def sentences(self) -> list[Sentence]:
        return [*(sentence for section in self.sections.values() for sentence in section), self.not_assessed]

    def __str__(self) -> str:
        paragraphs = [f"{title}:\n{' '.join(s.text for s in section)}" for title, section in self.sections.items()]
        return "\n\n".join([*paragraphs, self.not_assessed.text])


def draft_findings(result: Result) -> Findings:
    unmeasured = [sentence("not assessed", "midline.reason", "ventricles.reason")]
    sections = {
        Section.BRAIN.value: list(brain_sentences(result)),
        Section.MASS_EFFECT.value: list(study_sentences(result, Section.MASS_EFFECT)) or unmeasured,
    }
    return Findings(sections, _not_assessed(result))


def _not_assessed(result: Result) -> Sentence:
    """What is left to the reader comes first, and the rest is grouped by its reason."""
    always, by_reason = list(UNDECLARED), dict[str | None, list[str]]()
    for finding in FINDINGS:
        if not finding.unassessed or (finding.needs.lesion and not result.lesions):
            continue
        feature = finding.of(Subject.leading(result))
        if feature.value is None and finding.left_to_reader:
            always.append(_where_unassessed(finding, result))
        elif feature.value is None:
            by_reason.setdefault(feature.reason, []).append(_where_unassessed(finding, result))
    groups = [", ".join(always), *(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())]

    sources = ("vasari.F16", "vasari.F17", "midline.status", "ventricles.status", "provenance.series")
    return sentence(f"not assessed: {'; '.join([*groups, *_unseen(result.provenance)])}", *sources)


def _where_unassessed(finding: Finding, result: Result) -> str:
    in_some = finding.scope is Scope.LESION and any(one.given(finding.key) for one in Subject.lesions(result))
    return f"{finding.unassessed} in the other lesions" if in_some else finding.unassessed


def _unseen(provenance: Provenance) -> Iterator[str]:
    """What the scans that are missing or partial, or a mask of little detail, leave unknown."""
    series, detail = provenance.series, provenance.detail
    no_t1c, no_t2 = Sequence.T1C not in series, not series.keys() & set(T2_WEIGHTED)
    if detail is not Detail.FULL:
        yield f"{_UNTOLD[detail]} ({provenance.why_limited})"
    if provenance.segmentation == "model" and detail is Detail.WHOLE and no_t2:
        yield f"{_UNTOLD[Detail.CORE]} (no FLAIR or T2)"
    hidden = [what for what, lacking in (("enhancement", no_t1c), ("T2/FLAIR signal", no_t2)) if lacking]
    if provenance.segmentation == "mask" and hidden:
        missing = listed((name.title_case for name in Sequence if name not in series), "or")
        yield f"{listed(hidden)} outside the given mask (no {missing})"
    for name, share in provenance.partial.items():
        yield f"on {name.title_case}, the {100 * (1 - share):.0f}% of the brain that it does not cover"
