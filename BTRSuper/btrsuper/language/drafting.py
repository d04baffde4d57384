"""The Findings, written from a Result alone. They say what was measured, and end with what was not."""

from collections.abc import Iterator
from dataclasses import dataclass

from btrsuper.findings.phrases import Sentence, edited, listed, sentence
from btrsuper.language.brain import brain_sentences
from btrsuper.language.mass_effect import mass_effect_sentences
from btrsuper.schema.result import Provenance, Result
from btrsuper.schema.terms import T2_WEIGHTED, Detail, Sequence, Status

SCOPE = "For untreated tumours in adults. It describes and does not diagnose, and no clinician has validated it."
SYNTHETIC = "SYNTHETIC STUDY: generated from the template, not a patient."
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
        "BRAIN / ENHANCEMENT": list(brain_sentences(result)),
        "MASS EFFECT & VENTRICLES": list(mass_effect_sentences(result)) or unmeasured,
    }
    return Findings(sections, _not_assessed(result))


def identification(result: Result) -> dict[str, str]:
    """Who and what an export is about, as far as that is known; each value is one line."""
    patient, provenance = result.patient, result.provenance
    source = "automatic, weights" if provenance.segmentation == "model" else "given mask"
    moved = ", ".join(f"{name.title_case} by {mm} mm" for name, mm in provenance.moved_mm.items() if mm)
    lines = {
        "Patient": patient.name,
        "Study": provenance.study,
        "Study date": patient.study_date,
        "Age": None if patient.age is None else f"{patient.age:g}",
        "Sex": patient.sex,
        "IDH": patient.idh,
        "MGMT": patient.mgmt,
        "Series": ", ".join(f"{name.title_case} ({file})" for name, file in provenance.series.items()),
        "Co-registered": moved and f"{moved} onto {provenance.reference.title_case}",
        "Segmentation": "none"
        if provenance.detail is Detail.NONE
        else f"{source} {provenance.segmentation_file}" + ", edited" * provenance.segmentation_edited,
        "Edited by the reader": ", ".join(result.overrides),
    }
    return {title: " ".join(text.split()) for title, text in lines.items() if text}


def findings_document(result: Result) -> str:
    """The text of findings.txt."""
    header = [SYNTHETIC] * result.provenance.synthetic + [f"BTRSuper {result.notice}. {SCOPE}"]
    header += [f"{title}: {text}" for title, text in identification(result).items()]
    return "\n".join([*header, "", "FINDINGS", "", str(draft_findings(result)), ""])


def _not_assessed(result: Result) -> Sentence:
    always = ["herniation", "basal cisterns", "sulci"]
    always += [term for key, term in (("F16", "haemorrhage"), ("F17", "diffusion")) if not edited(result, key)]
    failed = {
        "lesion side, location and size": result.lesions[0]
        if result.lesions and not result.lesions[0].size_mm
        else None,
        "midline shift": result.midline,
        "ventricles": result.ventricles,
    }
    by_reason: dict[str | None, list[str]] = {}
    for name, part in failed.items():
        if part and (part.status is Status.NOT_ASSESSED or part.reason):
            by_reason.setdefault(part.reason, []).append(name)
    groups = [", ".join(always), *(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())]

    sources = ("vasari.F16", "vasari.F17", "midline.status", "ventricles.status", "provenance.series")
    return sentence(f"not assessed: {'; '.join([*groups, *_unseen(result.provenance)])}", *sources)


def _unseen(provenance: Provenance) -> Iterator[str]:
    """What the scans that are missing or partial, or a mask of little detail, leave unknown."""
    series, detail = provenance.series, provenance.detail
    no_t1c, no_t2 = Sequence.T1C not in series, not series.keys() & set(T2_WEIGHTED)
    if detail is not Detail.FULL:
        yield f"{_UNTOLD[detail]} ({provenance.why_limited})"
    if provenance.segmentation == "model" and detail is Detail.WHOLE and no_t2:
        yield f"{_UNTOLD[Detail.CORE]} (no FLAIR or T2)"
    if provenance.segmentation == "mask" and (hidden := ["enhancement"] * no_t1c + ["T2/FLAIR signal"] * no_t2):
        missing = listed((name.title_case for name in Sequence if name not in series), "or")
        yield f"{listed(hidden)} outside the given mask (no {missing})"
    for name, share in provenance.partial.items():
        yield f"on {name.title_case}, the {100 * (1 - share):.0f}% of the brain that it does not cover"
