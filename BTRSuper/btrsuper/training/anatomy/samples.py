"""One piece of a made-up head, in a made-up contrast, with its truth."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from btrsuper.anatomy.network import HALF_WIDTH_MM, SPACING_MM
from btrsuper.imaging.resampling import as_tensor, coordinates, filter_axes, gaussian_matrix
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import Sequence
from btrsuper.training.anatomy.distortion import Mass, distort, values_at
from btrsuper.training.anatomy.lessons import BRAIN, IN_CORE, LATERAL, MIDLINE, RIGHTWARD_MM, Lesson
from btrsuper.training.anatomy.noise import smooth_noise

PIECE_MM = (2 * HALF_WIDTH_MM, 128, 96)
SIDE_SOFTNESS_MM = 1.0
CORE_WEIGHT = 0.2  # inside a real tumour the registration only interpolates
AS_CT, MIXED, CAVITY, THICK, CUT_OFF = 0.12, 0.2, 0.15, 0.4, 0.1  # chances
# A T1's brightness, and a CT's where it has that; both have a median of 1.
T1_GREYS, CT_GREYS = (0, 0.35, 0.55, 0.9, 1.2, 2), (0.1, 0.2, 0.6, 1.12, 0.88, 0.88)


class Sample(NamedTuple):
    image: Tensor
    head_mm: Tensor
    truth: Tensor  # a share of the voxel for each of the network's outputs
    side_weight: Tensor


def draw_sample(lesson: Lesson, rng: np.random.Generator) -> Sample:
    low = np.array([-HALF_WIDTH_MM, rng.triangular(-120, -72, -40), rng.triangular(-80, -24, -4)])
    head_mm = coordinates(Grid.spanning(low, low + PIECE_MM, SPACING_MM))
    distortion = distort(lesson, head_mm, rng)
    source, fluid = _contrast(lesson, rng)
    moved = values_at(torch.cat([source[None], lesson.labels.float()]), lesson.grid, distortion.source_mm)
    image, labels = moved[0], moved[1:]
    rightward, lateral, midline, brain = labels[RIGHTWARD_MM], labels[LATERAL], labels[MIDLINE], labels[BRAIN]
    rightward = rightward / torch.gradient(rightward, spacing=SPACING_MM, dim=0)[0].clamp(0.2, 3)  # as a distance

    if distortion.swollen:  # stretching blurs a ventricle's walls
        lateral = torch.sigmoid(12 * (lateral - 0.4)) * (lateral > 0.05)
        beside_septum = (rightward.abs() / SPACING_MM - 0.5).clamp(0, 1)
        image = image.lerp(torch.tensor(fluid), lateral * beside_septum * rng.uniform(0.6, 1))
    mass, is_cavity = distortion.mass, False
    if mass is None and rng.random() < CAVITY:
        mass, is_cavity = Mass(as_tensor(rng.uniform((-45, -70, -20), (45, 50, 50))), rng.uniform(8, 26)), True
    if mass is not None:
        inside, painted = _lesion(mass, is_cavity, head_mm, rightward, image, fluid, rng)
        image = image.lerp(painted, brain)
        lateral, midline = lateral * (1 - inside), midline * (1 - inside)

    image = _as_scanned(image, brain, head_mm, rng)
    truth = torch.stack([torch.sigmoid(rightward / SIDE_SOFTNESS_MM), lateral, midline])
    side_weight = brain * (1 - (1 - CORE_WEIGHT) * labels[IN_CORE])
    if rng.random() < 0.5:
        image, truth, side_weight = image.flip(0), truth.flip(1), side_weight.flip(0)
        truth[0] = 1 - truth[0]
    return Sample(image, head_mm, truth, side_weight)


def _contrast(lesson: Lesson, rng: np.random.Generator) -> tuple[Tensor, float]:
    """A whole image, and fluid's brightness in it."""
    if Sequence.T1 in lesson.images and rng.random() < AS_CT:
        t1, fluid = lesson.images[Sequence.T1].float().numpy(), lesson.fluid[Sequence.T1]
        stretched = 1 + (t1 - 1) * (1 - T1_GREYS[1]) / max(1 - fluid, 0.2) * (t1 < 1) + (t1 - 1) * (t1 >= 1)
        grain = 1 + rng.uniform(0.02, 0.08) * rng.standard_normal(t1.shape, np.float32)
        return as_tensor(np.interp(stretched, T1_GREYS, CT_GREYS) * grain) * lesson.labels[BRAIN], CT_GREYS[1]
    scans = list(lesson.images)
    first, second = (scans[index] for index in rng.integers(len(scans), size=2))
    share = rng.uniform(0, 0.3) if rng.random() < MIXED else 0.0
    image = lesson.images[first].float().lerp(lesson.images[second].float(), share)
    return image, (1 - share) * lesson.fluid[first] + share * lesson.fluid[second]


def _lesion(
    mass: Mass,
    is_cavity: bool,
    head_mm: Tensor,
    rightward: Tensor,
    image: Tensor,
    fluid: float,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """Where a ragged lesion lies, and the image with it. Most stay on their own side, and some grow across."""
    ragged, mottle = smooth_noise(rng, image.shape, 8)[0], smooth_noise(rng, image.shape, rng.uniform(2, 5))[0]
    depth_mm = mass.radius_mm * (1 + 0.15 * ragged) - (head_mm - mass.centre_mm).norm(dim=-1)
    crossing_mm = rng.uniform(0, 25) if rng.random() < 0.3 else -1.0
    depth_mm = torch.minimum(depth_mm, rightward * mass.centre_mm[0].sign() + crossing_mm)
    inside = torch.sigmoid(depth_mm / rng.uniform(0.4, 1.5))
    if is_cavity:
        return inside, image.lerp(fluid * (1 + 0.04 * mottle), inside)
    rim, centre, oedema = np.exp(rng.uniform((-0.4, -0.9, -0.3), (0.8, 0.8, 0.5)))
    halo = torch.sigmoid((depth_mm + rng.uniform(0, 15) * (1 + mottle / 2)) / 2) * (rightward * mass.centre_mm[0] > 0)
    image = image * (1 + (oedema - 1) * halo * ((image - 1).abs() < 0.35))
    necrotic = torch.sigmoid(depth_mm - rng.uniform(2, 20) + 3 * mottle)
    return inside, image.lerp((rim + (centre - rim) * necrotic) * (1 + rng.uniform(0, 0.15) * mottle), inside)


def _as_scanned(image: Tensor, brain: Tensor, head_mm: Tensor, rng: np.random.Generator) -> Tensor:
    """With another gamma, shading, thick slices, noise, and perhaps a field of view that ends too soon."""
    shading = torch.exp(rng.uniform(0, 0.2) * smooth_noise(rng, image.shape, 24)[0] + rng.normal(0, 0.06))
    image = image.clamp(min=1e-4) ** np.exp(rng.normal(0, 0.2)) * shading
    if rng.random() < THICK:
        axis, step = int(rng.choice(3, p=(0.1, 0.15, 0.75))), rng.uniform(3, 8) / SPACING_MM
        size = image.shape[axis]
        centres = np.arange(-rng.uniform(0, step), size + step, step).clip(0, size - 1)
        centres = np.unique(centres)
        spread = np.stack([np.interp(np.arange(size), centres, unit) for unit in np.eye(len(centres))], axis=1)
        matrices = [torch.eye(own) for own in image.shape]
        matrices[axis] = as_tensor(spread @ gaussian_matrix(size, 0.33 * step, centres))
        image = filter_axes(image, matrices)
    image = image + rng.uniform(0, 0.05) * as_tensor(rng.standard_normal(image.shape, np.float32)) * brain
    if rng.random() < CUT_OFF:
        image = image * ((head_mm[..., 2] > rng.uniform(-70, -30)) & (head_mm[..., 2] < rng.uniform(50, 90)))
    return image
