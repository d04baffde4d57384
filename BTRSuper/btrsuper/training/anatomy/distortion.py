"""Where each voxel of a made-up head comes from in a real one: pose, mass effect and swollen ventricles."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.resampling import as_tensor, sample, to_sampling
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.training.anatomy.lessons import RIGHTWARD_MM, Lesson
from btrsuper.training.anatomy.noise import smooth_noise

LARGEST_SHIFT_MM = 22.0
SHIFTED, WITH_MASS, AWAY_FROM_MASS, SWOLLEN = 0.6, 0.6, 0.85, 0.35  # chances
SWELLING_STEPS, SWELLING_STEP_MM = 5, 4.0
SEPTUM_MM = 4.0  # swelling does not widen what is this near the midline


@dataclass(frozen=True)
class Mass:
    centre_mm: Tensor
    radius_mm: float


@dataclass(frozen=True)
class Distortion:
    source_mm: Tensor  # shaped (x, y, z, 3), in the lesson's head frame
    mass: Mass | None  # for which room has been made, in the made-up head's frame
    swollen: bool


def values_at(image: Tensor, grid: Grid, points_mm: Tensor) -> Tensor:
    matrix = as_tensor(to_sampling(grid))
    return sample(image, functional.linear(points_mm, matrix[:3, :3], matrix[:3, 3]), padding="border")


def distort(lesson: Lesson, head_mm: Tensor, rng: np.random.Generator) -> Distortion:
    """The field is smooth, so it is made on every other voxel."""
    coarse = [size // 2 for size in head_mm.shape[:3]]
    points = _resized(head_mm, coarse)
    pose = Rotation.from_rotvec(rng.normal(0, (4, 2, 2)), degrees=True).as_matrix() * rng.uniform(0.9, 1.1, 3)
    free = _field(lesson.freedom, points @ as_tensor(pose.T))
    mass = None
    if rng.random() < SHIFTED:
        side = np.sign(lesson.mass_side) if abs(lesson.mass_side) > 0.3 else rng.choice([-1, 1])
        side = float(side if rng.random() < AWAY_FROM_MASS else -side)
        peak = rng.uniform((5, -50, -10), (35, 45, 40)) * (side, 1, 1)
        shift_mm = rng.uniform(0, LARGEST_SHIFT_MM)
        if rng.random() < WITH_MASS:
            radius_mm = rng.uniform(10, 20) + shift_mm * rng.uniform(0, 1)
            mass = Mass(as_tensor(peak), radius_mm)
            outward = points - mass.centre_mm
            distance = outward.norm(dim=-1, keepdim=True).clamp(min=1e-3)
            before = (distance**3 - (0.8 * radius_mm) ** 3).clamp(min=0) ** (1 / 3)
            points = points - free * outward * (1 - before / distance)
            shift_mm *= 0.7
        points = points + free * _bow(points, peak, shift_mm * side, rng)
    points = points + free * smooth_noise(rng, coarse, 6, 3).movedim(0, -1) * rng.uniform(0, 2)
    points = points @ as_tensor(pose.T) + as_tensor(rng.normal(0, (1.5, 3, 3)))

    swollen = bool(rng.random() < SWOLLEN)
    if swollen:
        left, right = np.clip(rng.uniform(0.1, 1) + rng.normal(0, 0.3, 2), -0.3, 1)
        sides = lesson.labels[None, RIGHTWARD_MM].float()
        for _ in range(SWELLING_STEPS):
            rightward = values_at(sides, lesson.grid, points).movedim(0, -1)
            pace = SWELLING_STEP_MM * (left + (right - left) * torch.sigmoid(rightward / 3))
            step = pace * free.sqrt() * _field(lesson.inward, points)
            step[..., :1] *= ((rightward.abs() - SEPTUM_MM) / SEPTUM_MM).clamp(0, 1)
            points = points + step
    return Distortion(_resized(points, list(head_mm.shape[:3])), mass, swollen)


def _bow(points: Tensor, peak: np.ndarray, shift_mm: float, rng: np.random.Generator) -> Tensor:
    """A sideways push that is greatest about where it leaves the midline."""
    centre = (-shift_mm * rng.uniform(0, 1), 0.6 * peak[1], rng.uniform(5, 25))
    widths = rng.uniform((18, 22, 16), (36, 50, 36)) + abs(shift_mm) / 3
    bump = torch.exp(-0.5 * ((points - as_tensor(np.array(centre))) / as_tensor(widths)).square().sum(-1, keepdim=True))
    return functional.pad(shift_mm * bump, (0, 2))


def _field(volume: Volume, points_mm: Tensor) -> Tensor:
    image = as_tensor(volume.array).reshape(-1, *volume.grid.shape)
    return values_at(image, volume.grid, points_mm).movedim(0, -1)


def _resized(points: Tensor, shape: list[int]) -> Tensor:
    return functional.interpolate(points.movedim(-1, 0)[None], shape, mode="trilinear", align_corners=True)[0].movedim(
        0, -1
    )
