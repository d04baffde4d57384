"""What the images show that the segmentation does not account for."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import VENTRICLES, Structure
from btrsuper.doubt.overview import Blob, Overview
from btrsuper.schema.terms import Scan, Sequence

BLOCK_MM, BLOCK_VOXELS, LEAST_BLOCKS = 20, 700, 20  # a block counts if it is 70% normal brain
WHITE_PERCENTILE: dict[Scan, int] = {Sequence.T1: 85, Sequence.T1C: 80, Sequence.T2: 20}  # elsewhere, the median
THICKNESS = 3  # voxels; cortex, sulci and vessels are thinner
BRIGHT, BRIGHTER_THAN_TWIN = 2.0, 0.5  # in standard deviations of normal brain
FLUID_SHARE = 0.35  # of the way from the ventricles' signal to the brain's
_SPACES = (0, *VENTRICLES, Structure.SUBARACHNOID_SPACE, Structure.FALX, Structure.TENTORIUM)


class Levelled(NamedTuple):
    """A scan on the overview's grid with its shading divided out, how strong that was, and where it was brightest."""

    image: np.ndarray
    shading_times: float
    brightest_mm: np.ndarray


def levelled(view: Overview, scan: Scan) -> Levelled:
    """The shading is a quadratic surface through the level of white matter in blocks of normal brain."""
    image = view.placed(view.head.images[scan])
    seen = view.brain.array & ~view.marked & (image > 0) & (view.ventricle_shares < 0.1)
    points_mm = view.grid.to_mm(np.argwhere(seen))
    blocks = np.floor(points_mm / BLOCK_MM).astype(int) @ [1, 100, 10_000]
    order = np.argsort(blocks, kind="stable")
    full = [rows for rows in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(rows) >= BLOCK_VOXELS]
    if len(full) < LEAST_BLOCKS:
        return Levelled(image, 1.0, np.zeros(3))
    signal, centres_mm = image[seen], np.array([points_mm[rows].mean(axis=0) for rows in full])
    levels = np.log([np.percentile(signal[rows], WHITE_PERCENTILE.get(scan, 50)) for rows in full])
    terms = np.column_stack([np.ones(len(full)), centres_mm, centres_mm**2])
    fit = np.linalg.lstsq(terms, levels, rcond=None)[0]
    x, y, z = (
        fit[1 + axis] * view.grid.axis_mm(axis) + fit[4 + axis] * view.grid.axis_mm(axis) ** 2 for axis in range(3)
    )
    surface, fitted = fit[0] + x[:, None, None] + y[:, None] + z, terms @ fit
    return Levelled(image / np.exp(surface), float(np.exp(np.ptp(fitted))), centres_mm[fitted.argmax()])


def bright_on_flair(view: Overview, image: np.ndarray) -> Blob:
    """The largest unmarked area that is bright, and brighter than the other side, which changes of age seldom are."""
    seen = view.unmarked & (image > 0)
    if not seen.any():
        return view.largest(seen)
    usual, upper = np.percentile(image[seen], [50, 84])
    smooth = ndimage.uniform_filter(image, 3)
    twin = ndimage.maximum_filter(smooth[::-1], 3)
    bright = (image > usual + BRIGHT * (upper - usual)) & (smooth > twin + BRIGHTER_THAN_TWIN * (upper - usual))
    return view.largest(seen & bright, THICKNESS)


def pocket_of_fluid(view: Overview, images: Iterable[np.ndarray], registration: Registration) -> Blob:
    """The largest unmarked pocket that looks like the ventricles on every scan, and lies where the atlas has brain."""
    pocket = view.brain.array & ~view.marked & ~ndimage.maximum_filter(view.ventricle_shares > 0.1, 3)
    for image in images:
        within, around = image[(view.ventricle_shares > 0.8) & (image > 0)], image[view.unmarked & (image > 0)]
        if not within.size or not around.size:
            return view.largest(np.zeros_like(pocket))
        fluid, brain = np.median(within), np.median(around)
        pocket &= (image > 0) & ((image - fluid) * np.sign(brain - fluid) < FLUID_SHARE * abs(brain - fluid))
    pocket = ndimage.grey_opening(pocket, THICKNESS)
    if pocket.any():
        structures = look_up(Layer.STRUCTURES, registration.to_template(view.grid.to_mm(np.argwhere(pocket))))
        pocket[pocket] = ~np.isin(structures, _SPACES)
    return view.largest(pocket)
