"""How a case is laid on a canvas: turned, bent, pushed aside by a mass, with swollen ventricles, or healthy."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, coordinates
from btrsuper.imaging.volume import Grid
from btrsuper.segmentation.inputs import BRAIN, Stage
from btrsuper.training.bounds import MOST
from btrsuper.training.cases import Case
from btrsuper.training.scenes.canvas import Canvas, smooth_noise

ROTATION_SD_DEGREES = 10
SCALES = (0.78, 1.3)
BENT, BEND_MM = 0.4, 2.5
SWELLING_STEPS, SWELLING_STEP_MM = 5, 4.0
SEPTUM_MM = 5.0  # swelling does not widen what is this near the midline
FIELD_STEP = 4  # voxels; the fields that move the brain are smooth


@dataclass(frozen=True)
class Studio:
    """Canvases are cubes of `voxels`, or the given `grid`. `healthy` mirrors the sound hemisphere over the other."""

    case: Case
    stage: Stage
    voxels: int
    rng: Generator
    healthy: bool = False
    swollen: bool = False
    grid: Grid | None = None

    def sites_mm(self, least_depth_mm: float = 0, most_depth_mm: float = np.inf) -> np.ndarray:
        """Points of the brain that lie so far below the dura, or as nearly as any do."""
        head = self.case.head
        misfit = np.abs(head.point_depths_mm.clip(least_depth_mm, most_depth_mm) - head.point_depths_mm)
        return head.points_mm[misfit <= misfit.min() + 0.5]

    def canvas(self, focus_mm: np.ndarray, pushed_mm: float = 0) -> Canvas:
        """It shows `focus_mm`, where the brain makes room for a ball of radius `pushed_mm`."""
        case, device = self.case, self.case.images.values.device
        grid = self.grid or self._grid_around(focus_mm)
        points = coordinates(grid, device)
        source = self._distorted(points, focus_mm, pushed_mm)
        gain = case.gain.copy()
        if self.healthy:
            assert case.truth and case.truth.sound_side
            source = torch.cat([source[..., :1].abs() * case.truth.sound_side, source[..., 1:]], -1)
        channels = case.images.at(source)
        bounds = case.truth.bounds.at(source) if case.truth else channels.new_zeros((2 * MOST, *grid.shape))
        canvas = Canvas(case, grid, self.rng, points, source, channels[:BRAIN], channels[BRAIN], bounds, gain)
        if self.healthy and case.truth:
            canvas.images, canvas.gain = (
                canvas.images / canvas.each(case.truth.sound_mean),
                case.truth.sound_gain.copy(),
            )
        return canvas

    def _grid_around(self, focus_mm: np.ndarray) -> Grid:
        """A cube in the head frame: turned, scaled, and mirrored half of the time."""
        rng, half_mm = self.rng, self.voxels * self.stage.spacing_mm / 2
        centre = focus_mm + rng.uniform(-0.45, 0.45, 3) * half_mm
        # A large cube keeps to the middle of the head, so that little of it is empty space.
        centre += np.interp(half_mm, (30, 80), (0, 0.7)) * (self.case.head.points_mm.mean(axis=0) - centre)
        scales = np.exp(rng.uniform(*np.log(SCALES)) + rng.normal(0, 0.04, 3)) * [rng.choice([-1, 1]), 1, 1]
        placement = np.eye(4)
        placement[:3, :3] = (
            Rotation.from_rotvec(rng.normal(0, ROTATION_SD_DEGREES, 3), degrees=True).as_matrix() * scales
        )
        placement[:3, 3] = centre
        return Grid.spanning([-half_mm] * 3, [half_mm] * 3, self.stage.spacing_mm).moved(placement)

    def _distorted(self, points: Tensor, focus_mm: np.ndarray, pushed_mm: float) -> Tensor:
        rng, swelling = self.rng, self.case.head.swelling
        bent = self.healthy or (self.grid is None and rng.random() < BENT)  # no real head is symmetric
        if not (bent or pushed_mm or self.swollen):
            return points
        shape = tuple(size // FIELD_STEP + 1 for size in points.shape[:3])
        start = source = _resized(points, shape)
        freedom = swelling.at(source)[-1:].movedim(0, -1).sqrt()
        if pushed_mm:
            outward = source - as_tensor(focus_mm, points.device)
            distance = outward.norm(dim=-1, keepdim=True).clamp(min=1e-3)
            before = (distance**3 - pushed_mm**3).clamp(min=0) ** (1 / 3)
            source = source - freedom * outward * (1 - before / distance)
        if bent:
            knots = [int(size * FIELD_STEP * self.stage.spacing_mm / rng.uniform(16, 32)) + 2 for size in shape]
            bend = smooth_noise(shape, knots, 3, rng, points.device).movedim(0, -1)
            source = source + bend * (0.3 + 0.7 * freedom) * rng.uniform(0.3, 1) * BEND_MM
        if self.swollen:
            pace = rng.uniform(0.3, 1) * SWELLING_STEP_MM * freedom
            for _ in range(SWELLING_STEPS):
                step = pace * swelling.at(source)[:3].movedim(0, -1)
                step[..., 0] *= (source[..., 0].abs() / SEPTUM_MM - 1).clamp(0, 1)
                source = source + step
        return points + _resized(source - start, tuple(points.shape[:3]))


def _resized(points: Tensor, shape: tuple[int, ...]) -> Tensor:
    resized = functional.interpolate(points.movedim(-1, 0)[None], shape, mode="trilinear", align_corners=True)
    return resized[0].movedim(0, -1)
