"""The volume of a resection cavity, counted on the segmentation's own voxels."""

import numpy as np

from btrsuper.findings.evidence import StudyEvidence
from btrsuper.schema.finding import Feature
from btrsuper.schema.labels import Region


def cavity(study: StudyEvidence) -> Feature:
    voxels = study.segmentation.region(Region.CAVITY)
    assert voxels is not None
    volume_ml = round(np.count_nonzero(voxels) * study.segmentation.grid.voxel_ml, 3)
    return study.feature(volume_ml, study.segmentation.with_array(voxels).points_mm())
