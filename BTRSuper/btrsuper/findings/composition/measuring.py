"""Each tissue's share of the whole abnormality. It needs the mask alone, not the atlas."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Tissue
from btrsuper.schema.vasari import proportion_of


def enhancing(evidence: Evidence) -> Feature:
    return _share(evidence, evidence.volumes.enhancing, evidence.voxels.label == Tissue.ENHANCING)


def non_enhancing(evidence: Evidence) -> Feature:
    return _share(evidence, evidence.volumes.non_enhancing, evidence.voxels.solid)


def necrosis(evidence: Evidence) -> Feature:
    return _share(evidence, evidence.volumes.enclosed_necrosis, evidence.voxels.necrotic)


def edema(evidence: Evidence) -> Feature:
    return _share(evidence, evidence.volumes.edema, evidence.voxels.label == Tissue.EDEMA)


def _share(evidence: Evidence, part_ml: float | None, rows: np.ndarray) -> Feature:
    assert part_ml is not None
    volumes = evidence.volumes
    return evidence.feature(
        proportion_of(part_ml, volumes),
        evidence.voxels.head_mm[rows],
        share_percent=100 * (part_ml / volumes.outlined),
        volume_ml=part_ml,
    )
