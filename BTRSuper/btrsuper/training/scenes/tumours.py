"""Meningiomas, metastases, and real gliomas moved into other heads.

Signals are in the order T1, T1c, T2, FLAIR, as shares of the brain's mean.
"""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import BRAIN
from btrsuper.training.bounds import CORE, WHOLE
from btrsuper.training.cases import T1C, Case
from btrsuper.training.fields import moved
from btrsuper.training.scenes.canvas import Canvas
from btrsuper.training.scenes.specimens import REACH, Specimens
from btrsuper.training.scenes.studio import Studio

MENINGIOMA = ((0.8, 1.4, 0.85, 1.05), (1.05, 2.4, 1.6, 1.6))  # the least and the greatest signal
METASTASIS = ((0.75, 1.4, 0.9, 1.05), (1.05, 2.5, 1.6, 1.7))
NECROSIS = ((0.55, 0.55, 1.3, 0.7), (0.85, 0.9, 2.1, 1.8))
MENINGIOMA_RADIUS_MM, METASTASIS_MM = (5, 32), (3, 36)  # the second is across
AT_SKULL_BASE, BASAL_SHARE = 0.35, 0.2  # that share of meningiomas lies in this lowest share of the dura
WITH_TAIL, WITH_OEDEMA, WITH_NECROSIS = 0.7, 0.55, 0.15
MOST_METASTASES = 8
GRAFT_SCALES = (0.25, 1.1)


def meningioma(studio: Studio, specimens: Specimens | None) -> Canvas:
    """So near the dura that it has a base on it. At the skull base they are found smaller."""
    rng, basal = studio.rng, studio.rng.random() < AT_SKULL_BASE
    chosen = int(rng.integers(len(specimens.radii_mm))) if specimens else 0
    radius_mm = specimens.radii_mm[chosen] * rng.uniform(0.7, 1.2) if specimens else rng.uniform(7, 25)
    radius_mm = float(np.clip(radius_mm * (0.75 if basal else 1), *MENINGIOMA_RADIUS_MM))
    depth_mm = rng.uniform(0.3, 0.75) * radius_mm
    sites = studio.sites_mm(depth_mm - 1, depth_mm + 1)
    centre = rng.choice(sites[sites[:, 2] <= np.quantile(sites[:, 2], BASAL_SHARE)] if basal else sites)
    canvas = studio.canvas(centre, pushed_mm=0.85 * radius_mm)

    turn = np.eye(4)
    turn[:3, :3] = Rotation.random(random_state=rng).as_matrix() / (radius_mm * rng.uniform(0.85, 1.15, (3, 1)))
    turn[:3, 3] = -turn[:3, :3] @ centre
    own = moved(canvas.points_mm, turn) + 0.05 * canvas.noise(radius_mm, 3).movedim(0, -1)
    signal = canvas.each(rng.uniform(*MENINGIOMA)) * (1 + rng.uniform(0, 0.08) * canvas.noise(rng.uniform(3, 9)))
    way = own.norm(dim=-1)
    if specimens:
        # The slice is the mass's widest section, and its texture is laid through it in two directions.
        section, across = (_in_picture(specimens.pictures[chosen], own[..., axes]) for axes in (np.s_[:2], np.s_[1:]))
        way = torch.maximum(torch.hypot(section[0].clamp(min=0), own[..., 2]), way / REACH)
        signal[T1C] = (section[1] + across[1]) / 2 * rng.uniform(1, 1.2)
    outside_mm = (way - 1) * radius_mm

    if rng.random() < WITH_OEDEMA * (0.5 if basal else 1):
        canvas.paint_oedema(outside_mm, rng.uniform(3, 22))
    if rng.random() < WITH_TAIL:
        thickness_mm = rng.uniform(1, 3.5) * (1 - outside_mm / rng.uniform(6, 22))
        tail = canvas.inside(canvas.depth_mm - 0.5 - thickness_mm) * (thickness_mm > 0)
        canvas.paint(tail, signal, Tissue.ENHANCING)
    canvas.paint(canvas.inside(outside_mm), signal, Tissue.ENHANCING)
    if rng.random() < WITH_NECROSIS:
        hollow = canvas.inside(
            outside_mm + radius_mm * (rng.uniform(0.35, 0.7) + 0.25 * canvas.noise(9)[0]).clamp(min=0.1)
        )
        canvas.paint(hollow, rng.uniform(*NECROSIS), Tissue.NECROSIS)
    canvas.needed.add(T1C)
    return canvas


def metastases(studio: Studio) -> Canvas:
    """Clear of the dura. The large ones are mostly rings in wide oedema, and the small ones mostly bare dots."""
    rng, count = studio.rng, int(studio.rng.integers(1, MOST_METASTASES + 1))
    largest_mm = np.array([METASTASIS_MM[1]] + [14] * (count - 1))
    radii_mm = np.exp(rng.uniform(np.log(METASTASIS_MM[0]), np.log(largest_mm))) / 2
    first = rng.choice(studio.sites_mm(radii_mm[0] + 2))
    canvas = studio.canvas(first, pushed_mm=0.7 * radii_mm[0] if radii_mm[0] > 8 else 0)
    centres = [first]
    for radius_mm in radii_mm[1:]:
        sites = studio.sites_mm(radius_mm + 2)
        shown = sites[canvas.grid.holds(sites)]
        centres.append(rng.choice(shown if len(shown) else sites))

    points = canvas.points_mm + 0.35 * canvas.noise(5, 3).movedim(0, -1)
    radii = canvas.each(radii_mm) * (1 + 0.1 * canvas.noise(12))
    outside_mm, nearest = ((points - canvas.tensor(centres).view(-1, 1, 1, 1, 3)).norm(dim=-1) - radii).min(0)
    ring = (radii_mm > 3.5) & (rng.random(count) < 0.7)
    swollen = rng.random(count) < np.interp(radii_mm, (2, 7), (0.25, 0.9))
    rim_mm = canvas.tensor(np.where(ring, rng.uniform(1.2, 4, count), 99))[nearest] * (1 + 0.25 * canvas.noise(7)[0])
    canvas.paint_oedema(outside_mm, canvas.tensor(swollen * radii_mm * rng.uniform(0.4, 2, count))[nearest])
    signals = rng.uniform(*METASTASIS) * rng.uniform(0.92, 1.08, (count, 4))
    signal = canvas.tensor(signals.T)[:, nearest] * (1 + rng.uniform(0, 0.15) * canvas.noise(5))
    canvas.paint(canvas.inside(outside_mm, rng.uniform(0.15, 0.4)), signal, Tissue.ENHANCING)
    canvas.paint(
        canvas.inside(outside_mm + rim_mm.clamp(min=1), rng.uniform(0.2, 0.8)), rng.uniform(*NECROSIS), Tissue.NECROSIS
    )
    canvas.needed.add(T1C)
    return canvas


def graft(studio: Studio, donor: Case) -> Canvas:
    """Another head's tumour, turned and often shrunk, which gives small lesions in any place their real look."""
    assert donor.truth
    rng, tumour = studio.rng, donor.truth.points_mm[WHOLE]
    middle = np.median(donor.truth.points_mm[CORE] if len(donor.truth.points_mm[CORE]) else tumour, axis=0)
    scale = float(np.exp(rng.uniform(*np.log(GRAFT_SCALES))))
    radius_mm = scale * float(np.median(np.linalg.norm(tumour - middle, axis=1)))
    centre = rng.choice(studio.sites_mm(min(0.7 * radius_mm, 14)))
    canvas = studio.canvas(centre, pushed_mm=0.7 * radius_mm)

    turn = np.eye(4)
    turn[:3, :3] = Rotation.random(random_state=rng).as_matrix() / scale
    turn[:3, 3] = middle - turn[:3, :3] @ centre
    source = moved(canvas.points_mm, turn)
    channels, bounds = donor.images.at(source), donor.truth.bounds.at(source) * canvas.brain
    share = (1.6 * canvas.blurred(bounds[WHOLE], 1)).clamp(max=1) * canvas.brain * channels[BRAIN]
    canvas.paint(share, channels[:BRAIN] / channels[BRAIN].clamp(min=0.1), None)
    canvas.bounds = canvas.bounds * (1 - bounds[WHOLE]) + bounds
    return canvas


def _in_picture(picture: Tensor, points: Tensor) -> Tensor:
    where = points.reshape(1, 1, -1, 2) / REACH
    values = functional.grid_sample(picture[None], where, padding_mode="border", align_corners=False)
    return values.view(len(picture), *points.shape[:-1])
