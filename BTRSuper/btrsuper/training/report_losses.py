"""MS-RSuper's losses (Ge, Huang and Liu) and the R-Super baseline, for one view of a study that has a report.

Each is 0, with no gradient, where the report is silent or the prediction agrees with it. Sizes and counts are read off
the thresholded prediction, as in the paper; their gradient goes to the voxels whose change would mend the error.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import bounding_box
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import CORE, REGIONS, Tissue
from btrsuper.segmentation.signature import STANDARD, Signature
from btrsuper.training.compartments import DURAL_MM
from btrsuper.training.pieces import LEAST_ML, find_pieces
from btrsuper.training.recipe import Loss

FINDINGS = {
    "lesion": REGIONS["whole"],
    "enhancing": (Tissue.ENHANCING,),
    "edema": (Tissue.EDEMA,),
    "necrosis": (Tissue.NECROSIS,),
}
PRESENT, ABSENT = 0.6, 0.3  # probabilities beyond which a finding needs no more pushing
SIZE_TOLERANCE = 0.15  # and one voxel
VOLUME_TOLERANCE = 0.1
REACH_MM = 4.0  # how far from a lesion it may grow in one step, and how far a new one keeps away
TINY = 1e-6


@dataclass(frozen=True)
class View:
    """A prediction on a grid whose axes are the head's, perhaps mirrored and scaled, with what is known of its voxels.

    `probabilities` are shaped (label, x, y, z). `allowed` is the brain on the reported side. `sized` is the key of
    REGIONS that the report's sizes measure.
    """

    probabilities: Tensor
    spacing_mm: np.ndarray
    allowed: np.ndarray
    depth_mm: np.ndarray
    sized: str = "core"
    signature: Signature = STANDARD

    @cached_property
    def voxel_ml(self) -> float:
        return float(np.prod(self.spacing_mm)) / 1000

    def of(self, labels: tuple[Tissue, ...]) -> Tensor:
        return self.probabilities[self.signature.channels_of(labels)].sum(0).clamp(TINY, 1 - TINY)

    def pieces(self, probability: Tensor) -> tuple[np.ndarray, int]:
        return find_pieces((probability > 0.5).cpu().numpy(), self.voxel_ml)

    def likeliest(self, probability: Tensor, where: np.ndarray) -> Tensor:
        """The probabilities of the likeliest spot, large enough to count as a lesion, that lies in `where`."""
        reach = np.ceil(np.cbrt(1000 * LEAST_ML) / self.spacing_mm / 2).astype(int)
        ranked = ndimage.uniform_filter(probability.detach().cpu().numpy(), 2 * reach + 1, mode="constant")
        centre = np.unravel_index(np.argmax(np.where(where, ranked, -1)), where.shape)
        spot = probability[tuple(slice(max(at - by, 0), at + by + 1) for at, by in zip(centre, reach, strict=True))]
        return spot.flatten().topk(min(int(np.ceil(2 * LEAST_ML / self.voxel_ml)), spot.numel())).values


def existence_loss(view: View, cues: Cues) -> Tensor:
    """A finding that is reported fills at least a small spot, and one that is denied is nowhere."""
    total = _nothing(view)
    for name, present in cues.present.items():
        probability = view.of(FINDINGS[name])
        if not present:
            error = functional.relu(np.log(1 - ABSENT) - (-probability).log1p()).sum() * view.voxel_ml
        elif view.pieces(probability)[1]:
            continue
        else:
            error = functional.relu(np.log(PRESENT) - view.likeliest(probability, view.allowed).log()).mean()
        total = total + cues.certainty.get(name, 1) * error.log1p()  # so that one wrong report cannot rule a step
    return total


def size_loss(view: View, cues: Cues) -> Tensor:
    """The relative error of the largest lesion's extents beyond a tolerance. No other lesion is touched."""
    if not cues.largest_size_mm:
        return _nothing(view)
    probability, weight = view.of(REGIONS[view.sized]), cues.certainty.get("size", 1)
    pieces, count = view.pieces(probability)
    if not count:
        return weight * _raising(1.0, view.likeliest(probability, view.allowed))
    reach = np.maximum(np.rint(REACH_MM / view.spacing_mm), 1).astype(int)
    box = bounding_box(pieces == 1, reach)
    lesion, local = pieces[box] == 1, probability[box]
    extents = np.array([side.stop - side.start for side in bounding_box(lesion)]) * view.spacing_mm

    total = _nothing(view)
    for axis, reported_mm, error in size_errors(extents, cues.largest_size_mm, view.spacing_mm.max()):
        share = abs(error) / len(cues.largest_size_mm)
        if error > 0:
            beyond = lesion & ~_fullest_slab(lesion, axis, round(reported_mm / view.spacing_mm[axis]))
            total = total + _raising(share, 1 - local[torch.from_numpy(beyond)])
        elif error < 0:
            ahead = ndimage.maximum_filter1d(lesion, 2 * reach[axis] + 1, axis) & (pieces[box] == 0)
            shell = local[torch.from_numpy(ahead & (view.depth_mm[box] > 0))]
            total = total + _raising(share, shell.topk(len(shell) // 2).values)
    return weight * total


def size_errors(extents_mm: np.ndarray, reported_mm: list[float], voxel_mm: float) -> list[tuple[int, float, float]]:
    """Axis, reported size and signed relative error beyond the tolerance. Reports rarely say which axis is which."""
    errors = []
    for axis, size in zip(np.argsort(-extents_mm), sorted(reported_mm, reverse=True), strict=False):
        excess = max(abs(extents_mm[axis] - size) - SIZE_TOLERANCE * size - voxel_mm, 0) / max(size, voxel_mm)
        errors.append((int(axis), size, float(np.copysign(min(excess, 1), extents_mm[axis] - size))))
    return errors


def count_loss(view: View, cues: Cues) -> Tensor:
    """The share of the least count that is missing. Cores that share their oedema count apart."""
    if not cues.min_count:
        return _nothing(view)
    whole, core = view.of(REGIONS["whole"]), view.of(CORE)
    (pieces, count), (_, cores) = view.pieces(whole), view.pieces(core)
    if (missing := cues.min_count - max(count, cores)) <= 0:
        return _nothing(view)
    near = ndimage.maximum_filter(pieces > 0, 2 * np.ceil(2 * REACH_MM / view.spacing_mm).astype(int) + 1)
    spot = view.likeliest(whole, view.allowed & ~near)
    return cues.certainty.get("count", 1) * _raising(missing / cues.min_count, spot)


def prior_loss(view: View, cues: Cues) -> Tensor:
    """Core in the wrong compartment. A mass with a dural base is extra-axial however far it indents the brain."""
    if not cues.compartment:
        return _nothing(view)
    core = view.of(CORE)
    wrong = misplaced((core > ABSENT).cpu().numpy(), view.depth_mm, cues)
    error = -(-core[torch.from_numpy(wrong)]).log1p().sum() * view.voxel_ml
    return cues.certainty.get("compartment", 1) * error.log1p()


def misplaced(core: np.ndarray, depth_mm: np.ndarray, cues: Cues) -> np.ndarray:
    """The pieces that lie wholly in the parenchymal mask, if extra-axial, or else wholly in the dural one."""
    pieces, count = ndimage.label(core, NEIGHBOURS_26)
    right = depth_mm <= DURAL_MM if cues.compartment == "extra-axial" else depth_mm > DURAL_MM
    wrong = np.bincount(pieces[right], minlength=count + 1) == 0
    wrong[0] = False
    return wrong[pieces]


def volume_loss(view: View, cues: Cues) -> Tensor:
    """R-Super (Bassi et al. 2025): all tumour together has the volume of the reported ellipsoids, and no more."""
    if not (sizes := cues.largest_size_mm):
        return _nothing(view)
    reported_ml = max(cues.min_count, 1) * math.pi / 6 * math.prod(sizes) ** (3 / len(sizes)) / 1000
    summed_ml = view.of(REGIONS[view.sized]).sum() * view.voxel_ml
    return functional.relu((summed_ml - reported_ml).abs() / (summed_ml + reported_ml) - VOLUME_TOLERANCE)


LOSSES = {
    Loss.EXISTENCE: existence_loss,
    Loss.SIZE: size_loss,
    Loss.COUNT: count_loss,
    Loss.PRIOR: prior_loss,
    Loss.VOLUME: volume_loss,
}


def _raising(error: float, probabilities: Tensor) -> Tensor:
    """A loss whose value is `error`, and whose gradient raises these probabilities in proportion to it."""
    surprise = -probabilities.log().sum() / max(len(probabilities), 1)
    return error * (1 + surprise - surprise.detach())


def _fullest_slab(lesion: np.ndarray, axis: int, thickness: int) -> np.ndarray:
    others = tuple(other for other in range(3) if other != axis)
    profile = lesion.sum(others)
    start = np.convolve(profile, np.ones(max(thickness, 1)), "valid").argmax()
    slices = np.arange(len(profile))
    return np.expand_dims((slices >= start) & (slices < start + thickness), others)


def _nothing(view: View) -> Tensor:
    return view.probabilities.new_zeros(())
