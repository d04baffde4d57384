"""Where the dura lies: the line between extra-axial and intra-axial."""

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.structures import Structure
from btrsuper.imaging.resampling import coordinates, shrink
from btrsuper.imaging.volume import Volume

DURAL_MM = 5.0  # up to this depth a voxel is in the dural mask, and beyond it in the parenchymal one
SPACING_MM = 2.0


def depth_below_dura(brain: Volume, head_to_template: np.ndarray) -> Volume:
    """Millimetres to the nearest of the brain's own outline and the atlas's falx and tentorium.

    Those folds are stiff and fixed to the skull, so the affine alignment places them whatever a mass does to the brain.
    """
    inside = shrink(brain, SPACING_MM)
    structures = look_up(Layer.STRUCTURES, coordinates(inside.grid.moved(head_to_template)).numpy())
    within = ndimage.binary_fill_holes(inside.array > 0.5) & ~np.isin(structures, (Structure.FALX, Structure.TENTORIUM))
    depth = ndimage.distance_transform_edt(np.pad(within, 1), inside.grid.spacing_mm)[1:-1, 1:-1, 1:-1]
    return inside.with_array(depth.astype(np.float32))
