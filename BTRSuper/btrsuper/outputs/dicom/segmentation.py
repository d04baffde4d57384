"""The tumour as a DICOM Segmentation, one frame for each source frame and segment."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes

from btrsuper.formats.dicom_series import Series
from btrsuper.imaging.volume import Volume
from btrsuper.outputs.dicom.common import MAKER, made_how, new_series, on_frame, tissue_code, tracking_uid
from btrsuper.outputs.page import COLOURS
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Tissue

SERIES_NUMBER = 9001


def segmentation_object(
    labels: Volume, result: Result, series: Series, headers: list[Dataset]
) -> tuple[hd.seg.Segmentation | None, list[Tissue]]:
    """The object, or None if nothing was segmented, and the tissue of each of its segments."""
    first = headers[0]
    pixels = np.zeros((max(len(headers), int(first.get("NumberOfFrames") or 1)), first.Rows, first.Columns), np.uint8)
    for place, frame in enumerate(series.frames):
        pixels[frame.index if len(headers) == 1 else place] = on_frame(labels, frame)
    tissues = [tissue for tissue in Tissue if tissue and (pixels == tissue).any()]
    if not tissues:
        return None, []
    numbers = np.zeros(len(Tissue), np.uint8)
    numbers[tissues] = range(1, len(tissues) + 1)
    segmentation = hd.seg.Segmentation(
        source_images=headers,
        pixel_array=numbers[pixels],
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_described(tissue, int(numbers[tissue]), result) for tissue in tissues],
        content_label="TUMOUR",
        content_description=result.notice,
        **new_series(result, SERIES_NUMBER, "tumour"),
    )
    return segmentation, tissues


def _described(tissue: Tissue, number: int, result: Result) -> hd.seg.SegmentDescription:
    provenance, name = result.provenance, result.provenance.scheme.names[tissue]
    algorithm = hd.AlgorithmIdentificationSequence(MAKER, codes.DCM.ArtificialIntelligence, provenance.version)
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=name,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=tissue_code(tissue, result),
        algorithm_type=made_how(result),
        algorithm_identification=None if provenance.segmentation == "mask" else algorithm,
        tracking_uid=tracking_uid(result, name),
        tracking_id=name,
        anatomic_regions=[codes.SCT.Brain],
    )
    colour = hd.color.CIELabColor.from_rgb(*bytes.fromhex(COLOURS[tissue.name.lower()][1:]))
    description.RecommendedDisplayCIELabValue = list(colour.value)
    return description
