"""A network's own segmentation of a study without a mask, corrected by the study's report, to be learnt from."""

import numpy as np
from scipy import ndimage

from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Volume
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import CORE, Tissue
from btrsuper.segmentation.outcome import TUMOUR_REGIONS
from btrsuper.training.cases import UNKNOWN
from btrsuper.training.pieces import extents_mm, find_pieces
from btrsuper.training.report_losses import misplaced, size_errors
from btrsuper.training.views import on_side

THRESHOLDS = (0.5, 0.35, 0.65, 0.2, 0.8, 0.1, 0.9, 0.05, 0.97)  # the first that fits the reported size is taken
WORST_SIZE_ERROR = 0.25
SURE_ENOUGH = 0.8  # a cue less certain than this corrects nothing


def pseudo_label(regions: Volume, depth_mm: Volume, cues: Cues | None, sized: str) -> Volume | None:
    """Labels from the probabilities of the TUMOUR_REGIONS, or None if they cannot be squared with the report."""
    cues, depth = cues or Cues(), resample(depth_mm, regions.grid).array
    probabilities = dict(zip(map(str, TUMOUR_REGIONS), regions.array * (depth > 0), strict=True))
    stated = {name: there for name, there in cues.present.items() if cues.certainty.get(name, 1) >= SURE_ENOUGH}
    if stated.get("lesion") is False:
        return regions.with_array(np.zeros(depth.shape, np.uint8))

    masks = {name: probability > 0.5 for name, probability in probabilities.items()}
    largest = find_pieces(masks["whole"], regions.grid.voxel_ml)[0] == 1
    if largest.any() and not largest[on_side(regions.grid, cues.side)].any():
        return None  # one of the two has the wrong side, and reports often do
    if cues.largest_size_mm:
        fitted = _fitted(regions.with_array(probabilities[sized]), cues)
        if fitted is None:
            return None
        masks[sized] = fitted
    whole = masks["whole"] | masks["core"] if sized == "core" else masks["whole"]
    core = masks["core"] & whole
    labels = np.select([masks["enhancing"] & core, core, whole], [Tissue.ENHANCING, Tissue.NECROSIS, Tissue.EDEMA])

    if cues.compartment and cues.certainty.get("compartment", 1) >= SURE_ENOUGH:
        labels[misplaced(core, depth, cues)] = 0
    if cues.min_count or stated:
        reported = _reported(regions.with_array(labels > 0), cues)
        if not reported.any():
            return None
        labels[(labels > 0) & ~reported] = UNKNOWN  # the report neither confirms nor denies the rest
    _mend_parts(labels, stated)
    return regions.with_array(labels.astype(np.uint8))


def _reported(tumour: Volume, cues: Cues) -> np.ndarray:
    """As many of the largest pieces on the reported side as the report counts."""
    pieces, count = find_pieces(tumour.array, tumour.grid.voxel_ml)
    there = np.bincount(pieces[tumour.array & on_side(tumour.grid, cues.side)], minlength=count + 1)[1:]
    return np.isin(pieces, 1 + np.flatnonzero(there)[: max(cues.min_count, 1)])


def _fitted(probability: Volume, cues: Cues) -> np.ndarray | None:
    """The mask at 0.5, with its largest lesion redrawn at the threshold that best gives the reported size."""
    assert cues.largest_size_mm
    largest, fits = cues.model_copy(update={"min_count": 1}), []
    for threshold in THRESHOLDS:
        lesion = probability.with_array(_reported(probability.with_array(probability.array > threshold), largest))
        if lesion.array.any():
            errors = size_errors(extents_mm(lesion), cues.largest_size_mm, probability.grid.spacing_mm.max())
            fits.append((np.mean([abs(error) for *_, error in errors]), lesion.array))
            if not fits[-1][0]:
                break
    if not fits or (best := min(fits, key=lambda fit: fit[0]))[0] > WORST_SIZE_ERROR:
        return None
    pieces, _ = ndimage.label(probability.array > 0.5, NEIGHBOURS_26)
    return best[1] | (pieces > 0) & ~np.isin(pieces, pieces[best[1]])


def _mend_parts(labels: np.ndarray, stated: dict[str, bool]) -> None:
    """A part that is denied takes the only other label it can; where a stated one is missing, labels are unknown."""
    if stated.get("enhancing") is False:
        labels[labels == Tissue.ENHANCING] = Tissue.NECROSIS
    elif stated.get("enhancing") and stated.get("necrosis") is False:
        labels[labels == Tissue.NECROSIS] = Tissue.ENHANCING
    if stated.get("edema") is False:
        labels[labels == Tissue.EDEMA] = UNKNOWN
    if (stated.get("enhancing") or stated.get("necrosis")) and not np.isin(labels, CORE).any():
        labels[labels > 0] = UNKNOWN
