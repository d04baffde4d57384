"""Ventricles as the patient's image shows them. The atlas only says which fluid is which ventricle."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, layer, look_up
from btrsuper.anatomy.head import Head
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import HORNS, VENTRICLES, Structure
from btrsuper.imaging.resampling import resample, resample_labels
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.measure.placement import Voxels
from btrsuper.measure.shapes import distances_mm, most_central, volume_ml
from btrsuper.result import HornState, Ventricles
from btrsuper.vocabulary import CORE, Horn, Side, Status

BOX_MM = ((-52, -92, -56), (52, 48, 48))  # of the head frame: room for any ventricles
FLUID_PERCENTILE = 10  # of the image where the atlas has ventricle
LEAST_CONTRAST = 0.15  # fluid is at least this much darker than the tissue around it
EFFACED_RATIO = 0.5  # of the other side's volume
LEAST_COMPARABLE_ML = 0.8  # below this on both sides, a horn may be slit-like in health
COVERED_SHARE = 0.5  # of where the atlas puts a horn, filled by core
NEAR_MM = 10  # a horn further than this from any abnormality is small by nature, not by pressure
ASYMMETRIC_INDEX, ASYMMETRIC_ML = 1 / 3, 3.0  # difference over sum (2 to 1), and least difference
ENLARGED_PERCENT = 4.0  # of the brain's volume, both lateral ventricles
DILATED_TIMES = {Horn.TEMPORAL: 6.0, Horn.FRONTAL: 4.0, Horn.BODY: 4.0, Horn.ATRIUM: 4.0}  # the template's volume
FOURTH_EFFACED_SHARE = 0.25  # of the template's volume


@dataclass(frozen=True, eq=False)
class VentricleMap:
    """Structure numbers on a 1 mm head-frame grid: `found` in the image, `expected` by the atlas."""

    grid: Grid
    found: np.ndarray
    expected: np.ndarray
    on_right: np.ndarray
    in_core: np.ndarray


def find_ventricles(head: Head, segmentation: Volume, registration: Registration) -> VentricleMap | None:
    """Dark voxels in each ventricle's zone that join up with the atlas's ventricle; None if fluid is not dark."""
    grid = Grid.spanning(*BOX_MM, 1.0)
    template_mm = registration.to_template(grid)
    zones = look_up(Layer.VENTRICLE_ZONES, template_mm)
    zoned = zones > 0
    expected = np.zeros_like(zones)
    expected[zoned] = look_up(Layer.STRUCTURES, template_mm[zoned])
    expected[~np.isin(expected, VENTRICLES)] = 0
    image = resample(head.images[head.reference_sequence], grid).array
    labels = resample_labels(segmentation, grid).array
    usable = zoned & (labels == 0) & (image > 0)

    inside, around = image[usable & (expected > 0)], image[usable & (expected == 0)]
    if not inside.size or not around.size:
        return None
    darkness = np.percentile(inside, FLUID_PERCENTILE) / np.median(around)
    if darkness > 1 - LEAST_CONTRAST:
        return None
    fluid = np.zeros_like(usable)
    # The posterior fossa has its own tissue level, because coils shade it differently.
    for zone in (usable & (zones == Structure.FOURTH_VENTRICLE), usable & (zones != Structure.FOURTH_VENTRICLE)):
        if (zone & (expected == 0)).any():
            fluid |= zone & (image < np.median(image[zone & (expected == 0)]) * (1 + darkness) / 2)
    pieces, count = ndimage.label(fluid)
    joined = np.bincount(pieces[fluid & (expected > 0)], minlength=count + 1) > 0
    return VentricleMap(grid, zones * joined[pieces], expected, template_mm[..., 0] > 0, np.isin(labels, CORE))


def measure_ventricles(found: VentricleMap | None, voxels: Voxels, head: Head) -> Ventricles:
    if found is None:
        return Ventricles(status=Status.NOT_ASSESSED, reason="the ventricles cannot be told from brain on this image")
    rows = (found.found > 0) | (found.expected > 0)
    points = found.grid.to_mm(np.argwhere(rows))
    seen, expected, on_right, in_core = (a[rows] for a in (found.found, found.expected, found.on_right, found.in_core))
    abnormal = voxels[voxels.lesion > 0]

    def pressed(place: np.ndarray, by: np.ndarray) -> bool:
        return bool(np.isfinite(distances_mm(points[place][::5], abnormal.head_mm[by][::11], NEAR_MM)).any())

    def covered(place: np.ndarray) -> bool:
        return bool(place.any() and in_core[place].mean() >= COVERED_SHARE)

    horns = []
    for side, own in ((Side.LEFT, ~on_right), (Side.RIGHT, on_right)):
        same_side = (abnormal.rightward_mm > 0) == (side is Side.RIGHT)
        # Pressure from anywhere along the ventricle can close any part of it.
        under_pressure = pressed(own & np.isin(expected, list(HORNS.values())), same_side)
        for horn, structure in HORNS.items():
            own_ml, other_ml = volume_ml(own & (seen == structure)), volume_ml(~own & (seen == structure))
            place, usual_ml = own & (expected == structure), _template_ml(structure) / 2
            # Beside a trapped, swollen ventricle a normal one is smaller too, but it is not small.
            small = own_ml < usual_ml or (own_ml < 2 * usual_ml and pressed(place, same_side))
            effaced: bool | None = covered(place) and own_ml < usual_ml
            if not effaced and other_ml >= LEAST_COMPARABLE_ML:
                effaced = own_ml < EFFACED_RATIO * other_ml and small and under_pressure
                if effaced and horn is Horn.TEMPORAL and not pressed(place, same_side):
                    effaced = None
            elif not effaced and own_ml < LEAST_COMPARABLE_ML:
                effaced = None
            centre = most_central(points[place]) if place.any() else np.zeros(3)
            horns.append(
                HornState(
                    side=side,
                    horn=horn,
                    volume_ml=own_ml,
                    effaced=effaced,
                    dilated=own_ml >= DILATED_TIMES[horn] * usual_ml,
                    point=transform(head.alignment.head_to_world, centre).tolist(),
                )
            )

    left_ml, right_ml = (sum(h.volume_ml for h in horns if h.side is side) for side in (Side.LEFT, Side.RIGHT))
    index = (right_ml - left_ml) / max(right_ml + left_ml, 1e-3)
    percent = 100 * (left_ml + right_ml) / (np.count_nonzero(head.brain.array) * head.brain.grid.voxel_ml)
    fourth, fourth_ml = expected == Structure.FOURTH_VENTRICLE, volume_ml(seen == Structure.FOURTH_VENTRICLE)
    infratentorial = np.isin(abnormal.structure, [Structure.CEREBELLUM, Structure.BRAINSTEM])
    narrow = fourth_ml < FOURTH_EFFACED_SHARE * _template_ml(Structure.FOURTH_VENTRICLE)
    return Ventricles(
        left_ml=left_ml,
        right_ml=right_ml,
        third_ml=volume_ml(seen == Structure.THIRD_VENTRICLE),
        fourth_ml=fourth_ml,
        percent_of_brain=percent,
        asymmetry_index=index,
        asymmetric=abs(index) >= ASYMMETRIC_INDEX and abs(right_ml - left_ml) >= ASYMMETRIC_ML,
        enlarged=percent >= ENLARGED_PERCENT,
        fourth_effaced=covered(fourth) or (narrow and pressed(fourth, infratentorial)),
        horns=horns,
    )


@cache
def _template_ml(structure: Structure) -> float:
    return volume_ml(layer(Layer.STRUCTURES).array == structure)
