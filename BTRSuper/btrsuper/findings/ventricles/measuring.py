"""Ventricles as the patient's image shows them. The atlas only says which fluid is which ventricle."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import HORNS, VENTRICLES, Structure
from btrsuper.findings.ventricles.effacement import EFFACED_SHARE, Call, call
from btrsuper.findings.ventricles.witness import Witness
from btrsuper.imaging.resampling import resample, resample_labels
from btrsuper.imaging.shapes import VOXEL_ML, distances_mm, most_central, volume_ml
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.lesions.placement import Voxels
from btrsuper.preparation.head import Head
from btrsuper.schema.result import HornState, Midline, Ventricles
from btrsuper.schema.terms import CORE, Direction, Horn, Sequence, Side, Status

BOX_MM = ((-52, -92, -56), (52, 48, 48))  # of the head frame: room for any ventricles
FLUID_PERCENTILE = 10  # of the image where the atlas has ventricle
LEAST_CONTRAST = 0.15  # fluid is at least this much darker than the tissue around it
PRESSING_ML, NEAR_MM = 10.0, 10  # so much abnormality, this near a ventricle, can press on it
PRESSING_SHIFT_MM = 4.0  # where no lesion was looked for
TRAPPED_TIMES = 2.0  # the template's volume; a horn beyond that may be trapped, and is no yardstick for its twin
ASYMMETRIC_INDEX, ASYMMETRIC_ML = 1 / 3, 3.0  # difference over sum (2 to 1), and least difference
ENLARGED_PERCENT = 4.0  # of the brain's volume, both lateral ventricles
DILATED_TIMES = {Horn.TEMPORAL: 6.0, Horn.FRONTAL: 4.0, Horn.BODY: 4.0, Horn.ATRIUM: 4.0}  # the template's volume
UNSEEN = "the ventricles cannot be told from brain on this image"
_SIDES = (Side.LEFT, Side.RIGHT)
_POSTERIOR_FOSSA = (Structure.CEREBELLUM, Structure.BRAINSTEM, Structure.FOURTH_VENTRICLE)


@dataclass(frozen=True, eq=False)
class VentricleMap:
    """Structure numbers on a 1 mm head-frame grid: `found` in the image, `expected` by the atlas."""

    grid: Grid
    found: np.ndarray
    expected: np.ndarray
    on_right: np.ndarray
    in_core: np.ndarray
    disputed: np.ndarray  # abnormal in the mask, and open ventricle to the anatomy network


def find_ventricles(head: Head, segmentation: Volume, registration: Registration) -> VentricleMap | None:
    """Dark voxels in each ventricle's zone that join up with the atlas's ventricle; None if fluid is not dark.

    The image draws the walls. The anatomy network, whose voxels are coarser, corrects only errors of some bulk.
    """
    grid = Grid.spanning(*BOX_MM, 1.0)
    template_mm = registration.to_template(grid)
    zones = look_up(Layer.VENTRICLE_ZONES, template_mm)
    zoned = zones > 0
    expected = np.zeros_like(zones)
    expected[zoned] = look_up(Layer.STRUCTURES, template_mm[zoned])
    expected[~np.isin(expected, VENTRICLES)] = 0
    image = resample(head.anatomy, grid).array
    labels = resample_labels(segmentation, grid).array
    witness = Witness(registration.ventricles, grid)
    placed = expected > 0
    if witness.outgrows(placed):
        zones, placed = witness.widened(zones), placed | witness.lateral
    usable = (zones > 0) & (labels == 0) & (image > 0)

    inside, around = image[usable & placed], image[usable & ~placed]
    if not inside.size or not around.size:
        return None
    darkness = np.percentile(inside, FLUID_PERCENTILE) / np.median(around)
    if darkness > 1 - LEAST_CONTRAST:
        return None
    fluid = np.zeros_like(usable)
    # The posterior fossa has its own tissue level, because coils shade it differently.
    for zone in (usable & (zones == Structure.FOURTH_VENTRICLE), usable & (zones != Structure.FOURTH_VENTRICLE)):
        if (zone & ~placed).any():
            fluid |= zone & (image < np.median(image[zone & ~placed]) * (1 + darkness) / 2)
    if head.anatomy_scan is Sequence.FLAIR:  # where bright walls and flow make a ventricle look a third too small
        fluid |= witness.lateral & usable
    fluid &= ~witness.refuted(fluid)
    pieces, count = ndimage.label(fluid)
    joined = np.bincount(pieces[fluid & placed], minlength=count + 1) > 0
    on_right, disputed = template_mm[..., 0] > 0, witness.open_within(labels > 0)
    return VentricleMap(grid, zones * joined[pieces], expected, on_right, np.isin(labels, CORE), disputed)


def measure_ventricles(
    found: VentricleMap | None, voxels: Voxels | None, head: Head, midline: Midline, knows_core: bool
) -> Ventricles:
    """`voxels` is None if no lesion was looked for. A shift is then the only sign of pressure."""
    if found is None:
        return Ventricles(status=Status.NOT_ASSESSED, reason=UNSEEN)
    if not knows_core:  # oedema may cover a horn's place and leave it open
        found = replace(found, in_core=np.zeros_like(found.in_core))
    chambers = _Chambers(found, None if voxels is None else voxels[voxels.lesion > 0], midline)
    horns = [chambers.horn(side, horn, head.alignment.head_to_world) for side in _SIDES for horn in Horn]
    left_ml, right_ml = (chambers.volume_ml(HORNS.values(), side) for side in _SIDES)
    fourth = chambers.fourth()
    index = (right_ml - left_ml) / max(right_ml + left_ml, 1e-3)
    percent = 100 * (left_ml + right_ml) / (int(head.brain.array.sum()) * head.brain.grid.voxel_ml)
    return Ventricles(
        left_ml=left_ml,
        right_ml=right_ml,
        third_ml=chambers.volume_ml([Structure.THIRD_VENTRICLE]),
        fourth_ml=chambers.volume_ml([Structure.FOURTH_VENTRICLE]),
        percent_of_brain=percent,
        asymmetry_index=index,
        asymmetric=abs(index) >= ASYMMETRIC_INDEX and abs(right_ml - left_ml) >= ASYMMETRIC_ML,
        enlarged=percent >= ENLARGED_PERCENT,
        fourth_effaced=fourth.effaced,
        fourth_borderline=fourth.borderline,
        horns=horns,
    )


class _Chambers:
    """The ventricles' voxels as rows, beside the lesions that may press on them."""

    def __init__(self, found: VentricleMap, abnormal: Voxels | None, midline: Midline) -> None:
        rows = (found.found > 0) | (found.expected > 0)
        self.points, self.abnormal = found.grid.to_mm(np.argwhere(rows)), abnormal
        self.seen, self.expected, self.in_core = found.found[rows], found.expected[rows], found.in_core[rows]
        self.sides = {Side.LEFT: ~found.on_right[rows], Side.RIGHT: found.on_right[rows], None: rows[rows]}
        self.midline = midline
        self.disputed = {
            Side.LEFT: bool((found.disputed & ~found.on_right).any()),
            Side.RIGHT: bool((found.disputed & found.on_right).any()),
        }

    def volume_ml(self, structures: Iterable[Structure], side: Side | None = None) -> float:
        return volume_ml(self.sides[side] & np.isin(self.seen, list(structures)))

    def horn(self, side: Side, horn: Horn, head_to_world: np.ndarray) -> HornState:
        place, own_ml = self._place([HORNS[horn]], side), self.volume_ml([HORNS[horn]], side)
        other_ml = self.volume_ml([HORNS[horn]], Side.LEFT if side is Side.RIGHT else Side.RIGHT)
        usual_ml = _template_ml(HORNS[horn]) / 2
        due_ml = min(other_ml, TRAPPED_TIMES * usual_ml)
        effaced, borderline = call(own_ml, due_ml, self._covered(place), self._pressed[side])
        if self.abnormal is None and not effaced and own_ml < EFFACED_SHARE * due_ml:
            effaced = None  # a mass that was not looked for may be the cause
        if effaced and self.disputed[side]:
            effaced, borderline = None, False  # it may be the mask, and not the lesion, that fills it
        if effaced and self.abnormal is not None and self._on(side).mean() < 1 / 3:
            borderline = True  # most of the mass is on the other side
        return HornState(
            side=side,
            horn=horn,
            volume_ml=own_ml,
            effaced=effaced,
            borderline=borderline,
            dilated=own_ml >= DILATED_TIMES[horn] * usual_ml,
            point=transform(head_to_world, most_central(self.points[place]) if place.any() else np.zeros(3)).tolist(),
        )

    def fourth(self) -> Call:
        """It should hold half of the template's, which is large. A lesion presses if a third of it lies that low."""
        if self.abnormal is None:
            return Call(None)
        fourth = [Structure.FOURTH_VENTRICLE]
        place = self._place(fourth)
        below, lesion = np.isin(self.abnormal.structure, _POSTERIOR_FOSSA), self.abnormal.lesion
        pressed = self._near(place, (np.bincount(lesion, below) > np.bincount(lesion, ~below) / 2)[lesion])
        return call(self.volume_ml(fourth), _template_ml(*fourth) / 2, self._covered(place), pressed)

    @cached_property
    def _pressed(self) -> dict[Side, bool]:
        """Pressure from anywhere along a lateral ventricle can close any part of it."""
        if self.abnormal is None:
            shifted = (self.midline.shift_mm or 0) >= PRESSING_SHIFT_MM
            away = {Side.LEFT: Direction.RIGHTWARD, Side.RIGHT: Direction.LEFTWARD}
            return {side: shifted and self.midline.direction is way for side, way in away.items()}
        pressed = {}
        for side in _SIDES:
            own = self._on(side)
            # Scattered plaques add up to a large volume and press on nothing.
            largest_ml = np.bincount(self.abnormal.abnormality[own], minlength=1).max() * VOXEL_ML
            pressed[side] = largest_ml >= PRESSING_ML and self._near(self._place(HORNS.values(), side), own)
        return pressed

    def _on(self, side: Side) -> np.ndarray:
        """Which of the abnormal voxels lie on that side."""
        assert self.abnormal is not None
        return self.abnormal.rightward_mm > 0 if side is Side.RIGHT else self.abnormal.rightward_mm < 0

    def _place(self, structures: Iterable[Structure], side: Side | None = None) -> np.ndarray:
        return self.sides[side] & np.isin(self.expected, list(structures))

    def _covered(self, place: np.ndarray) -> float:
        return float(self.in_core[place].mean()) if place.any() else 0.0

    def _near(self, place: np.ndarray, abnormal: np.ndarray) -> bool:
        """Judged on 2 mm cells, which is ample for a reach of NEAR_MM."""
        assert self.abnormal is not None
        own, others = (_cells(points) for points in (self.points[place], self.abnormal.head_mm[abnormal]))
        return bool(np.isfinite(distances_mm(own, others, NEAR_MM)).any())


def _cells(points: np.ndarray) -> np.ndarray:
    """The points that are left when a 1 mm grid is thinned, symmetrically about x = 0."""
    return points[(np.abs(points).astype(np.int32) % 2 == 0).all(axis=1)]


@cache
def _template_ml(structure: Structure) -> float:
    return volume_ml(layer(Layer.STRUCTURES).array == structure)
