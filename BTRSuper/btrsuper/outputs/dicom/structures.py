"""The tumour as a radiotherapy structure set, which planning systems read where they do not read a Segmentation."""

from collections.abc import Iterator
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset, uid

from btrsuper.formats.dicom_series import Frame, Series
from btrsuper.imaging.polygons import outlines_of
from btrsuper.imaging.volume import Volume
from btrsuper.outputs.dicom.common import MAKER, made_how, new_series, on_frame
from btrsuper.outputs.page import COLOURS
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Tissue

SERIES_NUMBER = 9003
STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # by which a structure set refers to a study


def structure_set(labels: Volume, result: Result, series: Series, source: Dataset, tissues: list[Tissue]) -> Dataset:
    """A region for each tissue, on the source's own frames. None is typed as a target: that is for the planner."""
    dataset = hd.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        sop_class_uid=uid.RTStructureSetStorage,
        modality="RTSTRUCT",
        transfer_syntax_uid=uid.ImplicitVRLittleEndian,  # an explicit length cannot hold a long contour
        **new_series(result, SERIES_NUMBER, "contours"),
    )
    dataset.copy_patient_and_study_information(source)
    frame_uid, slices = source.FrameOfReferenceUID, [on_frame(labels, frame) for frame in series.frames]
    images = [_reference(frame) for frame in series.frames]
    own_series = _item(SeriesInstanceUID=source.SeriesInstanceUID, ContourImageSequence=images)
    own_study = _item(
        ReferencedSOPClassUID=STUDY_CLASS,
        ReferencedSOPInstanceUID=source.StudyInstanceUID,
        RTReferencedSeriesSequence=[own_series],
    )
    dataset.OperatorsName = dataset.PositionReferenceIndicator = None
    dataset.FrameOfReferenceUID = frame_uid
    dataset.StructureSetLabel, dataset.StructureSetDescription = f"{MAKER} draft", result.notice
    dataset.StructureSetDate, dataset.StructureSetTime = dataset.InstanceCreationDate, dataset.InstanceCreationTime
    dataset.ApprovalStatus = "UNAPPROVED"
    own_frame = _item(FrameOfReferenceUID=frame_uid, RTReferencedStudySequence=[own_study])
    dataset.ReferencedFrameOfReferenceSequence = [own_frame]
    regions = list(enumerate(tissues, 1))
    dataset.StructureSetROISequence = [
        _item(
            ROINumber=number,
            ROIName=result.provenance.scheme.names[tissue],
            ReferencedFrameOfReferenceUID=frame_uid,
            ROIGenerationAlgorithm=made_how(result),
        )
        for number, tissue in regions
    ]
    dataset.ROIContourSequence = [
        _item(
            ReferencedROINumber=number,
            ROIDisplayColor=list(bytes.fromhex(COLOURS[tissue.name.lower()][1:])),
            ContourSequence=list(_contours(series, [pixels == tissue for pixels in slices])),
        )
        for number, tissue in regions
    ]
    dataset.RTROIObservationsSequence = [
        _item(ObservationNumber=number, ReferencedROINumber=number, RTROIInterpretedType=None, ROIInterpreter=None)
        for number, _ in regions
    ]
    return dataset


def _contours(series: Series, masks: list[np.ndarray]) -> Iterator[Dataset]:
    for frame, mask in zip(series.frames, masks, strict=True):
        assert frame.plane is not None
        across, down, start = frame.plane.T
        for outline in outlines_of(mask):
            points = start + outline @ [down, across]
            yield _item(
                ContourImageSequence=[_reference(frame)],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=[f"{mm:.3f}" for mm in points.ravel()],
            )


def _reference(frame: Frame) -> Dataset:
    header = frame.header
    reference = _item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID)
    if "NumberOfFrames" in header:
        reference.ReferencedFrameNumber = frame.index + 1
    return reference


def _item(**attributes: Any) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item
