"""How much of the model's segmentation the scans can vouch for, and how an undivided one is measured."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.head import Head
from btrsuper.imaging.labels import Mask
from btrsuper.imaging.volume import Volume
from btrsuper.measure.shapes import NEIGHBOURS_26
from btrsuper.measure.tumour import LEAST_CORELESS_ML
from btrsuper.result import WHOLE_BRAIN
from btrsuper.vocabulary import Detail, Sequence, Tissue

LEAST_SEEN = 0.9  # of the abnormality, within a scan's field of view, for the scan to count


def as_far_as_shown(labels: Volume, head: Head, used: Collection[Sequence] = tuple(Sequence)) -> Mask:
    """The network guesses every label from any scans. A guess at what none of those it `used` shows is dropped."""
    abnormal = labels.array > 0
    partial = [name for name, share in head.coverage().items() if share < WHOLE_BRAIN and abnormal.any()]
    blind = [name for name in partial if np.mean(head.images[name].array[abnormal] > 0) < LEAST_SEEN]
    detail, array = Detail.shown_by((head.images.keys() & used) - set(blind)), labels.array
    if detail is Detail.CORE:
        array = array * (array != Tissue.EDEMA)
    elif detail is Detail.WHOLE:
        pieces, _ = ndimage.label(abnormal, NEIGHBOURS_26)
        large = np.bincount(pieces[abnormal], minlength=1) * labels.grid.voxel_ml >= LEAST_CORELESS_ML
        array = large[pieces] * np.uint8(Tissue.EDEMA)
    return Mask(array, labels.affine, detail)


def as_measured(segmentation: Volume, detail: Detail) -> Volume:
    """Any part of an undivided abnormality may be tumour, so all of it is kept out of the atlas's and midline's way."""
    if detail is not Detail.WHOLE:
        return segmentation
    return segmentation.with_array((segmentation.array > 0) * np.uint8(Tissue.NECROSIS))
