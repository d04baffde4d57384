"""How much of an abnormality shows on T1, and how distinct its outline is."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.findings.signal import DOUBT, margin_of, signal_at
from btrsuper.imaging.shapes import volume_ml
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import T2_WEIGHTED, Sequence, Tissue
from btrsuper.schema.vasari import NOT_APPLICABLE, is_present

DARK_ON_T1 = 0.8
EXPANSIVE_SHARE, INFILTRATIVE_SHARE = 2 / 3, 1 / 3
SHARP_SHARE = 0.55  # on FLAIR even a distinct margin is soft
ROUGH_RATIO = 1.35


def t1_flair_ratio(evidence: Evidence) -> Feature:
    """How much of the abnormality, whose outline is FLAIR's, is also abnormal on T1."""
    voxels = evidence.voxels
    share = np.mean((signal_at(evidence, Sequence.T1, voxels.head_mm) < DARK_ON_T1) | voxels.in_core)
    value = "expansive" if share >= EXPANSIVE_SHARE else "mixed" if share >= INFILTRATIVE_SHARE else "infiltrative"
    return evidence.feature(value, voxels.head_mm, DOUBT, abnormal_on_t1_percent=100 * share)


def outer_margin(evidence: Evidence) -> Feature:
    voxels = evidence.voxels
    if not is_present(volume_ml((voxels.label == Tissue.EDEMA) | voxels.solid), evidence.volumes.focus):
        return evidence.feature(NOT_APPLICABLE, volume_ml=0)
    name = next(name for name in T2_WEIGHTED if name in evidence.study.head.images)
    margin = margin_of(evidence, evidence.tumour.lesions == evidence.number, name)
    value = "smooth" if margin.sharpness >= SHARP_SHARE and margin.roughness < ROUGH_RATIO else "irregular"
    return evidence.feature(value, margin.shown_by, DOUBT, sharpness=margin.sharpness, roughness=margin.roughness)
