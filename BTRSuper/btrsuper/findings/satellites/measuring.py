"""How many satellites a lesion has, and whether they lie beside it."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.imaging.shapes import distances_mm, surface
from btrsuper.schema.finding import Feature
from btrsuper.schema.vasari import NO, YES

BESIDE_MM = 15  # between a small satellite and the core; the gap to one that is further is given


def satellites(evidence: Evidence) -> Feature:
    count, voxels, study = evidence.lesion.satellites or 0, evidence.voxels, evidence.study
    if not count:
        return evidence.feature(NO, count=0)
    small = [voxels.head_mm[voxels.satellite == number] for number in np.unique(voxels.satellite) if number]
    large = [lesion.id for lesion in study.lesions if lesion.satellite_of == evidence.lesion.id]
    shown_by = study.voxels.head_mm[study.voxels.focus == large[0]] if large else small[0]
    edge = evidence.points_of(surface(evidence.tumour.foci == evidence.number))
    furthest_mm = max((distances_mm(points, edge).min() for points in small), default=0)
    if furthest_mm > BESIDE_MM:
        return evidence.feature(YES, shown_by, count=count, furthest_mm=furthest_mm)
    return evidence.feature(YES, shown_by, count=count)
