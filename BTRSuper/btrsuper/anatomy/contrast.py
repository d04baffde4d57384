"""Any scan as an image of anatomy in which fluid is dark, and the template in the same contrast."""

from functools import cache

import numpy as np

from btrsuper.anatomy.atlas import template
from btrsuper.imaging.volume import Volume
from btrsuper.vocabulary import Modality, Scan, Sequence

TEMPLATE_GREYS = (0, 75, 165, 220)  # nothing, fluid, grey matter, white matter
# On these, grey matter is the brighter of the two, so no change of the patient's grey scale makes them a T1.
_GREYS = {Sequence.FLAIR: (0, 50, 220, 185), Modality.CT: (0, 60, 220, 185)}
T2_FLUID_PERCENTILE, T2_HEADROOM = 99, 1.3  # turned over, fluid keeps about the brightness that it has on T1


def anatomy_image(scan: Scan, image: Volume) -> Volume:
    """`image` is 0 outside the brain, and so is the result."""
    if scan is not Sequence.T2:
        return image
    inside = image.array > 0
    fluid = np.float32(np.percentile(image.array[inside], T2_FLUID_PERCENTILE))
    return image.with_array((T2_HEADROOM * fluid - np.minimum(image.array, fluid)) * inside)


@cache
def template_like(scan: Scan) -> Volume:
    model = template()
    if scan not in _GREYS:
        return model
    return model.with_array(np.interp(model.array, TEMPLATE_GREYS, _GREYS[scan]).astype(np.float32))
