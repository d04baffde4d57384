"""The strength of enhancement and the sharpness of its margin, from signal; the margin's thickness, from the mask."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.findings.signal import DOUBT, margin_of, signal_at
from btrsuper.imaging.shapes import distances_mm, outer_surface, surface, volume_ml
from btrsuper.schema.finding import Feature, not_assessed
from btrsuper.schema.terms import Sequence
from btrsuper.schema.vasari import NONE, NOT_APPLICABLE, THICK_MM

MARKED_RISE = 0.3  # from T1 to T1c
BRIGHT_BEFORE_CONTRAST = 1.2
SHARP_SHARE = 0.7
CENTRES_MM, SURFACE_MM = 0.6, 0.85  # what voxel centres and one layer of voxels add to a distance, as found on balls
PATCHY_SHARE = 0.2  # enhancement as a share of the core
SOLID_SHARE = 0.05  # necrosis as a share of itself and the enhancement, below which there is no ring


def quality(evidence: Evidence) -> Feature:
    if evidence.enhancing is None:
        return evidence.feature(NONE, enhancing_ml=0)
    points = evidence.points_of(evidence.enhancing)
    before, after = (signal_at(evidence, name, points) for name in (Sequence.T1, Sequence.T1C))
    if np.median(before) > BRIGHT_BEFORE_CONTRAST:
        return not_assessed("the tumour is already bright on T1, which may have been taken after contrast")
    rise = float(np.median(after / before.clip(min=0.05))) - 1
    brightest = points[after >= np.percentile(after, 90)]
    return evidence.feature("marked" if rise >= MARKED_RISE else "mild", brightest, DOUBT, rise_percent=100 * rise)


def definition(evidence: Evidence) -> Feature:
    if evidence.enhancing is None:
        return evidence.feature(NOT_APPLICABLE, enhancing_ml=0)
    necrosis = (evidence.tumour.lesions == evidence.number) & evidence.tumour.necrosis
    margin = margin_of(evidence, evidence.enhancing | necrosis, Sequence.T1C)
    value = "well" if margin.sharpness >= SHARP_SHARE else "poor"
    return evidence.feature(value, margin.shown_by, DOUBT, sharpness=margin.sharpness)


def thickness(evidence: Evidence) -> Feature:
    """The median distance from the necrosis out through the enhancement."""
    tumour, enhancing = evidence.tumour, evidence.enhancing
    if enhancing is None:
        return evidence.feature(NONE, enhancing_ml=0)
    core = tumour.foci == evidence.number
    necrosis = core & tumour.necrosis
    share = necrosis.sum() / (necrosis.sum() + enhancing.sum())
    if share < SOLID_SHARE and enhancing.sum() < PATCHY_SHARE * core.sum():
        doubt = "patchy enhancement in a non-enhancing mass forms no margin"
        return evidence.feature(NONE, evidence.points_of(enhancing), doubt, enhancing_ml=volume_ml(enhancing))
    if share < SOLID_SHARE:
        return evidence.feature(
            "solid", evidence.points_of(enhancing), enhancing_ml=volume_ml(enhancing), necrotic_percent=100 * share
        )
    # From the outside in, so that enhancing strands within the necrosis do not count as rim.
    outside = np.argwhere(outer_surface(core) & outer_surface(enhancing))
    if not len(outside):
        outside = np.argwhere(outer_surface(enhancing) & ~necrosis)
    # Specks of label 1 within the rim are not its inner edge, so distances run to necrosis below its own surface.
    body = necrosis & ~surface(necrosis)
    inner, offset_mm = (body, CENTRES_MM + SURFACE_MM) if body.any() else (necrosis, CENTRES_MM)
    depths_mm = distances_mm(outside, np.argwhere(surface(inner))) - offset_mm
    thickness_mm = float(np.median(depths_mm))
    typical = tumour.grid.to_mm(outside[[np.argmin(np.abs(depths_mm - np.median(depths_mm)))]])
    return evidence.feature("thick" if thickness_mm >= THICK_MM else "thin", typical, thickness_mm=thickness_mm)
