"""VASARI features of what the tumour is made of. They need the mask alone, not the atlas."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.imaging.shapes import distances_mm, outer_surface, surface, volume_ml
from btrsuper.schema.result import Feature
from btrsuper.schema.terms import Tissue
from btrsuper.schema.vasari import NO, NONE, THICK_MM, YES, proportion

CENTRES_MM, SURFACE_MM = 0.6, 0.85  # what voxel centres and one layer of voxels add to a distance, as found on balls
PATCHY_SHARE = 0.2  # enhancement as a share of the core
SOLID_SHARE = 0.05  # necrosis as a share of itself and the enhancement, below which there is no ring


def composition_features(evidence: Evidence) -> dict[str, Feature]:
    voxels, volumes = evidence.voxels, evidence.volumes
    parts = {
        "F5": (volumes.enhancing, voxels.label == Tissue.ENHANCING),
        "F6": (volumes.non_enhancing, (voxels.label == Tissue.NECROSIS) & ~voxels.necrotic),
        "F7": (volumes.enclosed_necrosis, voxels.necrotic),
        "F14": (volumes.edema, voxels.label == Tissue.EDEMA),
    }
    features = {}
    for key, (part_ml, rows) in parts.items():
        assert part_ml is not None
        percent = 100 * (part_ml / volumes.outlined)
        features[key] = evidence.feature(
            proportion(percent), voxels.head_mm[rows], share_percent=percent, volume_ml=part_ml
        )
    count = evidence.lesions[0].satellites or 0
    nearby = voxels.satellite * (voxels.lesion == 1)
    first = voxels.head_mm[nearby == nearby[nearby > 0].min()] if count else None
    return features | {
        "F11": _enhancing_margin(evidence),
        "F24": evidence.feature(YES if count else NO, first, count=count),
    }


def _enhancing_margin(evidence: Evidence) -> Feature:
    """The dominant lesion's rim: the median distance from its necrosis out through the enhancement."""
    tumour = evidence.tumour
    dominant = tumour.foci == 1
    enhancing, necrosis = dominant & (tumour.labels == Tissue.ENHANCING), dominant & tumour.necrosis
    if not enhancing.any():
        return evidence.feature(NONE, enhancing_ml=0)
    share = necrosis.sum() / (necrosis.sum() + enhancing.sum())
    if share < SOLID_SHARE and enhancing.sum() < PATCHY_SHARE * dominant.sum():
        doubt = "patchy enhancement in a non-enhancing mass forms no margin"
        return evidence.feature(NONE, evidence.points_of(enhancing), doubt, enhancing_ml=volume_ml(enhancing))
    if share < SOLID_SHARE:
        return evidence.feature(
            "solid", evidence.points_of(enhancing), enhancing_ml=volume_ml(enhancing), necrotic_percent=100 * share
        )
    # From the outside in, so that enhancing strands within the necrosis do not count as rim.
    outside = np.argwhere(outer_surface(dominant) & outer_surface(enhancing))
    if not len(outside):
        outside = np.argwhere(outer_surface(enhancing) & ~necrosis)
    # Specks of label 1 within the rim are not its inner edge, so distances run to necrosis below its own surface.
    body = necrosis & ~surface(necrosis)
    inner, offset_mm = (body, CENTRES_MM + SURFACE_MM) if body.any() else (necrosis, CENTRES_MM)
    depths_mm = distances_mm(outside, np.argwhere(surface(inner))) - offset_mm
    thickness_mm = float(np.median(depths_mm))
    typical = tumour.grid.to_mm(outside[[np.argmin(np.abs(depths_mm - np.median(depths_mm)))]])
    return evidence.feature("thick" if thickness_mm >= THICK_MM else "thin", typical, thickness_mm=thickness_mm)
