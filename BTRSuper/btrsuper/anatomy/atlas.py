"""The label layers on the template's grid. Scripts/assets/build_atlas.py makes them."""

from enum import StrEnum
from functools import cache

import numpy as np

from btrsuper.formats.reading import read_image
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.template import FOLDER


class Layer(StrEnum):
    STRUCTURES = "structures"  # Structure numbers
    LOCATIONS = "locations"  # the nearest Location, everywhere
    ELOQUENCE = "eloquence"  # Eloquence, in both hemispheres
    VENTRICLE_ZONES = "ventricle_zones"  # where fluid can only be that ventricle's, as Structure numbers


@cache
def layer(name: Layer) -> Volume:
    return read_image(FOLDER / f"{name}.nii.gz").volume


def look_up(name: Layer, template_mm: np.ndarray) -> np.ndarray:
    """A layer's labels at template points shaped (..., 3); points beyond its edge take the edge's."""
    labels = layer(name)
    indices = np.rint(template_mm - labels.affine[:3, 3].astype(np.float32)).astype(np.int32)  # voxels are 1 mm
    flat = np.ravel_multi_index(tuple(np.moveaxis(indices, -1, 0)), labels.array.shape, mode="clip", order="F")
    return labels.array.ravel(order="F")[flat]
