"""How much of a tissue lies beyond the patient's midline, and whether it got there by growing."""

import numpy as np

from btrsuper.anatomy.structures import CALLOSUM, VENTRICLES, Structure
from btrsuper.findings.evidence import Evidence
from btrsuper.imaging.shapes import volume_ml
from btrsuper.lesions.placement import Voxels
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Tissue
from btrsuper.schema.vasari import NO, NOT_APPLICABLE, YES, is_present

# The midline inside a tumour is interpolated. Past it by the first depth a crossing is in doubt, by the second sure.
CROSSING_MM, CROSSING_ML = (2.0, 5.0), 0.2
# Brain can only cross the midline through these; elsewhere it is pushed across, under the falx.
_BRIDGES = (
    *CALLOSUM,
    *VENTRICLES,
    Structure.SEPTUM_PELLUCIDUM,
    Structure.THALAMUS,
    Structure.HYPOTHALAMIC_REGION,
    Structure.BRAINSTEM,
    Structure.CEREBELLUM,
)


def edema(evidence: Evidence) -> Feature:
    voxels = evidence.voxels[evidence.voxels.lesion > 0]
    return _crossing(evidence, voxels, voxels.abnormality, voxels.label == Tissue.EDEMA)


def non_enhancing(evidence: Evidence) -> Feature:
    cores = _cores(evidence)
    return _crossing(evidence, cores, cores.focus, cores.solid)


def enhancing(evidence: Evidence) -> Feature:
    cores = _cores(evidence)
    return _crossing(evidence, cores, cores.focus, cores.label == Tissue.ENHANCING)


def _cores(evidence: Evidence) -> Voxels:
    voxels = evidence.voxels
    return voxels[(voxels.focus > 0) & voxels.in_core]


def _crossing(evidence: Evidence, voxels: Voxels, units: np.ndarray, tissue: np.ndarray) -> Feature:
    """Whether a tissue lies beyond the patient's midline, seen from the side that holds most of its own unit."""
    if not is_present(volume_ml(tissue), evidence.volumes.focus):
        return evidence.feature(NOT_APPLICABLE, beyond_midline_ml=0)
    home = np.where(np.bincount(units, np.sign(voxels.rightward_mm)) > 0, 1, -1)
    beyond_mm = np.where(tissue, -home[units] * voxels.rightward_mm, -np.inf)
    on_bridge = (np.abs(voxels.rightward_mm) <= 1) & np.isin(voxels.structure, _BRIDGES)
    bridged = (np.bincount(units, on_bridge) > 0)[units]
    perhaps, surely = beyond_mm > CROSSING_MM[0], (beyond_mm > CROSSING_MM[1]) & bridged
    crosses, doubt = volume_ml(surely) >= CROSSING_ML, None
    if not crosses and volume_ml(perhaps) >= CROSSING_ML / 2:
        crosses = volume_ml(perhaps & bridged) >= CROSSING_ML
        doubt = "it may push the midline ahead of it rather than cross it"
    shown_by = voxels.head_mm[beyond_mm >= min(beyond_mm.max() - 1, CROSSING_MM[0])]
    return evidence.feature(
        YES if crosses else NO,
        shown_by,
        doubt,
        beyond_midline_ml=volume_ml(perhaps),
        furthest_beyond_mm=beyond_mm.max(),
    )
