"""From the automatic result and the reader's edits to the one result that every output is rendered from."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from btrsuper.findings.composition.editing import summed
from btrsuper.findings.declaration import Edits, Finding, Scope
from btrsuper.findings.edit_keys import EditKey
from btrsuper.findings.registry import BY_KEY, FINDINGS, VASARI
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import bad_edit
from btrsuper.schema.finding import Feature
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Compartment, Status

Settled = TypeVar("Settled", Lesion, Result)


def resolved(automatic: Result, edits: Mapping[EditKey, Any]) -> Result:
    """Edits that contradict each other, or that have nothing to describe, raise InputError."""
    if not edits:
        return automatic
    of_study: dict[str, Any] = {}
    of_lesions: dict[int, dict[str, Any]] = {}
    for key in sorted(edits, key=lambda key: key.lesion is not None):  # so that the more particular one counts
        ids = key.lesions(edits[key], automatic)
        for id in ids:
            of_lesions.setdefault(automatic.lesion(id).id, {})[key.name] = edits[key]
        if not ids and key.finding.needs.lesion and not automatic.lesions:
            raise bad_edit(f"{key} describes a lesion and none was segmented", "correct the segmentation first")
        if not ids:
            of_study[key.name] = edits[key]

    result = automatic
    if of_lesions:
        lesions = [_lesion(subject, of_lesions.get(subject.lesion.id, {})) for subject in Subject.lesions(automatic)]
        before, after = ([lesion.volumes_ml for lesion in some or []] for some in (automatic.lesions, lesions))
        result = result.model_copy(update={"lesions": lesions, "volumes_ml": summed(result.volumes_ml, before, after)})
        rows = {row.key: _row(row, result, automatic, edits) for row in VASARI if row.scope is Scope.LESION}
        result = result.model_copy(update={"vasari": result.vasari | rows})
        if compartment := Subject.leading(result).given("compartment"):
            result = result.model_copy(update={"looks_extra_axial": compartment != Compartment.INTRA_AXIAL})

    given = _given(Subject(automatic), of_study)
    vasari = result.vasari | {key: given.pop(key) for key in list(given) if key in result.vasari}
    result = _settled(result.model_copy(update={"vasari": vasari, "findings": result.findings | given}), of_study)
    overrides = {str(key): value for key, value in edits.items()}
    return result.model_copy(update={"overrides": overrides, "automatic": automatic})


def _lesion(subject: Subject, edits: Edits) -> Lesion:
    measured = subject.lesion
    lesion = _settled(measured.with_findings(_given(subject, edits)), edits)
    if lesion.model_copy(update={"findings": measured.findings}) != measured:
        return lesion.model_copy(update={"status": Status.EDITED})
    return lesion


def _given(subject: Subject, edits: Edits) -> dict[str, Feature]:
    """Each keeps the numbers behind its automatic value, which the tables give beside it."""
    features = {}
    for key in (key for key in edits if key in BY_KEY):
        edited = {"value": edits[key], "status": Status.EDITED, "reason": None}
        features[key] = BY_KEY[key].of(subject).model_copy(update=edited)
    return features


def _settled(subject: Settled, edits: Edits) -> Settled:
    for settle in dict.fromkeys(finding.settle for finding in _edited(edits)):
        if settle:
            subject = settle(subject, edits)
    return subject


def _edited(edits: Edits) -> Iterable[Finding]:
    return (finding for finding in FINDINGS if edits.keys() & {finding.key, *finding.entered_as})


def _row(finding: Finding, result: Result, automatic: Result, edits: Mapping[EditKey, Any]) -> Feature:
    """A lesion's finding as the VASARI table views it."""
    key, measured = finding.key, automatic.vasari[finding.key]
    now, before = ([one.findings.get(key) for one in some.lesions or []] for some in (result, automatic))
    if not finding.pool or len(now) == 1:
        return now[0] if now[0] and now[0] != before[0] else measured
    if [edit for edit in edits if edit.name == key] == [EditKey(key)]:
        return result.dominant.findings[key]
    return measured if now == before else finding.pool(result, key)
