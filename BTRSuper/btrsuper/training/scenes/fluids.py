"""Resection cavities, cysts and blood. Signals are in the order T1, T1c, T2, FLAIR, as shares of the brain's mean."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from btrsuper.schema.terms import Tissue
from btrsuper.training.bounds import CORE, MOST, WHOLE
from btrsuper.training.cases import FLAIR, T1, T1C
from btrsuper.training.scenes.canvas import Canvas
from btrsuper.training.scenes.studio import Studio

# Bounds, as `training.bounds` has them
ABNORMAL_BUT_NO_TUMOUR = (0, 0, 0, 0, 1, 0, 0, 0)  # blood by itself may count as T2/FLAIR abnormality, or not
WALL = (0, 0, 0, 0, 1, 0, 0, 1)  # a cavity's thin, even enhancement is no tumour
WITH_TRACT, WITH_WALL, WITH_PROTEIN, WITH_BLOOD, WITH_AIR = 0.8, 0.5, 0.3, 0.25, 0.06
# In narrow ventricles on thick slices, what passes for fluid is partly brain.
FLUID = ((0.1, 0.1, 1.7, 0.05), (0.62, 0.62, 3.5, 0.45))
LEAST_POINTS = 500  # of a core that is worth operating on


def cavity(studio: Studio) -> Canvas:
    """In place of a tumour, of which some may be left; or in a healthy head, with a rim of gliosis."""
    rng, tumour = studio.rng, _tumour_points(studio)
    if tumour is None:
        radius_mm = rng.uniform(8, 26)
        centre = rng.choice(studio.sites_mm(0.3 * radius_mm, radius_mm))
        canvas = studio.canvas(centre)
        outside_mm = _blob(canvas, centre, radius_mm, rng.uniform(0.1, 0.3)) + rng.uniform(0, 1.5) * canvas.noise(7)[0]
        canvas.paint_oedema(outside_mm, rng.uniform(1, 14))
        share = canvas.inside(outside_mm)
    else:
        centre, radius_mm = np.median(tumour, axis=0), 1.8 * float(tumour.std(axis=0).mean())
        canvas = studio.canvas(centre)
        share = _taken_out(canvas)
    if rng.random() < WITH_TRACT:
        share = torch.maximum(share, _tract(canvas, studio, centre, radius_mm * rng.uniform(0.25, 0.8)))

    if rng.random() < WITH_WALL:
        wall = (4 * canvas.blurred(share, rng.uniform(0.6, 1.6)) - 0.5).clamp(0, 1) * canvas.brain
        wall = wall * (1 - canvas.bounds[CORE]) * (0.8 + 0.3 * canvas.noise(12)[0]).clamp(0, 1)
        canvas.paint(wall, rng.uniform((0.8, 1.15, 1, 1.1), (1, 1.8, 1.5, 1.7)), WALL)
    share = canvas.blurred(share, rng.uniform(0.2, 1)) * canvas.brain
    canvas.paint(share, _fluid(canvas, rng.random() < WITH_PROTEIN), Tissue.CAVITY)
    backward_mm = (centre[1] - canvas.points_mm[..., 1]) / radius_mm  # the patient lies on their back
    if rng.random() < WITH_BLOOD and canvas.gain[T1]:
        clot = backward_mm if rng.random() < 0.4 else canvas.noise(10)[0] + 3 * (0.8 - canvas.blurred(share, 3))
        _paint_blood(canvas, share * torch.sigmoid(8 * (clot - rng.uniform(-0.3, 0.5))), None)
    if rng.random() < WITH_AIR:
        canvas.paint(share * torch.sigmoid(-20 * (backward_mm + rng.uniform(0.3, 0.8))), np.full(4, 0.1), None)
    return canvas


def cyst(studio: Studio) -> Canvas:
    """A smooth ball of fluid that grows out of a tumour, and is part of its core."""
    rng, tumour = studio.rng, _tumour_points(studio)
    assert tumour is not None
    radius_mm = rng.uniform(6, 22)
    sites = studio.sites_mm(0.8 * radius_mm)
    gaps_mm = np.linalg.norm(sites[:, None] - tumour[:: len(tumour) // 150 + 1], axis=-1).min(axis=1)
    centre = sites[np.argmin(np.abs(gaps_mm - rng.uniform(0.1, 0.85) * radius_mm) + rng.uniform(0, 2, len(sites)))]
    canvas = studio.canvas(centre, pushed_mm=rng.choice([0, 0.7]) * radius_mm)
    outside_mm = _blob(canvas, centre, radius_mm, rng.uniform(0, 0.12))
    if rng.random() < WITH_WALL and len(canvas.case.truth.points_mm[CORE] if canvas.case.truth else ()):
        wall = rng.uniform((0.8, 1.4, 1.1, 1.2), (1, 2, 1.5, 1.7))
        canvas.paint(canvas.inside(outside_mm - rng.uniform(1, 2)), wall, Tissue.ENHANCING)
    canvas.paint(canvas.inside(outside_mm), _fluid(canvas, rng.random() < 0.5), Tissue.NECROSIS)
    return canvas


def haemorrhage(studio: Studio) -> Canvas:
    """Blood that is bright before contrast: inside a tumour it is core, and nowhere does it enhance."""
    rng, tumour = studio.rng, _tumour_points(studio)
    radius_mm = rng.uniform(4, 18)
    centre = rng.choice(studio.sites_mm(0.6 * radius_mm) if tumour is None else tumour)
    canvas = studio.canvas(centre)
    share = canvas.inside(_blob(canvas, centre, radius_mm, 0.2), 0.4)
    if tumour is None:
        _paint_blood(canvas, share, ABNORMAL_BUT_NO_TUMOUR)
    else:
        _paint_blood(canvas, share * canvas.bounds[MOST + CORE], Tissue.NECROSIS)
    return canvas


def has_tumour(studio: Studio) -> bool:
    return _tumour_points(studio) is not None


def _tumour_points(studio: Studio) -> np.ndarray | None:
    """Of the core, or of the whole tumour where no core is drawn."""
    if studio.healthy or studio.case.truth is None:
        return None
    regions = (studio.case.truth.points_mm[region] for region in (CORE, WHOLE))
    return next((points for points in regions if len(points) >= LEAST_POINTS), None)


def _taken_out(canvas: Canvas) -> Tensor:
    """Exactly the core, or a rounder piece that may be larger or leave some behind."""
    assert canvas.case.truth
    rng, has_core = canvas.rng, len(canvas.case.truth.points_mm[CORE]) >= LEAST_POINTS
    if has_core and rng.random() < 0.25:
        return canvas.bounds[CORE]
    middle = canvas.blurred(canvas.bounds[CORE if has_core else WHOLE], rng.uniform(2, 4))
    level = rng.uniform(0.1, 0.6) if has_core else rng.uniform(0.5, 0.95)
    uneven = level + rng.uniform(0.05, 0.35) * canvas.noise(25)[0] + rng.uniform(0, 0.1) * canvas.noise(7)[0]
    uneven = uneven.clamp(min=0.1)
    return torch.sigmoid(30 * (middle - uneven) - 0.5) * (middle > 0.02) * canvas.brain


def _tract(canvas: Canvas, studio: Studio, centre_mm: np.ndarray, radius_mm: float) -> Tensor:
    """The surgeon's way in, from the nearest part of the vault."""
    surface = studio.sites_mm(0, 2.5)
    vault = surface[(np.abs(surface[:, 0]) > 10) & (surface[:, 2] > min(centre_mm[2], 10) - 10)]
    vault = vault if len(vault) else surface
    way = vault[np.argmin(np.linalg.norm(vault - centre_mm, axis=1) + canvas.rng.uniform(0, 6, len(vault)))] - centre_mm
    length_mm = float(np.linalg.norm(way)) + 1e-3
    offsets, direction = canvas.points_mm - canvas.tensor(centre_mm), canvas.tensor(way / length_mm)
    along = (offsets * direction).sum(-1, keepdim=True).clamp(0, length_mm + 8)
    return canvas.inside((offsets - along * direction).norm(dim=-1) - radius_mm * (1 + 0.25 * canvas.noise(12)[0]))


def _blob(canvas: Canvas, centre_mm: np.ndarray, radius_mm: float, roughness: float) -> Tensor:
    """How far outside an uneven ellipsoid each voxel is."""
    offsets = (canvas.points_mm - canvas.tensor(centre_mm)) * canvas.tensor(np.exp(canvas.rng.normal(0, 0.12, 3)))
    return offsets.norm(dim=-1) - radius_mm * (1 + roughness * canvas.noise(1.1 * radius_mm)[0].clamp(-2, 2))


def _fluid(canvas: Canvas, with_protein: bool) -> np.ndarray:
    rng: Generator = canvas.rng
    signal = (
        canvas.case.head.fluid.clip(*FLUID)
        * rng.uniform(0.75, 1.2) ** np.array([1, 1, -0.6, 1])
        * rng.uniform(0.92, 1.08, 4)
    )
    if with_protein:
        share = rng.uniform(0.2, 1)
        signal[[T1, T1C]] += 0.5 * share * (1 - signal[[T1, T1C]])
        signal[FLAIR] += share * (1.8 - signal[FLAIR])
    return signal


def _paint_blood(canvas: Canvas, share: Tensor, label: Tissue | tuple[int, ...] | None) -> None:
    rng = canvas.rng
    on_t1, on_t2 = rng.uniform(1.3, 2.1), rng.uniform(0.4, 1.9)
    signal = canvas.each([on_t1, on_t1 * rng.uniform(0.88, 1.03), on_t2, on_t2 * rng.uniform(0.9, 1.2)])
    canvas.paint(share, signal * (1 + rng.uniform(0, 0.14) * canvas.noise(7)), label)
    canvas.needed.add(T1)
