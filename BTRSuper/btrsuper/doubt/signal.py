"""What the images show that the segmentation does not account for."""

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import VENTRICLES, Structure
from btrsuper.doubt.overview import Blob, Overview
from btrsuper.schema.terms import Scan, Sequence

THICKNESS = 3  # voxels; cortex, sulci and vessels are thinner
BRIGHT, BRIGHTER_THAN_TWIN = 2.0, 0.5  # in standard deviations of normal brain
FLUID_SHARE = 0.35  # of the way from the ventricles' signal to the brain's
_SPACES = (0, *VENTRICLES, Structure.SUBARACHNOID_SPACE, Structure.FALX, Structure.TENTORIUM)


def bright_on_flair(view: Overview) -> Blob:
    """The largest unmarked area that is bright, and brighter than the other side, which shading and age seldom are."""
    image = view.placed(view.head.images[Sequence.FLAIR])
    seen = view.unmarked & (image > 0)
    if not seen.any():
        return view.largest(seen)
    usual, upper = np.percentile(image[seen], [50, 84])
    smooth = ndimage.uniform_filter(image, 3)
    twin = ndimage.maximum_filter(smooth[::-1], 3)
    bright = (image > usual + BRIGHT * (upper - usual)) & (smooth > twin + BRIGHTER_THAN_TWIN * (upper - usual))
    return view.largest(seen & bright, THICKNESS)


def pocket_of_fluid(view: Overview, registration: Registration) -> Blob:
    """The largest unmarked pocket that lies where the atlas has brain, and is no ventricle."""
    image, ventricles = view.placed(view.head.anatomy), view.ventricle_shares
    seen, within = view.brain.array & ~view.marked & (image > 0), ventricles > 0.8
    if not within.any() or not seen.any():
        return view.largest(within & seen)
    fluid, brain = np.median(image[within]), np.median(image[seen])
    dark = seen & (image < fluid + FLUID_SHARE * (brain - fluid)) & ~ndimage.maximum_filter(ventricles > 0.1, 3)
    dark = ndimage.grey_opening(dark, THICKNESS)
    if dark.any():
        structures = look_up(Layer.STRUCTURES, registration.to_template(view.grid.to_mm(np.argwhere(dark))))
        dark[dark] = ~np.isin(structures, _SPACES)
    return view.largest(dark)


def shading(view: Overview, scan: Scan) -> tuple[float, np.ndarray]:
    """How many times as bright one part of the brain is as another, by a quadratic surface; and the brightest place."""
    steps = np.s_[::2, ::2, ::2]
    image = view.placed(view.head.images[scan])[steps]
    seen = view.brain.array[steps] & (image > 0) & (view.ventricle_shares[steps] < 0.1)
    points_mm, signal = view.grid.to_mm(2 * np.argwhere(seen)), np.log(image[seen])
    terms, weights = np.column_stack([np.ones(len(signal)), points_mm, points_mm**2]), np.ones(len(signal))
    for _ in range(3):  # fluid and lesions are weighted down
        surface = terms @ np.linalg.lstsq(terms * weights[:, None], signal * weights, rcond=None)[0]
        weights = 1 / np.hypot(1, (signal - surface) / 0.1)
    return float(np.exp(np.ptp(np.percentile(surface, [2, 98])))), points_mm[surface.argmax()]
