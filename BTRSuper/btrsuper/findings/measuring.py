"""All the measurements of one study, gathered into a Result."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pkgutil import resolve_name

from btrsuper.anatomy.registration import Registration
from btrsuper.findings.declaration import LEFT_TO_READER, Finding
from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.findings.midline.measuring import MidlineSurfaces, find_midlines, measure_midline
from btrsuper.findings.registry import OF_A_LESION, OF_THE_STUDY, VASARI
from btrsuper.findings.subject import Subject
from btrsuper.findings.ventricles.measuring import VentricleMap, find_ventricles, measure_ventricles
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.lesions.placement import place
from btrsuper.lesions.sizing import as_far_as_known, measure_lesions, total_volumes
from btrsuper.lesions.tumour import find_lesions
from btrsuper.preparation.head import Head
from btrsuper.schema.finding import Feature, not_assessed
from btrsuper.schema.labels import Region
from btrsuper.schema.result import Midline, Patient, Provenance, RegistrationCheck, Result, Ventricles
from btrsuper.schema.terms import Compartment, Detail, Status
from btrsuper.schema.vasari import VASARI_KEYS


@dataclass(frozen=True)
class Measurements:
    """The result, and the head-frame maps behind it, which are None where they could not be made.

    `lesion_map` has each lesion's id in its core, or in all of a lesion that has none.
    """

    result: Result
    lesion_map: Volume
    midlines: MidlineSurfaces | None
    ventricles: VentricleMap | None


def measure(
    head: Head, segmentation: Segmentation, registration: Registration, patient: Patient, provenance: Provenance
) -> Measurements:
    """`segmentation` is in the head frame, on any grid. Lesions are numbered from 1 in their order."""
    failure, to_world = registration.failure, head.alignment.head_to_world
    scheme, labels = segmentation.scheme, segmentation.tumour()
    searched = scheme.detail is not Detail.NONE

    def anatomy() -> tuple[MidlineSurfaces | None, VentricleMap | None]:
        if failure:
            return None, None
        foreign = segmentation.foreign()
        return find_midlines(registration, foreign), find_ventricles(head, foreign, registration)

    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(anatomy)
        tumour = find_lesions(labels)
        voxels = place(tumour, registration)
        totals = total_volumes(labels, tumour)
        lesions = measure_lesions(tumour, voxels, totals, registration, scheme)
        volumes = as_far_as_known(totals, scheme)
        result = Result(
            patient=patient,
            provenance=provenance,
            registration=RegistrationCheck(
                status=Status.NOT_ASSESSED if failure else Status.MEASURED,
                reason=failure,
                scan=registration.scan,
                correlation=registration.correlation,
                min_jacobian=registration.min_jacobian,
                head_to_world=to_world.round(6).tolist(),
            ),
            volumes_ml=volumes,
            lesions=lesions if searched else None,
            highest_lesion_id=len(lesions),
            looks_extra_axial=None,
            midline=Midline(status=Status.NOT_ASSESSED, reason=failure),
            ventricles=Ventricles(status=Status.NOT_ASSESSED, reason=failure),
            vasari=dict.fromkeys(VASARI_KEYS, not_assessed(None)),
        )
        study = StudyEvidence(
            head, registration, segmentation, tumour, voxels, volumes, lesions, lambda: found.result()[1]
        )
        result = _with_lesions_findings(result, study)
    midlines, ventricle_map = found.result()

    if midlines:
        midline = measure_midline(midlines, to_world)
        abnormal = voxels if searched else None
        ventricles = measure_ventricles(ventricle_map, abnormal, head, midline, scheme.knows(Region.CORE))
        result = result.model_copy(update={"midline": midline, "ventricles": ventricles})
    if lesions and (compartment := result.dominant.findings["compartment"].value):
        result = result.model_copy(update={"looks_extra_axial": compartment != Compartment.INTRA_AXIAL})
    return Measurements(_with_studys_findings(result, study), tumour.lesion_map, midlines, ventricle_map)


def _with_lesions_findings(result: Result, study: StudyEvidence) -> Result:
    lesions = []
    for number, subject in enumerate(Subject.lesions(result), start=1):
        evidence = Evidence(study, number)
        own = {finding.key: _assessed(finding, subject, evidence) for finding in OF_A_LESION if not finding.read}
        lesions.append(subject.lesion.with_findings(own))
    return result.model_copy(update={"lesions": lesions or result.lesions})


def _with_studys_findings(result: Result, study: StudyEvidence) -> Result:
    subject, all_lesions = Subject(result), Evidence(study, 1, pooled=True)
    own = {finding.key: _assessed(finding, subject, study) for finding in OF_THE_STUDY if not finding.read}
    vasari = {}
    for finding in VASARI:
        if finding.key in own:
            vasari[finding.key] = own.pop(finding.key)
        elif result.lesions and not finding.pool:
            vasari[finding.key] = result.dominant.findings[finding.key]
        else:
            vasari[finding.key] = _assessed(finding, subject, all_lesions)
    return result.model_copy(update={"vasari": vasari, "findings": own})


def _assessed(finding: Finding, subject: Subject, evidence: Evidence | StudyEvidence) -> Feature:
    if finding.measure is None:
        return not_assessed(LEFT_TO_READER)
    if reason := finding.needs.unmet(subject):
        return not_assessed(reason)
    return resolve_name(finding.measure)(evidence)
