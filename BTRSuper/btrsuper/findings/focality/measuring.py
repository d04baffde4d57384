"""Focal, multifocal or multicentric, as VASARI has them. A focus within the leading lesion's signal is neither."""

import numpy as np

from btrsuper.anatomy.structures import WHITE_MATTER
from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.imaging.shapes import volume_ml
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Side
from btrsuper.schema.vasari import is_present

GLIOMATOSIS_ML, GLIOMATOSIS_CORE_SHARE = 130, 0.1  # of one hemisphere's white matter (over half), with little core


def focality(study: StudyEvidence) -> Feature:
    leading, lesions, foci = Evidence(study, 1), study.lesions, study.voxels[study.voxels.focus > 0]
    own = leading.voxels
    white = np.isin(own.structure, WHITE_MATTER)
    widest_ml = max(volume_ml(white & (own.rightward_mm > 0)), volume_ml(white & (own.rightward_mm < 0)))
    enhances = is_present(study.volumes.enhancing, study.volumes.focus)
    if widest_ml >= GLIOMATOSIS_ML and own.in_core.mean() < GLIOMATOSIS_CORE_SHARE and not enhances:
        doubt = "judged from extent alone"
        return leading.feature("gliomatosis", None, doubt, lesions=len(lesions), white_matter_ml=widest_ml)

    abnormality = np.zeros(len(lesions) + 1, int)
    abnormality[foci.focus] = foci.abnormality
    outside = [number for number in range(2, len(lesions) + 1) if abnormality[number] != abnormality[1]]
    if not outside:
        return leading.feature("focal", lesions=len(lesions))
    reached = [(lesions[0].location, lesions[0].side), *((lobe.name, lobe.side) for lobe in lesions[0].lobes)]

    def in_its_lobes(number: int) -> bool:
        other = lesions[number - 1]
        return any(name == other.location and side in (other.side, Side.BILATERAL) for name, side in reached)

    apart = [number for number in outside if not in_its_lobes(number)]
    shown_by = foci.head_mm[foci.focus == (apart or outside)[0]]
    return leading.feature("multicentric" if apart else "multifocal", shown_by, lesions=len(lesions))
