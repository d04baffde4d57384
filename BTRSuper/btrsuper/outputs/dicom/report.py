"""The measurements as a DICOM Structured Report (TID 1500), unverified. What was not assessed is left out."""

from collections.abc import Iterator

import highdicom as hd
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from btrsuper.outputs.dicom.common import MAKER, SCHEME, new_series, own_code, tissue_code
from btrsuper.schema.result import Lesion, Result
from btrsuper.schema.terms import Direction, Modality, Side, Tissue

Group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations | sr.MeasurementsAndQualitativeEvaluations

SERIES_NUMBER = 9002
DEVICE_UID = "2.25.209446914416183327365204871538390275119"  # of this program
MILLILITRE, MILLIMETRE = Code("mL", "UCUM", "milliliter"), codes.UCUM.Millimeter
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
    groups += [_lesion(lesion, number) for number, lesion in enumerate(result.lesions or [], 1)]
    groups += _mass_effect(result)
    device = sr.ObserverContext(codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, name=MAKER))
    ct = result.provenance.reference is Modality.CT
    report = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=device),
        procedure_reported=codes.LN.CTUnspecifiedBodyRegion if ct else codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=groups or [_group("Nothing was measured", [])],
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
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(SCHEME, name=MAKER)],
        **new_series(result, SERIES_NUMBER, "measurements"),
    )


def _segment(result: Result, segmentation: hd.seg.Segmentation, number: int, tissue: Tissue) -> Group:
    volumes = result.volumes_ml
    volume_ml = {Tissue.NECROSIS: volumes.necrosis, Tissue.EDEMA: volumes.edema, Tissue.ENHANCING: volumes.enhancing}
    source = sr.SourceSeriesForSegmentation(segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID)
    own_ml = volumes.whole if volumes.core is None else volume_ml[tissue]
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(hd.UID(), result.provenance.scheme.names[tissue]),
        referenced_segment=sr.ReferencedSegment(
            segmentation.SOPClassUID, segmentation.SOPInstanceUID, number, source_series=source
        ),
        finding_type=tissue_code(tissue, result),
        finding_sites=[sr.FindingSite(codes.SCT.Brain)],
        measurements=_measurements([(codes.SCT.Volume, own_ml, MILLILITRE)]),
    )


def _lesion(lesion: Lesion, number: int) -> Group:
    size, rano = lesion.size_mm, lesion.rano if lesion.rano_measurable else None
    values = [
        (own_code("size-ap", "Anteroposterior size"), size and size.ap, MILLIMETRE),
        (own_code("size-tv", "Transverse size"), size and size.tv, MILLIMETRE),
        (own_code("size-cc", "Craniocaudal size"), size and size.cc, MILLIMETRE),
        (own_code("rano-long", "Longest enhancing diameter"), rano and rano.longest_mm, MILLIMETRE),
        (own_code("rano-short", "Perpendicular enhancing diameter"), rano and rano.perpendicular_mm, MILLIMETRE),
        (own_code("volume-core", "Volume of the core"), lesion.volumes_ml.core, MILLILITRE),
        (own_code("volume-whole", "Volume of the whole abnormality"), lesion.volumes_ml.whole, MILLILITRE),
    ]
    site = sr.FindingSite(codes.SCT.Brain, _LATERALITY.get(lesion.side) if lesion.side else None)
    place = lesion.location and _evaluation("epicentre", "Location of the epicentre", lesion.location)
    return _group(f"Lesion {number}", values, site, place or None)


def _mass_effect(result: Result) -> Iterator[Group]:
    midline, ventricles = result.midline, result.ventricles
    if midline.shift_mm is not None:
        way = _evaluation("shift-direction", "Direction of the shift", midline.direction or Direction.NONE)
        yield _group("Midline", [(own_code("midline-shift", "Midline shift"), midline.shift_mm, MILLIMETRE)], None, way)
    for side, volume_ml in ((Side.LEFT, ventricles.left_ml), (Side.RIGHT, ventricles.right_ml)):
        if volume_ml is not None:
            site = sr.FindingSite(codes.SCT.LateralVentricle, _LATERALITY[side])
            yield _group(f"{side.capitalize()} lateral ventricle", [(codes.SCT.Volume, volume_ml, MILLILITRE)], site)


def _group(
    name: str, values: list, site: sr.FindingSite | None = None, evaluation: sr.QualitativeEvaluation | None = None
) -> sr.MeasurementsAndQualitativeEvaluations:
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(hd.UID(), name),
        finding_sites=[site or sr.FindingSite(codes.SCT.Brain)],
        measurements=_measurements(values),
        qualitative_evaluations=[evaluation] if evaluation else None,
    )


def _measurements(values: list) -> list[sr.Measurement]:
    """From rows of a code, a value or None, and a unit."""
    return [sr.Measurement(name, value, unit) for name, value, unit in values if value is not None]


def _evaluation(key: str, name: str, term: str) -> sr.QualitativeEvaluation:
    return sr.QualitativeEvaluation(own_code(key, name), own_code(str(term), str(term)))
