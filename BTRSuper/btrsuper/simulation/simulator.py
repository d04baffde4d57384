"""Synthetic studies whose tumours and midline shift are known: the template, bowed, with lesions painted in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from btrsuper.files import staged
from btrsuper.formats.reading import SYNTHETIC_MARK
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import coordinates, sample_at
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.template import template
from btrsuper.schema.terms import Sequence, Tissue

SEPTUM_MM = (4.0, 12.0)  # y and z of the middle of the template's septum pellucidum
BOW_FULL_MM, BOW_GONE_MM = 18.0, 70.0  # along x

SIGNAL_ORDER = (Sequence.T1, Sequence.T1C, Sequence.T2, Sequence.FLAIR)
# Signal with normal white matter at 100, in that order. The template's grey values pick the tissue.
_HEALTHY = {0: (0, 0, 0, 0), 75: (35, 38, 250, 35), 165: (76, 84, 140, 120), 220: (100, 100, 100, 100)}
ABNORMAL = {
    Tissue.NECROSIS: (55, 58, 225, 140),
    Tissue.EDEMA: (78, 82, 185, 185),
    Tissue.ENHANCING: (74, 195, 160, 165),
}
NOISE = 2.5


@dataclass(frozen=True)
class Mass:
    """An ellipsoid in template millimetres. A rim of 0 does not enhance; one as thick as the mass is solid."""

    centre_mm: tuple[float, float, float]
    radii_mm: tuple[float, float, float]
    rim_mm: float = 5.0
    edema_mm: float = 8.0


def bow(volume: Volume, shift_mm: float, peak_mm: tuple[float, float] = SEPTUM_MM) -> np.ndarray:
    """Where to sample a brain that lies along the head's axes so as to push its plane x = 0 sideways.

    The push is exactly `shift_mm` (positive is rightward) at y, z = `peak_mm`, and dies away at the brain's front and
    top, where the falx is fixed.
    """

    def bump(distance: np.ndarray) -> np.ndarray:
        return np.cos(np.pi / 2 * np.clip(np.abs(distance), 0, 1)) ** 2

    points = coordinates(volume.grid).numpy()
    x, y, z = np.moveaxis(points, -1, 0)
    lateral = bump((np.abs(x) - BOW_FULL_MM).clip(min=0) / (BOW_GONE_MM - BOW_FULL_MM))
    forward, upward = y - peak_mm[0], z - peak_mm[1]
    section = (volume.array > 0) & (np.abs(x) < 3)
    front_mm, top_mm = forward[section & (np.abs(upward) < 1)].max(), upward[section & (np.abs(forward) < 1)].max()
    x -= shift_mm * lateral * bump(np.hypot(forward / front_mm, upward / top_mm))
    return points


def paint(masses: Iterable[Mass], brain: Volume) -> Volume:
    """The masses as Tissue labels. One's oedema never covers another's core."""
    labels = np.zeros(brain.grid.shape, np.uint8)
    for mass in masses:
        radii, centre = np.array(mass.radii_mm), np.array(mass.centre_mm)
        box = brain.grid.box_around(centre + np.outer([-1, 1], radii + mass.edema_mm))
        offsets, local = coordinates(brain.grid.cropped(box)).numpy() - centre, labels[box]
        whole, core, inner = (
            np.square(offsets / (radii + grown_mm).clip(min=1e-3)).sum(axis=-1) < 1
            for grown_mm in (mass.edema_mm, 0, -mass.rim_mm)
        )
        local[whole & (local == 0)] = Tissue.EDEMA
        local[core] = Tissue.ENHANCING
        if mass.rim_mm < radii.min():
            local[inner] = Tissue.NECROSIS
    return brain.with_array(labels * brain.array)


def tissue_shares(labels: np.ndarray) -> dict[Tissue, np.ndarray]:
    """Each abnormal tissue's share of every voxel, with edges as soft as a scanner's."""
    return {tissue: ndimage.gaussian_filter((labels == tissue).astype(np.float32), 0.7) for tissue in ABNORMAL}


def stain(
    image: np.ndarray, shares: Mapping[Tissue, np.ndarray], signals: Mapping[Tissue, np.ndarray], brain: Volume
) -> Volume:
    """The image, whose white matter is at 100, with each tissue's signal mixed in by its share."""
    mixed = image + sum(share * (signals[tissue] - image) for tissue, share in shares.items())
    return brain.with_array((10 * mixed.clip(1, 3000) * brain.array).astype(np.int16))


def simulate(masses: Iterable[Mass], shift_mm: float = 0.0, seed: int = 0) -> tuple[dict[Sequence, Volume], Volume]:
    """Four skull-stripped sequences and their true segmentation."""
    rng = np.random.default_rng(seed)
    anatomy = template().with_array(sample_at(template(), bow(template(), shift_mm)))
    brain = anatomy.with_array(anatomy.array > min(grey for grey in _HEALTHY if grey) / 4)
    truth = paint(masses, brain)
    shares, images = tissue_shares(truth.array), {}
    for channel, name in enumerate(SIGNAL_ORDER):
        image = np.interp(anatomy.array, list(_HEALTHY), [signal[channel] for signal in _HEALTHY.values()])
        noise = NOISE * rng.standard_normal(image.shape, np.float32)
        signals = {tissue: signal[channel] + noise for tissue, signal in ABNORMAL.items()}
        images[name] = stain(image + noise, shares, signals, brain)
    return images, truth


def write_synthetic_study(images: dict[Sequence, Volume], truth: Volume, folder: Path) -> None:
    """Each file's header says that it is synthetic, and so does every result made from it."""
    with staged(folder) as scratch:
        for name, volume in [*images.items(), ("true_mask", truth)]:
            write_volume(volume, scratch / f"synthetic_{name}.nii.gz", SYNTHETIC_MARK)
