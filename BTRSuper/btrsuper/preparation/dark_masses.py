"""A brain mask's edge, drawn again where it runs through a dark mass, cyst or cavity against the skull.

Such a mass is nearly as dark as bone, so the network cuts a cap off it. The skull is smooth, so its course there is
taken from the mask's edge all around instead. The thresholds were set on 40 masses painted into ten training heads.
"""

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from btrsuper.imaging.resampling import shrink
from btrsuper.imaging.shapes import surface
from btrsuper.imaging.volume import Volume, bounding_box

# The mass, as far as the mask holds it
DARK = 0.75  # of the brain's median signal
HALF_THICKNESS_VOXELS = 3  # so it is thicker than sulci and most cisterns
LEAST_CONTACT_MM2 = 100  # with the mask's edge
REACH_MM = 15  # to either side of the edge; so a mass is not followed into the ventricles

# The edge's continuation
UNSURE_MM, AROUND_MM = 11, 30  # from the mass: the edge is in doubt up to the first, and guides up to the second
GUIDE_SPACING_MM, SHELL_MM, LEAST_GUIDES = 6, 4, 50
SMOOTHING = 300
MARGIN_MM = 1.0  # as it tends to fall short

# The cap
ASIDE_MM = 5  # it lies over its mass: at most this much further from that than from the mask
DARKEST = 0.4  # of the mass's own signal; what is darker is bone or air
BRIGHTEST = 1.0  # of the brain's median signal; what is brighter is marrow or scalp


def with_dark_masses(brain: Volume, image: np.ndarray) -> Volume:
    """The mask and the image share cubic voxels of about 2 mm. A head with no such mass keeps its mask as it is."""
    if not brain.array.any():
        return brain
    voxel_mm = float(brain.grid.spacing_mm[0])
    box = bounding_box(brain.array, REACH_MM / voxel_mm)
    inside, signal = brain.array[box], image[box] / max(np.median(image[brain.array]), 1e-9)
    dark = ndimage.binary_opening(inside & (signal < DARK), iterations=HALF_THICKNESS_VOXELS)
    contact = dark & surface(inside)
    if np.count_nonzero(contact) * voxel_mm**2 < LEAST_CONTACT_MM2:
        return brain

    height_mm = brain.cropped(box).with_array(_height_mm(inside, voxel_mm))
    masses, _ = ndimage.label(dark & (height_mm.array > -REACH_MM))
    mended = brain.array.copy()
    for number in np.flatnonzero(np.bincount(masses[contact]) * voxel_mm**2 >= LEAST_CONTACT_MM2):
        near = bounding_box(masses == number, AROUND_MM / voxel_mm)
        mass = masses[near] == number
        alike = (signal[near] > DARKEST * np.median(signal[near][mass])) & (signal[near] < BRIGHTEST)
        cap = _cap(height_mm.cropped(near), mass) & alike
        mended[box][near] |= ndimage.binary_propagation(mass, mask=mass | cap)
    return brain.with_array(mended)


def _height_mm(mask: np.ndarray, voxel_mm: float) -> np.ndarray:
    """The distance from the mask's edge, negative inside."""
    outside, inside = (ndimage.distance_transform_edt(side) for side in (~mask, mask))
    return (np.where(mask, 0.5 - inside, outside - 0.5) * voxel_mm).astype(np.float32)


def _cap(height_mm: Volume, mass: np.ndarray) -> np.ndarray:
    """What is outside the mask, but under the smoothest continuation of its edge across the mass."""
    from_mass_mm = ndimage.distance_transform_edt(~mass, height_mm.grid.spacing_mm)
    sparse = shrink(height_mm.with_array(np.stack([height_mm.array, from_mass_mm])), GUIDE_SPACING_MM, 1.5)
    height, distance = sparse.array
    guides = (np.abs(height) < SHELL_MM) & (distance > UNSURE_MM) & (distance < AROUND_MM)
    cap = np.zeros_like(mass)
    if np.count_nonzero(guides) < LEAST_GUIDES:
        return cap
    points = sparse.with_array(guides).points_mm()
    try:
        continued = RBFInterpolator(points, height[guides], kernel="cubic", degree=2, smoothing=SMOOTHING)
    except np.linalg.LinAlgError:  # the guides lie in a plane or two, which gives no curve to follow
        return cap
    over = (height_mm.array > 0) & (from_mass_mm < np.minimum(height_mm.array + ASIDE_MM, REACH_MM))
    cap[over] = continued(height_mm.with_array(over).points_mm()) < MARGIN_MM
    return cap
