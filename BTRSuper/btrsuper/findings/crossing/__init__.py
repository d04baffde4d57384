"""Whether each tissue crosses the patient's own midline."""

from collections.abc import Iterator

from btrsuper.findings.composition.editing import with_tissues
from btrsuper.findings.crossing.judging import crossing
from btrsuper.findings.declaration import Concept, Finding, following
from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import HYPERINTENSITY, Sentence, listed, sentence
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import OneOf
from btrsuper.schema.claims import Topic
from btrsuper.schema.finding import Feature
from btrsuper.schema.labels import Region
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Side
from btrsuper.schema.vasari import NO, NOT_APPLICABLE, YES

_TISSUES = {"F23": "enhancing tissue", "F22": "non-enhancing tissue", "F15": HYPERINTENSITY}


def _wording(subject: Subject) -> Iterator[Sentence]:
    """With the leading lesion goes what is true of them all."""
    about = subject if subject.index else subject.study
    sources = about.sources(*_TISSUES)
    if crossing_keys := [key for key in _TISSUES if about.stated(key) == YES]:
        elsewhere = [
            key for key in crossing_keys if subject.stated(key) in (NO, NOT_APPLICABLE) and _in_others(subject, key)
        ]
        if own := [key for key in crossing_keys if key not in elsewhere]:
            yield sentence(_cross(own), *sources)
        if elsewhere:
            yield sentence(f"in another lesion, {_cross(elsewhere)}", *about.sources(*elsewhere))
    elif all(map(about.stated, _TISSUES)) and subject.lesion.side in (Side.LEFT, Side.RIGHT):
        alone = subject.index or len(subject.result.lesions or []) == 1
        yield sentence(f"{'the abnormality does not cross' if alone else 'no lesion crosses'} the midline", *sources)


def _cross(keys: list[str]) -> str:
    return f"{listed(_TISSUES[key] for key in keys)} cross{'es' if len(keys) == 1 else ''} the midline"


def _in_others(subject: Subject, key: str) -> bool:
    return any(other.stated(key) == YES for other in Subject.lesions(subject.result)[1:])


def _in_any_lesion(result: Result, key: str) -> Feature:
    features = [subject.feature(key) for subject in Subject.lesions(result)]
    if any(feature.stated == YES for feature in features):
        return following(YES, "edits")
    if unsure := [feature for feature in features if feature.stated is None]:
        return unsure[0]
    return following(NO if any(feature.value == NO for feature in features) else NOT_APPLICABLE, "edits")


def _crossing(key: str, tissue: str, title: str, region: Region) -> Finding:
    return Finding(
        key=key,
        name=f"{tissue}_crosses_midline",
        title=f"{title} crosses the midline",
        values=OneOf((NOT_APPLICABLE, NO, YES)),
        code=Concept(key),
        needs=Needs(regions=(region,), atlas=True),
        measure=f"{__name__}.measuring:{tissue}",
        pool=_in_any_lesion,
        settle=with_tissues,
        wording=_wording,
        judges={Topic.CROSSING: crossing},
    )


FINDINGS = (
    _crossing("F15", "edema", "Oedema", Region.EDEMA),
    _crossing("F22", "non_enhancing", "Non-enhancing tumour", Region.CORE),
    _crossing("F23", "enhancing", "Enhancing tumour", Region.ENHANCING),
)
