"""How much of the model's segmentation the scans can vouch for."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage

from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Volume
from btrsuper.lesions.tumour import LEAST_CORELESS_ML
from btrsuper.preparation.head import Head
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.result import WHOLE_BRAIN
from btrsuper.schema.terms import Detail, Sequence, Tissue

LEAST_SEEN = 0.9  # of the abnormality, within a scan's field of view, for the scan to count


def as_far_as_shown(labels: Volume, head: Head, used: Collection[Sequence] = tuple(Sequence)) -> Segmentation:
    """The network guesses every label from any scans. A guess at what none of those it `used` shows is dropped.

    A cavity is kept as it is. The scheme knows of cavities if the labels hold one, or come with a scheme that does.
    """
    cavity = labels.array == Tissue.CAVITY
    knows_cavity = bool(cavity.any()) or (isinstance(labels, Segmentation) and labels.scheme.cavity)
    array = labels.array * ~cavity
    abnormal = array > 0
    partial = [name for name, share in head.coverage().items() if share < WHOLE_BRAIN and abnormal.any()]
    blind = [name for name in partial if np.mean(head.images[name].array[abnormal] > 0) < LEAST_SEEN]
    detail = Detail.shown_by((head.images.keys() & used) - set(blind))
    if detail is Detail.CORE:
        array = array * (array != Tissue.EDEMA)
    elif detail is Detail.WHOLE:
        pieces, _ = ndimage.label(abnormal, NEIGHBOURS_26)
        large = np.bincount(pieces[abnormal], minlength=1) * labels.grid.voxel_ml >= LEAST_CORELESS_ML
        array = large[pieces] * np.uint8(Tissue.EDEMA)
    array[cavity] = Tissue.CAVITY
    return Segmentation(array, labels.affine, LabelScheme(detail, knows_cavity))
