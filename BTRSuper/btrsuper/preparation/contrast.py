"""Any scan as an image of anatomy in which fluid is dark, and the template in the same contrast."""

from functools import cache

import numpy as np

from btrsuper.imaging.volume import Volume
from btrsuper.preparation.template import template
from btrsuper.schema.terms import Modality, Scan, Sequence

TEMPLATE_GREYS = (0, 75, 165, 220)  # nothing, fluid, grey matter, white matter
# FLAIR's grey and white matter differ less than oedema does from either, so only fluid and tissue are matched there.
_GREYS = {Sequence.FLAIR: (0, 50, 200, 200), Modality.CT: (0, 60, 220, 185)}
BRIGHTEST_BRAIN_HU = 45
T2_FLUID_PERCENTILE, T2_HEADROOM = 99, 1.3  # turned over, fluid keeps about the brightness that it has on T1
# What enhances in health (veins, falx, plexus) lies where the template is dark. So on T1c, signal above white
# matter's is turned down again, this steeply and as far as fluid's.
WHITE_PERCENTILE, ENHANCING_FROM, FOLD, FLUID = 80, 1.05, 3, 0.4


def anatomy_image(scan: Scan, image: Volume) -> Volume:
    """`image` is 0 outside the brain, and so is the result."""
    if scan is Sequence.T1:
        return image
    array, inside = image.array, image.array > 0
    if scan is Modality.CT:
        return image.with_array(np.minimum(array, BRIGHTEST_BRAIN_HU))
    if scan is Sequence.FLAIR:
        return image.with_array(np.minimum(array, np.median(array[inside])))
    if scan is Sequence.T2:
        fluid = np.float32(np.percentile(array[inside], T2_FLUID_PERCENTILE))
        return image.with_array((T2_HEADROOM * fluid - np.minimum(array, fluid)) * inside)
    array = array / np.float32(np.percentile(array[inside], WHITE_PERCENTILE))
    return image.with_array(np.minimum(array, np.maximum(ENHANCING_FROM - FOLD * (array - ENHANCING_FROM), FLUID)))


@cache
def template_like(scan: Scan) -> Volume:
    model = template()
    if scan not in _GREYS:
        return model
    return model.with_array(np.interp(model.array, TEMPLATE_GREYS, _GREYS[scan]).astype(np.float32))
