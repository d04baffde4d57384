"""A pocket of unenhanced core that is as even and as bright on T2 as fluid."""

import numpy as np
from scipy import ndimage

from btrsuper.findings.evidence import Evidence
from btrsuper.findings.signal import DOUBT, blurred, white_level
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import VOXEL_ML
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Sequence, Tissue
from btrsuper.schema.vasari import NO, YES

CYST_T2, CYST_T1, CYST_T2_VARIATION, CYST_ML = 2.0, 0.52, 0.04, 1.0


def cysts(evidence: Evidence) -> Feature:
    tumour, study = evidence.tumour, evidence.study
    unenhanced = (tumour.lesions == evidence.number) & (tumour.labels == Tissue.NECROSIS)
    if not unenhanced.any():
        return evidence.feature(NO, None, DOUBT, largest_ml=0)
    core = tumour.volume.with_array(unenhanced).tight()
    dark, bright = (
        resample(study.head.images[name], core.grid).array / study.once(white_level, name)
        for name in (Sequence.T1, Sequence.T2)
    )
    mean, square = blurred(np.stack([bright, bright**2]), 1.2)
    even = square - mean**2 < (CYST_T2_VARIATION * mean) ** 2
    pockets, _ = ndimage.label(core.array & even & (bright > CYST_T2) & (dark < CYST_T1))
    sizes_ml = np.bincount(pockets[pockets > 0], minlength=1) * VOXEL_ML
    found = sizes_ml.max() >= CYST_ML
    shown_by = core.with_array(pockets == sizes_ml.argmax()).points_mm() if found else None
    return evidence.feature(YES if found else NO, shown_by, DOUBT, largest_ml=sizes_ml.max())
