"""Taking the ventricles out of the model's tumour, which large ones can pass for."""

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.outlines import Outlines
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Volume, bounding_box
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Tissue

LEAST_ML = 2.0  # of ventricle in one piece of the mask. Experts' masks of 164 tumours hold at most 0.6
WALL_MM = 3.0  # what is left this near is partial volume, unless it enhances
ALIKE = 0.3  # of the difference between fluid and brain, within which a voxel's signal is the fluid's


def without_ventricles(labels: Volume, outlines: Outlines, head: Head) -> Volume:
    """`labels` lie on the head's grid. A piece that only grazes a ventricle is left as it is."""
    if not labels.array.any():
        return labels
    spacing_mm, voxel_ml = labels.grid.spacing_mm, labels.grid.voxel_ml
    box = bounding_box(labels.array, WALL_MM / spacing_mm)
    own = labels.array[box]
    ventricles = resample(outlines.all_ventricles, labels.grid.cropped(box)).array > 0.5
    if np.count_nonzero(own[ventricles]) * voxel_ml < LEAST_ML:
        return labels
    pieces, count = ndimage.label(own, NEIGHBOURS_26)
    overlap_ml = np.bincount(pieces[ventricles], minlength=count + 1) * voxel_ml
    spoilt = (own > 0) & (overlap_ml >= LEAST_ML)[pieces]

    # The network falls short of the walls of very large ventricles, so their fluid is followed further.
    alike = ndimage.binary_erosion(spoilt & _like_fluid(head, box, ventricles))
    ventricles = ndimage.binary_propagation(ventricles, mask=ventricles | alike)
    near = ndimage.distance_transform_edt(~ventricles, spacing_mm) <= WALL_MM
    left = spoilt & ~ventricles & ~(near & (own != Tissue.ENHANCING))

    pieces, count = ndimage.label(left, NEIGHBOURS_26)
    beyond = np.bincount(pieces[~near], minlength=count + 1) > np.bincount(pieces[near], minlength=count + 1)
    array = labels.array.copy()
    array[box][spoilt & ~(left & beyond[pieces])] = Tissue.BACKGROUND
    return labels.with_array(array)


def _like_fluid(head: Head, box: tuple[slice, ...], ventricles: np.ndarray) -> np.ndarray:
    alike = np.ones(ventricles.shape, bool)
    for image in head.images.values():
        signal, brain = image.array[box], np.median(image.array[image.array > 0])
        fluid = np.median(signal[ventricles])
        alike &= np.abs(ndimage.uniform_filter(signal, 3) - fluid) < ALIKE * abs(brain - fluid)
    return alike
