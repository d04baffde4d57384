"""A lesion's signal, relative to normal white matter on the same sequence.

No data validates the rules that rest on it, so all that they give are estimates.
"""

from typing import NamedTuple

import numpy as np

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.structures import WHITE_MATTER
from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters, sample_at
from btrsuper.imaging.shapes import most_central, surface
from btrsuper.schema.terms import Sequence

DOUBT = "unvalidated rule on signal"
NEAR_MM, FAR_MM = 1.5, 4.0  # to either side of a margin


class Margin(NamedTuple):
    sharpness: float  # the share of the fall in signal across it that happens within NEAR_MM
    roughness: float  # its surface over that of the same shape smoothed
    shown_by: np.ndarray


def white_level(study: StudyEvidence, name: Sequence) -> float:
    """In a slab that misses the normal white matter, all of its brain stands in."""
    image = study.head.images[name]
    values = sample_at(image, study.once(_white_matter))
    return float(np.median(values[values > 0] if (values > 0).any() else image.array[image.array > 0]))


def signal_at(evidence: Evidence, name: Sequence, points: np.ndarray) -> np.ndarray:
    return sample_at(evidence.study.head.images[name], points) / evidence.study.once(white_level, name)


def margin_of(evidence: Evidence, mask: np.ndarray, name: Sequence) -> Margin:
    """Of a mask on the grid of the evidence's tumour."""
    shape = evidence.tumour.volume.with_array(mask).tight(margin=4)
    edge, smooth = surface(shape.array), shape.with_array(blurred(shape.array, 2.0))
    points = shape.with_array(edge).points_mm()
    inward = np.stack([sample_at(smooth, points + step) - sample_at(smooth, points - step) for step in np.eye(3)], 1)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True).clip(min=1e-6)
    depths_mm = np.array([FAR_MM, NEAR_MM, -NEAR_MM, -FAR_MM])[:, None, None] - 0.5
    profile = signal_at(evidence, name, points + depths_mm * inward)
    in_brain = (profile > 0).all(axis=0)
    deep, inner, outer, far = np.median(profile[:, in_brain], axis=1) if in_brain.any() else np.zeros(4)
    sharpness = np.clip((inner - outer) / max(max(deep, inner) - min(far, outer), 1e-3), 0, 1)
    roughness = edge.sum() / max(surface(smooth.array > 0.5).sum(), 1)
    return Margin(float(sharpness), float(roughness), most_central(points)[None])


def blurred(array: np.ndarray, sigma_mm: float) -> np.ndarray:
    return filter_axes(as_tensor(array), gaussian_filters(array.shape[-3:], sigma_mm)).numpy()


def _white_matter(study: StudyEvidence) -> np.ndarray:
    grid = study.head.alignment.grid(4.0)
    white = np.isin(look_up(Layer.STRUCTURES, study.registration.to_template(grid)), WHITE_MATTER)
    points = grid.to_mm(np.argwhere(white))
    return points[sample_at(study.tumour.volume, points) == 0]
