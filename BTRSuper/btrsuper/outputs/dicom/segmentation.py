"""The tumour as a DICOM Segmentation, one frame for each source frame and segment."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from scipy import ndimage

from btrsuper.formats.dicom_series import Frame, Series
from btrsuper.formats.image_file import LPS_TO_RAS
from btrsuper.imaging.volume import Volume
from btrsuper.outputs.dicom.common import MAKER, new_series, tissue_code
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
        pixels[frame.index if len(headers) == 1 else place] = _on_frame(labels, frame)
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


def _on_frame(labels: Volume, frame: Frame) -> np.ndarray:
    """Rows of labels where the frame's own pixels lie, which a tilted or uneven series' volume does not keep."""
    assert frame.plane is not None
    across, down, start = (LPS_TO_RAS[:3, :3] @ frame.plane).T
    steps = np.linalg.solve(labels.affine[:3, :3], np.column_stack([down, across, np.cross(down, across)]))
    shape = (frame.header.Rows, frame.header.Columns, 1)
    return np.asarray(
        ndimage.affine_transform(labels.array, steps, labels.grid.to_index(start), shape, order=0, mode="grid-constant")
    )[..., 0]


def _described(tissue: Tissue, number: int, result: Result) -> hd.seg.SegmentDescription:
    provenance, kinds = result.provenance, hd.seg.SegmentAlgorithmTypeValues
    kind = kinds.SEMIAUTOMATIC if provenance.segmentation_edited else kinds.AUTOMATIC
    algorithm = hd.AlgorithmIdentificationSequence(MAKER, codes.DCM.ArtificialIntelligence, provenance.version)
    given = provenance.segmentation == "mask"  # not by this program's model, and DICOM has no "unknown"
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=provenance.scheme.names[tissue],
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=tissue_code(tissue, result),
        algorithm_type=kinds.MANUAL if given else kind,
        algorithm_identification=None if given else algorithm,
        anatomic_regions=[codes.SCT.Brain],
    )
    colour = hd.color.CIELabColor.from_rgb(*bytes.fromhex(COLOURS[tissue.name.lower()][1:]))
    description.RecommendedDisplayCIELabValue = list(colour.value)
    return description
