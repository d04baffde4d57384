"""Simulated meningiomas and metastases in real brains, for want of real ones with masks."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.formats.labels import LabelMap
from btrsuper.imaging.resampling import as_tensor, coordinates, resample, sample, to_sampling
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Sequence, Tissue
from btrsuper.simulation.simulator import (
    ABNORMAL,
    SIGNAL_ORDER,
    Mass,
    paint,
    stain,
    tissue_shares,
    write_synthetic_study,
)
from btrsuper.training.augmentation import smooth_noise
from btrsuper.training.cases import REPORT, find_examples, read_example
from btrsuper.training.compartments import depth_below_dura
from btrsuper.training.dictation import dictate

MIRROR = np.diag([-1.0, 1, 1, 1])
MOST_LEFT_OVER_ML = 0.02  # of a host's own tumour in the hemisphere that is kept
MENINGIOMA_SIGNAL = ABNORMAL | {Tissue.ENHANCING: (80, 190, 130, 140)}
SIGNAL_SD = {Tissue.NECROSIS: [0.2, 0.2, 0.2, 0.35], Tissue.EDEMA: [0.05, 0.05, 0.1, 0.1], Tissue.ENHANCING: [0.13] * 4}
TEXTURE_SD = 0.07
AT_SKULL_BASE, BASAL_SHARE = 0.5, 0.2  # that share of meningiomas lies in this lowest share of the dura
WARPS_MM = ((24, 2.5), (7, 0.8))  # wavelength and height of what makes an ellipsoid irregular
LEAST_TISSUE = 0.7  # of white matter's T1 signal; anything darker is fluid or cortex, which oedema spares

Images = Mapping[Sequence, Volume]


class Kind(StrEnum):
    TUMOUR_FREE = "tumour-free"
    MENINGIOMA = "meningioma"
    METASTASES = "metastases"


def simulate_studies(
    root: Path,
    out: Path,
    seed: int = 0,
    labels: LabelMap | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> int:
    """Write OUT/<kind>/<kind>-<number> with mask and report from each study that has a sound hemisphere; count them."""
    examples = [example for example in find_examples([root]) if example.mask]
    if any((out / kind).exists() for kind in Kind):
        raise InputError(f"{out} already holds simulated studies; choose another output folder.")
    hosts = 0
    for number, example in enumerate(examples):
        progress(f"Study {number + 1} of {len(examples)}")
        head, tissue, _ = read_example(example, labels)
        if set(head.images) != set(Sequence) or not (healthy := sound_half(head, tissue)):
            continue
        hosts += 1
        for index, kind in enumerate(Kind):
            rng = np.random.default_rng([seed, number, index])
            images, truth = implant(healthy, kind, head.alignment.head_to_template, rng)
            folder, to_world = out / kind / f"{kind}-{seed}-{number:04}", head.alignment.head_to_world
            images = {name: image.moved(to_world) for name, image in images.items()}
            write_synthetic_study(images, truth.moved(to_world), folder)
            with staged(folder) as scratch:
                (scratch / REPORT).write_text(dictate(truth, kind is Kind.MENINGIOMA, rng), encoding="utf-8")
    if not hosts:
        raise InputError(f"{root} has no study with four sequences, a mask and a hemisphere free of tumour; add one.")
    return hosts * len(Kind)


def sound_half(head: Head, tissue: np.ndarray) -> dict[Sequence, Volume] | None:
    """A tumour-free brain: the hemisphere without tumour and its mirror image. None if both have some."""
    grid = head.brain.grid
    right = coordinates(grid).numpy()[..., 0] > 0
    kept = min(right, ~right, key=lambda half: np.count_nonzero(tissue[half]))
    if np.count_nonzero(tissue[kept]) * grid.voxel_ml > MOST_LEFT_OVER_ML:
        return None
    own = head.brain.with_array(np.stack([head.brain.array, *(image.array for image in head.images.values())]))
    inside, *arrays = np.where(kept, own.array, resample(own.moved(MIRROR), grid).array)
    arrays = [array / inside.clip(min=0.5) * (inside > 0.5) for array in arrays]
    return {Sequence(name): head.brain.with_array(array) for name, array in zip(head.images, arrays, strict=True)}


def implant(
    healthy: Images, kind: Kind, head_to_template: np.ndarray, rng: Generator
) -> tuple[dict[Sequence, Volume], Volume]:
    """The four sequences with lesions of this kind, and their true segmentation."""
    t1 = healthy[Sequence.T1]
    brain = t1.with_array(t1.array > 0)
    depth = depth_below_dura(brain, head_to_template)
    low, high = np.percentile(t1.array[brain.array], [70, 90])
    white = (t1.array >= low) & (t1.array <= high)
    solid = t1.with_array(ndimage.gaussian_filter(t1.array, 1 / t1.grid.spacing_mm) > LEAST_TISSUE * low)

    masses = []
    if kind is Kind.MENINGIOMA:
        masses = [_meningioma(depth, rng)]
    elif kind is Kind.METASTASES:
        in_tissue = depth.with_array(depth.array * resample(solid, depth.grid, "nearest").array)
        masses = [_metastasis(in_tissue, 18 if index == 0 else 8, rng) for index in range(rng.integers(1, 9))]
    truth = _roughened(paint(masses, brain), rng) * brain.array
    truth[(truth == Tissue.EDEMA) & ~solid.array] = 0

    shares = tissue_shares(truth)
    typical = MENINGIOMA_SIGNAL if kind is Kind.MENINGIOMA else ABNORMAL
    signals = {tissue: typical[tissue] * np.exp(rng.normal(0, SIGNAL_SD[tissue], 4)) for tissue in shares}
    images = {}
    for channel, name in enumerate(SIGNAL_ORDER):
        image = healthy[name].array * (100 / np.median(healthy[name].array[white]))
        texture = _noise(t1, 5, rng) * TEXTURE_SD + rng.standard_normal(truth.shape, np.float32) * TEXTURE_SD / 3
        texture = np.exp(texture) * (image.clip(50, 150) / 100) ** 0.25  # the anatomy shows through a little
        images[name] = stain(image, shares, {tissue: signals[tissue][channel] * texture for tissue in shares}, brain)
    return images, brain.with_array(truth)


def _meningioma(depth: Volume, rng: Generator) -> Mass:
    """Mostly solid, and so near the dura that it has a base on it. At the skull base they are found smaller."""
    basal = rng.random() < AT_SKULL_BASE
    radius_mm = rng.uniform(6, 15) if basal else rng.uniform(7, 25)
    allowed = np.abs(depth.array - rng.uniform(0.45, 0.75) * radius_mm) <= 1.5
    if basal:
        heights_mm = coordinates(depth.grid).numpy()[..., 2]
        allowed &= heights_mm <= np.quantile(heights_mm[allowed], BASAL_SHARE)
    rim_mm = rng.uniform(0.5, 0.8) * radius_mm if rng.random() < 0.25 else np.inf
    edema_mm = rng.uniform(3, 14) * (rng.random() < (0.25 if basal else 0.6))
    return Mass(_somewhere(depth, allowed, rng), _radii(radius_mm, rng), rim_mm, edema_mm)


def _metastasis(depth: Volume, largest_radius_mm: float, rng: Generator) -> Mass:
    """Clear of the dura; a ring unless it is small."""
    radius_mm = np.exp(rng.uniform(np.log(2.5), np.log(largest_radius_mm)))
    centre = _somewhere(depth, depth.array >= min(radius_mm + 3, depth.array.max()), rng)
    rim_mm = rng.uniform(1.5, 4) if radius_mm > 4.5 and rng.random() < 0.8 else np.inf
    return Mass(centre, _radii(radius_mm, rng), rim_mm, rng.uniform(0.3, 1.3) * radius_mm * (rng.random() < 0.8))


def _somewhere(volume: Volume, allowed: np.ndarray, rng: Generator) -> tuple[float, float, float]:
    return tuple(rng.choice(volume.with_array(allowed).points_mm()))


def _radii(radius_mm: float, rng: Generator) -> tuple[float, float, float]:
    return tuple(radius_mm * np.exp(rng.normal(0, 0.12, 3)))


def _roughened(labels: Volume, rng: Generator) -> np.ndarray:
    if not labels.array.any():
        return labels.array
    offsets = [sum(height * _noise(labels, length, rng) for length, height in WARPS_MM) for _ in range(3)]
    matrix = as_tensor(to_sampling(labels.grid))
    where = (coordinates(labels.grid) + as_tensor(np.stack(offsets, axis=-1))) @ matrix[:3, :3].T + matrix[:3, 3]
    return sample(as_tensor(labels.array[None]), where, "nearest")[0].numpy().astype(np.uint8)


def _noise(like: Volume, wavelength_mm: float, rng: Generator) -> np.ndarray:
    knots = np.ceil(like.grid.spacing_mm * like.grid.shape / wavelength_mm).astype(int)
    return smooth_noise(like.grid.shape, knots, rng).numpy()
