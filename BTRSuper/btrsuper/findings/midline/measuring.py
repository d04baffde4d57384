"""Midline shift in 3D: how far the patient's midline lies from the line between the falx's attachments."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import CALLOSUM, CORTEX, WHITE_MATTER, Structure
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.schema.result import Displacement, Midline, SliceShift, direction_of
from btrsuper.schema.terms import CORE, Status

SEARCH_MM = 36  # to either side of the head's centre plane
ATTACHMENT_DEPTH_MM = (2, 8)  # the falx's ends: this far inside the outline of the brain's midline section
FREE_DEPTH_MM = 12  # nearer the outline, the sagittal sinus and not the brain decides where the fissure runs
END_TOLERANCE_MM = 1.5  # an end this far off the fitted midline counts half
END_SMOOTHING_MM = 10.0  # across slices
PLANE_WEIGHT = 0.5  # in mm² of end per slice: where the falx has less, the ideal midline returns to the plane
FIT_ITERATIONS = 10
# The third ventricle is read at the foramina of Monro: in front of this template y and above this z. Its recesses
# are too small to follow, and further back the normal rightward bend of the occipital falx passes for a shift.
THIRD_VENTRICLE_FROM_MM = (-14, -6)
AQUEDUCT_FROM_MM = -22  # template z
MEDULLA_BELOW_MM = -45  # template z. It leans with the neck, so no shift is read there
SMOOTHING_MM = 2.0
ENGULFED_MM = 4  # of core to either side. A mass that only lies against the midline, however drawn, has less
LEAST_LANDMARK_MM2 = 50  # of a structure on the midline, for its displacement to be read

_FISSURE = (Structure.FALX, *CORTEX, *WHITE_MATTER)
_HEADLINE = (Structure.SEPTUM_PELLUCIDUM, Structure.THIRD_VENTRICLE)
_LEVELS = {
    "septum pellucidum": (Structure.SEPTUM_PELLUCIDUM, Structure.FRONTAL_HORN, Structure.VENTRICULAR_BODY),
    "third ventricle": (Structure.THIRD_VENTRICLE, Structure.THALAMUS, Structure.HYPOTHALAMIC_REGION),
    "fourth ventricle": (Structure.FOURTH_VENTRICLE,),
    "corpus callosum": CALLOSUM,
    "falx cerebri": _FISSURE,
    "brainstem": (Structure.BRAINSTEM,),
    "cerebellar vermis": (Structure.CEREBELLUM,),
}


@dataclass(frozen=True, eq=False)
class MidlineSurfaces:
    """Both midlines as head-frame x over the (y, z) of `grid`, a slab of 1 mm voxels around them."""

    grid: Grid
    patient_x_mm: np.ndarray
    ideal_x_mm: np.ndarray
    structures: np.ndarray  # the atlas's label on the patient's midline; 0 outside the brain
    in_core: np.ndarray
    free: np.ndarray  # inside the attachments and above the medulla, where a displacement is shift

    @property
    def shift_mm(self) -> np.ndarray:
        """Signed distance at right angles to the ideal line within each axial slice; positive is rightward."""
        return (self.patient_x_mm - self.ideal_x_mm) / np.hypot(1, self._slope)

    @property
    def landmarks(self) -> np.ndarray:
        """The septum pellucidum and third ventricle."""
        return np.isin(self.structures, _HEADLINE) & self.free

    @property
    def read(self) -> np.ndarray:
        """Where shift is measured."""
        named = np.isin(self.structures, [structure for members in _LEVELS.values() for structure in members])
        return (named & self.free & ~self.in_core) | self.landmarks

    @property
    def _slope(self) -> np.ndarray:
        return np.gradient(self.ideal_x_mm, axis=0)

    def points_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """The patient's and the ideal midline as head-frame points, shaped (y, z, 3)."""
        y, z = self.grid.axis_mm(1)[:, None], self.grid.axis_mm(2)
        patient, ideal = (np.stack(np.broadcast_arrays(x, y, z), -1) for x in (self.patient_x_mm, self.ideal_x_mm))
        return patient, ideal

    def ruler(self, at: tuple[int, int]) -> np.ndarray:
        """Two head-frame points: the foot on the ideal midline, and the patient's midline."""
        tip = np.array([self.patient_x_mm[at], self.grid.axis_mm(1)[at[0]], self.grid.axis_mm(2)[at[1]]])
        across = np.array([1, -self._slope[at], 0]) / np.hypot(1, self._slope[at])
        return np.array([tip - self.shift_mm[at] * across, tip])


def find_midlines(registration: Registration, segmentation: Volume) -> MidlineSurfaces:
    low, high = registration.alignment.low_mm, registration.alignment.high_mm
    grid = Grid.spanning([-SEARCH_MM, *low[1:]], [SEARCH_MM, *high[1:]], 1.0)
    x, y, z = (grid.axis_mm(axis) for axis in range(3))
    patient_x = ndimage.gaussian_filter(registration.midline_x_mm(grid), SMOOTHING_MM)

    points = np.stack(np.broadcast_arrays(patient_x, y[:, None], z), axis=-1)
    on_template = registration.to_template(points)
    on_template[..., 0] = 0
    structures = look_up(Layer.STRUCTURES, on_template)
    near = np.abs(x[:, None, None] - patient_x) <= ENGULFED_MM
    in_core = (np.isin(resample_labels(segmentation, grid).array, CORE) | ~near).all(axis=0)

    depth = ndimage.distance_transform_edt(ndimage.binary_fill_holes(structures > 0))
    _, forward_mm, upward_mm = np.moveaxis(on_template, -1, 0)
    # The falx is fixed from the crista galli over the vertex, and goes on down the occipital crest.
    attached = (np.isin(structures, _FISSURE) & ((upward_mm > 30) | (forward_mm > 35))) | (forward_mm < -70)
    ends = attached & (depth >= ATTACHMENT_DEPTH_MM[0]) & (depth <= ATTACHMENT_DEPTH_MM[1])
    unread = (structures == Structure.THIRD_VENTRICLE) & (on_template[..., 1:] < THIRD_VENTRICLE_FROM_MM).any(axis=-1)
    structures[unread] = Structure.HYPOTHALAMIC_REGION
    structures[(structures == Structure.FOURTH_VENTRICLE) & (upward_mm > AQUEDUCT_FROM_MM)] = Structure.BRAINSTEM
    ideal_x = _fit_ideal(points, ends, ~in_core)
    medulla = (structures == Structure.BRAINSTEM) & (upward_mm < MEDULLA_BELOW_MM)
    free = (~attached | (depth > FREE_DEPTH_MM)) & ~medulla
    return MidlineSurfaces(grid, patient_x, ideal_x, structures, in_core, free)


def measure_midline(surfaces: MidlineSurfaces, head_to_world: np.ndarray) -> Midline:
    """Tumour that grows across the midline is not shift, so the part of the surface inside the core is left out.

    The headline's landmarks are read whole, or the figure would turn on how the mask is drawn beside them.
    """
    shift, structures = surfaces.shift_mm, surfaces.structures
    levels = {structure: name for name, members in _LEVELS.items() for structure in members}
    valid = surfaces.read

    def largest(among: np.ndarray, either_way: bool = False) -> Displacement | None:
        """A landmark moves as a whole, so its largest displacement is sought in the direction of its mean."""
        if np.count_nonzero(among) < LEAST_LANDMARK_MM2:
            return None
        size = np.abs(shift) if either_way else shift * np.sign(shift[among].mean())
        row, column = np.unravel_index(np.argmax(np.where(among, size, -np.inf)), shift.shape)
        at = int(row), int(column)
        return Displacement(
            shift_mm=abs(shift[at]),
            direction=direction_of(shift[at]),
            level=levels[structures[at]],
            ruler=transform(head_to_world, surfaces.ruler(at)).tolist(),
        )

    slices = np.flatnonzero(valid.any(axis=0))
    if not len(slices):
        return Midline(status=Status.NOT_ASSESSED, reason="the midline was not found")
    profile = shift[np.argmax(np.where(valid, np.abs(shift), -1), axis=0)[slices], slices]
    heights = surfaces.grid.axis_mm(2)[slices]
    headline = largest(surfaces.landmarks)
    unmeasured = {"status": Status.NOT_ASSESSED, "reason": "the septum pellucidum and third ventricle were not found"}
    return Midline(
        **(headline.model_dump() if headline else unmeasured),
        maximum=largest(valid, either_way=True),
        fourth_ventricle=largest(valid & (structures == Structure.FOURTH_VENTRICLE)),
        mean_mm=np.abs(profile).mean(),
        median_mm=np.median(np.abs(profile)),
        p95_mm=np.percentile(np.abs(profile), 95),
        profile=[SliceShift(height_mm=z, shift_mm=value) for z, value in zip(heights, profile, strict=True)],
    )


def _fit_ideal(points: np.ndarray, ends: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """A straight line in each axial slice: a robust plane through all the ends, turned to meet each slice's own."""
    x, y, z = np.moveaxis(points, -1, 0)
    basis = np.stack([np.ones_like(y), y, z], axis=-1)
    trust = np.where(trusted, 1.0, 0.01) * ends

    def robust(misfit: np.ndarray) -> np.ndarray:
        return trust / (1 + (misfit / END_TOLERANCE_MM) ** 2)

    weights = trust
    for _ in range(FIT_ITERATIONS):
        root = np.sqrt(weights[ends])
        plane = basis @ np.linalg.lstsq(basis[ends] * root[:, None], x[ends] * root, rcond=None)[0]
        weights = robust(x - plane)

    forwardness = (y - y[ends].min()) / np.ptp(y[ends])
    ideal = plane.copy()
    for share in (forwardness, 1 - forwardness):
        own, weights = share > 0.5, trust
        for _ in range(FIT_ITERATIONS):
            total, weight = (
                ndimage.gaussian_filter1d((term * weights * own).sum(axis=0), END_SMOOTHING_MM, mode="constant")
                for term in (x - plane, 1)
            )
            offset = total / (weight + PLANE_WEIGHT)
            weights = robust(x - plane - offset)
        ideal += share * offset
    return ideal
