"""A core's overlap with the atlas's structures, and its contact with the ventricles."""

import numpy as np

from btrsuper.anatomy.structures import CALLOSUM, CORTEX, VENTRICLES, Structure
from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.findings.ventricles.measuring import UNSEEN
from btrsuper.imaging.shapes import VOXEL_ML, distances_mm, surface, volume_ml
from btrsuper.lesions.placement import Voxels
from btrsuper.lesions.sizing import LEAST_DEEP_ML, SMALL_LESION_SHARE
from btrsuper.schema.finding import Feature, not_assessed
from btrsuper.schema.vasari import NO, YES

# A smaller overlap with a structure is none; a larger one is in doubt until it is enough to call it involved.
TOUCHING_ML = 0.1
CONTACT_MM, CONTACT_MM2 = 2.1, 20  # core this near the ventricle's fluid, over this area, is on the ependyma
MARGINAL = "the overlap is within the atlas's uncertainty"


def cortex(evidence: Evidence) -> Feature:
    return _overlap(evidence, (*CORTEX, Structure.HIPPOCAMPUS))


def deep_white_matter(evidence: Evidence) -> Feature:
    return _overlap(evidence, (Structure.INTERNAL_CAPSULE, *CALLOSUM, Structure.BRAINSTEM))


def ependyma(evidence: Evidence) -> Feature:
    core, doubt, wall = evidence.focus, evidence.stand_in, evidence.study.once(_ventricles_wall)
    if wall is None:
        return not_assessed(UNSEEN)
    edge = evidence.points_of(surface(evidence.tumour.foci == evidence.number))
    touching = wall[np.isfinite(distances_mm(wall, edge, CONTACT_MM))]
    expected = np.isin(core.structure, VENTRICLES)
    seen = len(touching) >= CONTACT_MM2
    if not seen and (len(touching) or volume_ml(expected) >= TOUCHING_ML):
        doubt = "the core lies where the ventricle should be, but little or no fluid is seen against it"
    value = YES if seen or volume_ml(expected) >= TOUCHING_ML else NO
    shown_by = touching if len(touching) else core.head_mm[expected]
    return evidence.feature(value, shown_by, doubt, contact_mm2=len(touching), overlap_ml=volume_ml(expected))


def sure_ml(core: Voxels) -> float:
    """The overlap from which a structure is involved."""
    return min(LEAST_DEEP_ML, SMALL_LESION_SHARE * len(core) * VOXEL_ML)


def _overlap(evidence: Evidence, structures: tuple[Structure, ...]) -> Feature:
    core, doubt = evidence.focus, evidence.stand_in
    rows = np.isin(core.structure, structures)
    overlap_ml = volume_ml(rows)
    involved = overlap_ml >= sure_ml(core)
    if overlap_ml >= min(TOUCHING_ML, sure_ml(core)) and volume_ml(rows & core.well_inside) < sure_ml(core):
        doubt = MARGINAL
    return evidence.feature(YES if involved else NO, core.head_mm[rows], doubt, overlap_ml=overlap_ml)


def _ventricles_wall(study: StudyEvidence) -> np.ndarray | None:
    ventricles = study.ventricles()
    return None if ventricles is None else ventricles.grid.to_mm(np.argwhere(surface(ventricles.found > 0)))
