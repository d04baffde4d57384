"""Any scan as an image of anatomy in which fluid is dark, and the template in the same contrast."""

from functools import cache

import numpy as np

from btrsuper.anatomy.atlas import template
from btrsuper.imaging.volume import Volume
from btrsuper.vocabulary import Modality, Scan, Sequence

# On these grey matter is a little brighter than white, and oedema far from both, so only fluid and tissue are matched.
FLUID_AND_TISSUE = (Sequence.FLAIR, Modality.CT)
TEMPLATE_GREYS, FLAT_GREYS = (0, 75, 165), (0, 50, 200)  # nothing, fluid, and tissue from grey matter upwards
T2_FLUID_PERCENTILE, T2_HEADROOM = 99, 1.3  # turned over, fluid keeps about the brightness that it has on T1
# What enhances in health (veins, falx, plexus) lies where the template is dark. So on T1c, signal above white
# matter's is turned down again, this steeply and as far as fluid's.
WHITE_PERCENTILE, ENHANCING_FROM, FOLD, FLUID = 80, 1.05, 3, 0.4


def anatomy_image(scan: Scan, image: Volume) -> Volume:
    """`image` is 0 outside the brain, and so is the result."""
    if scan is Sequence.T1:
        return image
    array, inside = image.array, image.array > 0
    if scan in FLUID_AND_TISSUE:
        return image.with_array(np.minimum(array, np.median(array[inside])))
    if scan is Sequence.T2:
        fluid = np.float32(np.percentile(array[inside], T2_FLUID_PERCENTILE))
        return image.with_array((T2_HEADROOM * fluid - np.minimum(array, fluid)) * inside)
    array = array / np.float32(np.percentile(array[inside], WHITE_PERCENTILE))
    return image.with_array(np.minimum(array, np.maximum(ENHANCING_FROM - FOLD * (array - ENHANCING_FROM), FLUID)))


@cache
def template_like(scan: Scan) -> Volume:
    model = template()
    if scan not in FLUID_AND_TISSUE:
        return model
    return model.with_array(np.interp(model.array, TEMPLATE_GREYS, FLAT_GREYS).astype(np.float32))
