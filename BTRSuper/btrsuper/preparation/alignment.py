"""Affine alignment of a skull-stripped head to the template, and the head's own axes that follow from it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from btrsuper.imaging.resampling import as_tensor, sample, shrink, to_sampling
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.preparation.contrast import template_like
from btrsuper.schema.terms import Scan, Sequence

PITCHES_DEGREES = ((0, 0, 0), (-30, 0, 0), (30, 0, 0))  # heads tilt about the left-right axis far more than others
WRONG_TURNS_DEGREES = ((180, 0, 0), (0, 180, 0), (0, 0, 180), (0, 0, 90), (0, 0, -90), (0, 90, 0), (0, -90, 0))
SEARCH, REFINEMENT = (8.0, 25), (4.0, 20)  # spacing in mm, iterations
OUTLIER_RESIDUAL = 0.15  # of white matter's brightness: where a voxel's weight halves, so that tumour hardly pulls
MARGIN_MM = 6
MIN_UPRIGHT_MARGIN = 1.1
MAX_ELONGATION = 1.45  # the largest scale over the smallest; 82 real heads need at most 1.2
SCALE_LIMITS = (0.75, 1.5)  # template millimetres to a millimetre of an adult's head
BLOCK_MM = 8  # the head's box is whole blocks, so that 1, 2, 4 and 8 mm grids share their outer faces


@dataclass(frozen=True, eq=False)
class Alignment:
    """The head frame: world millimetres turned and shifted so that x = 0 lies between the hemispheres.

    It is rigid and right-handed like the world, so lengths, volumes and sides are the same in both.
    """

    head_to_world: np.ndarray
    head_to_template: np.ndarray
    low_mm: np.ndarray
    high_mm: np.ndarray
    upright_margin: (
        float  # how much worse the template fits when turned over; about 1 or less, the file's axes are wrong
    )

    @property
    def world_to_head(self) -> np.ndarray:
        return np.linalg.inv(self.head_to_world)

    @property
    def fault(self) -> str | None:
        """Why this cannot be an adult's head, lying as its header says; None if it can."""
        if self.upright_margin < MIN_UPRIGHT_MARGIN:
            return "the head is not the way round that the file's header says"
        scales = np.linalg.svd(self.head_to_template[:3, :3], compute_uv=False)
        if not SCALE_LIMITS[0] <= scales.min() <= scales.max() <= min(SCALE_LIMITS[1], MAX_ELONGATION * scales.min()):
            return "the image does not have the proportions of a whole adult brain"
        return None

    def grid(self, spacing_mm: float) -> Grid:
        """A grid in the head frame that covers the brain and is symmetric about x = 0."""
        return Grid.spanning(self.low_mm, self.high_mm, spacing_mm)


def align(image: Volume, brain: Volume, scan: Scan = Sequence.T1) -> Alignment:
    """Fit the template to a scan's image of anatomy and its brain mask, by outline and by intensity."""
    features = _features(image, brain)
    inside = features.with_array(features.array[0] > 0.5).points_mm()
    model = _template_features(scan)
    model_inside = model.with_array(model.array[0] > 0.5).points_mm()
    scale = np.cbrt(len(inside) * features.grid.voxel_ml / (len(model_inside) * model.grid.voxel_ml))

    starts = []
    for turn in (*PITCHES_DEGREES, *WRONG_TURNS_DEGREES):
        start = np.eye(4)
        start[:3, :3] = scale * Rotation.from_rotvec(turn, degrees=True).as_matrix()
        start[:3, 3] = inside.mean(axis=0) - transform(start, model_inside.mean(axis=0))
        starts.append(start)
    misfits, matrices = zip(*_fit(features, model, starts, *SEARCH), strict=True)
    best = int(np.argmin(misfits[: len(PITCHES_DEGREES)]))
    upright_margin = min(misfits[len(PITCHES_DEGREES) :]) / max(misfits[best], 1e-6)
    [(_, template_to_world)] = _fit(features, model, [matrices[best]], *REFINEMENT)

    _, forward, upward = template_to_world[:3, :3].T
    rightward = np.cross(forward, upward)
    axes = np.column_stack([rightward, forward, np.cross(rightward, forward)])
    head_to_world = template_to_world.copy()
    head_to_world[:3, :3] = axes / np.linalg.norm(axes, axis=0)

    points = transform(np.linalg.inv(head_to_world), inside)
    low = BLOCK_MM * np.floor((points.min(axis=0) - MARGIN_MM) / BLOCK_MM)
    high = BLOCK_MM * np.ceil((points.max(axis=0) + MARGIN_MM) / BLOCK_MM)
    high[0] = max(high[0], -low[0])
    low[0] = -high[0]
    return Alignment(head_to_world, np.linalg.inv(template_to_world) @ head_to_world, low, high, upright_margin)


def _features(image: Volume, brain: Volume) -> Volume:
    """Two channels at 2 mm, with empty space around them: the outline, and intensity capped at white matter's."""
    outline, intensity = shrink(brain, 2.0), shrink(image, 2.0)
    white = np.percentile(intensity.array[outline.array > 0.5], 85)
    channels = np.stack([outline.array, np.clip(intensity.array / white, 0, 1)])
    rim = 8
    padded = outline.grid.cropped(tuple(slice(-rim, size + rim) for size in outline.grid.shape))
    return Volume(np.pad(channels, [(0, 0), *[(rim, rim)] * 3]), padded.affine)


@cache
def _template_features(scan: Scan) -> Volume:
    image = template_like(scan)
    return _features(image, image.with_array(image.array > 0))


def _fit(
    features: Volume, model: Volume, starts: list[np.ndarray], spacing_mm: float, iterations: int
) -> list[tuple[float, np.ndarray]]:
    """The misfit and template-to-world matrix that inverse-compositional Gauss-Newton reaches from each start."""
    blur_mm = spacing_mm / 2
    model = shrink(model, spacing_mm, blur_mm)
    slopes = np.stack(np.gradient(model.array, spacing_mm, axis=(1, 2, 3)), axis=-1)
    near = model.array[0] > 0.02
    points = np.column_stack([model.with_array(near).points_mm(), np.ones(near.sum())])
    jacobian = as_tensor((slopes[:, near, :, None] * points[:, None]).reshape(-1, 12))
    target, homogeneous = as_tensor(model.array[:, near]), as_tensor(points)
    patient = shrink(features, blur_mm, blur_mm)
    image = as_tensor(patient.array)

    fits = []
    for matrix in starts:
        for _ in range(iterations):
            where = homogeneous @ as_tensor((to_sampling(patient.grid) @ matrix)[:3].T)
            residual = (sample(image, where) - target).flatten()
            loss = 1 + (residual / OUTLIER_RESIDUAL) ** 2
            weighted = jacobian.T / loss
            step = np.linalg.solve((weighted @ jacobian).double().numpy(), (weighted @ residual).double().numpy())
            matrix = matrix @ np.linalg.inv(np.eye(4) + np.vstack([step.reshape(3, 4), np.zeros(4)]))
        fits.append((float(loss.log().mean()), matrix))
    return fits
