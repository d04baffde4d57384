"""The measurements as a DICOM Structured Report (TID 1500), unverified. What was not assessed is left out."""

from collections.abc import Iterable, Iterator

import highdicom as hd
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from btrsuper.findings.declaration import OWN_SCHEME, Finding
from btrsuper.findings.registry import FINDINGS, OF_A_LESION, OF_THE_STUDY
from btrsuper.findings.subject import Subject
from btrsuper.outputs.dicom.common import MAKER, new_series, own_code, tissue_code, tracking_uid
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Modality, Side, Tissue

Group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations | sr.MeasurementsAndQualitativeEvaluations
Item = sr.Measurement | sr.QualitativeEvaluation

SERIES_NUMBER = 9002
DEVICE_UID = "2.25.209446914416183327365204871538390275119"  # of this program
_UNITS = {"mL": Code("mL", "UCUM", "milliliter"), "mm": codes.UCUM.Millimeter, "": codes.UCUM.NoUnits}
_LATERALITY = {Side.LEFT: codes.SCT.Left, Side.RIGHT: codes.SCT.Right, Side.BILATERAL: codes.SCT.Bilateral}
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")


def report_object(
    result: Result,
    findings: str,
    headers: list[Dataset],
    segmentation: hd.seg.Segmentation | None,
    tissues: list[Tissue],
) -> sr.ComprehensiveSR:
    groups = [_segment(result, segmentation, n, tissue) for n, tissue in enumerate(tissues, 1) if segmentation]
    groups += [_lesion(subject) for subject in Subject.lesions(result)]
    groups += _study(result)
    device = sr.ObserverContext(codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, name=MAKER))
    ct = result.provenance.reference is Modality.CT
    report = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=device),
        procedure_reported=codes.LN.CTUnspecifiedBodyRegion if ct else codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=groups or [_group(result, "Nothing was measured", [])],
        referenced_images=headers,
    )
    text = sr.TextContentItem(codes.DCM.Finding, findings.replace("\n", "\r\n"), sr.RelationshipTypeValues.CONTAINS)
    evaluations = sr.ContainerContentItem(_EVALUATIONS, False, relationship_type=sr.RelationshipTypeValues.CONTAINS)
    evaluations.ContentSequence = sr.ContentSequence([text])
    report[0].ContentSequence.append(evaluations)
    return sr.ComprehensiveSR(
        evidence=[*headers, *([segmentation] if segmentation else [])],
        content=report[0],
        is_complete=False,
        is_final=False,
        is_verified=False,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(OWN_SCHEME, name=MAKER)],
        **new_series(result, SERIES_NUMBER, "measurements"),
    )


def _segment(result: Result, segmentation: hd.seg.Segmentation, number: int, tissue: Tissue) -> Group:
    volumes = result.volumes_ml
    volume_ml = {
        Tissue.NECROSIS: volumes.necrosis,
        Tissue.EDEMA: volumes.whole if volumes.core is None else volumes.edema,
        Tissue.ENHANCING: volumes.enhancing,
        Tissue.CAVITY: Subject(result).stated("cavity_ml"),
    }[tissue]
    source = sr.SourceSeriesForSegmentation(segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID)
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=_tracked(result, result.provenance.scheme.names[tissue]),
        referenced_segment=sr.ReferencedSegment(
            segmentation.SOPClassUID, segmentation.SOPInstanceUID, number, source_series=source
        ),
        finding_type=tissue_code(tissue, result),
        finding_sites=[sr.FindingSite(codes.SCT.Brain)],
        measurements=[sr.Measurement(codes.SCT.Volume, volume_ml, _UNITS["mL"])]
        if isinstance(volume_ml, float) and not result.doubt_about(Aspect.OUTLINE)
        else [],
    )


def _lesion(subject: Subject) -> Group:
    lesion = subject.lesion
    site = sr.FindingSite(codes.SCT.Brain, _LATERALITY.get(lesion.side) if lesion.side else None)
    return _group(subject.result, f"Lesion {lesion.id}", _items(subject, OF_A_LESION), site)


def _study(result: Result) -> Iterator[Group]:
    """With no lesion, what the reader has said of one is said of the study."""
    groups: dict[str, list[Item]] = {}
    for finding in OF_THE_STUDY if result.lesions else FINDINGS:
        groups.setdefault(finding.group or finding.title, []).extend(_items(Subject(result), [finding]))
    yield from (_group(result, name, items) for name, items in groups.items() if items)
    for side, volume_ml in ((Side.LEFT, result.ventricles.left_ml), (Side.RIGHT, result.ventricles.right_ml)):
        if volume_ml is not None and not result.doubt_about(Aspect.VENTRICLES):
            site = sr.FindingSite(codes.SCT.LateralVentricle, _LATERALITY[side])
            volume = sr.Measurement(codes.SCT.Volume, volume_ml, _UNITS["mL"])
            yield _group(result, f"{side.capitalize()} lateral ventricle", [volume], site)


def _items(subject: Subject, findings: Iterable[Finding]) -> list[Item]:
    """Of what the Findings may say, so no estimate."""
    items: list[Item] = []
    for finding in findings:
        name, value = Code(*finding.code, finding.title), finding.of(subject).stated
        if isinstance(value, float):
            unit = _UNITS.get(finding.unit) or Code(finding.unit, "UCUM", finding.unit)
            items.append(sr.Measurement(name, value, unit))
        elif value is not None:
            terms = value if isinstance(value, list) else [value]
            items += [sr.QualitativeEvaluation(name, own_code(term, term)) for term in terms]
    return items


def _tracked(result: Result, name: str) -> sr.TrackingIdentifier:
    return sr.TrackingIdentifier(tracking_uid(result, name), name)


def _group(result: Result, name: str, items: list[Item], site: sr.FindingSite | None = None) -> Group:
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=_tracked(result, name),
        finding_sites=[site or sr.FindingSite(codes.SCT.Brain)],
        measurements=[item for item in items if isinstance(item, sr.Measurement)],
        qualitative_evaluations=[item for item in items if isinstance(item, sr.QualitativeEvaluation)] or None,
    )
