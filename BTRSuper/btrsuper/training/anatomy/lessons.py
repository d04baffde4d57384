"""A registered head as the anatomy network learns from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from btrsuper.anatomy.network import SPACING_MM, levelled
from btrsuper.anatomy.registration import Registration, register_unaided
from btrsuper.anatomy.structures import HORNS, Structure
from btrsuper.findings.ventricles.measuring import find_ventricles
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import as_tensor, resample, shrink
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import CORE, Scan
from btrsuper.workflow.examination import Examination

RIGHTWARD_MM, LATERAL, MIDLINE, IN_CORE, BRAIN = range(5)  # the channels of `Lesson.labels`
SWELLING_BLUR_MM = 7.0
SKULL_BLUR_MM = 10.0


@dataclass(frozen=True, eq=False)
class Lesson:
    """Images and labels lie on `grid`, as float16. The fields that deform them are coarser."""

    grid: Grid
    images: dict[Scan, Tensor]
    labels: Tensor
    fluid: dict[Scan, float]  # the ventricles' brightness
    inward: Volume  # three channels: the way into the lateral ventricles, with a greatest length of 1
    freedom: Volume  # 0 at the skull, which nothing moves, and 1 deep in the brain
    mass_side: float  # from -1 if all of the abnormality is on the left to 1


def read_lesson(folder: Path, device: torch.device) -> Lesson | None:
    """A study without a mask is taken to have no tumour."""
    mask = find_image(folder, MASK)
    examination = Examination(read_study(find_sequences(folder), mask, binary=True), device=str(device))
    head = examination.head
    foreign = examination.foreign if mask else head.brain.with_array(np.zeros(head.brain.grid.shape, np.uint8))
    return lesson_from(head, foreign, register_unaided(head, foreign, device))


def lesson_from(head: Head, segmentation: Volume, registration: Registration) -> Lesson | None:
    """None if the registration is known to have failed, or the scan shows no ventricles."""
    ventricles = None if registration.failure else find_ventricles(head, segmentation, registration)
    if ventricles is None:
        return None
    grid = head.alignment.grid(SPACING_MM)

    def share(mask: np.ndarray, own: Grid) -> np.ndarray:
        return resample(Volume(mask, own.affine), grid).array

    rightward = registration.to_template(grid)[..., 0]
    lateral = share(np.isin(ventricles.found, list(HORNS.values())), ventricles.grid)
    midline = share(np.isin(ventricles.found, [Structure.THIRD_VENTRICLE, Structure.FOURTH_VENTRICLE]), ventricles.grid)
    core = share(np.isin(segmentation.array, CORE), segmentation.grid)
    brain = share(head.brain.array, head.brain.grid)
    images = {scan: levelled(image, grid) for scan, image in head.images.items()}
    deepest = lateral >= min(0.99, lateral.max())

    abnormal = share(segmentation.array > 0, segmentation.grid)
    return Lesson(
        grid,
        {scan: as_tensor(image).half() for scan, image in images.items()},
        torch.stack([as_tensor(label) for label in (rightward, lateral, midline, core, brain)]).half(),
        {scan: float(np.median(image[deepest])) for scan, image in images.items()},
        way_inward(Volume(lateral, grid.affine)),
        freedom_to_move(Volume(brain, grid.affine)),
        float((abnormal * np.sign(rightward)).sum() / max(abnormal.sum(), 1)),
    )


def way_inward(lateral_ventricles: Volume) -> Volume:
    """Three channels, along the head frame's axes."""
    blurred = shrink(lateral_ventricles, 2 * SPACING_MM, SWELLING_BLUR_MM)
    # The root evens out the pull of a ventricle's wide and narrow parts.
    slope = np.stack(np.gradient(np.sqrt(blurred.array.clip(min=0) + 0.02 * blurred.array.max() + 1e-9)))
    slope = np.tensordot(blurred.affine[:3, :3] / blurred.grid.spacing_mm, slope, 1).astype(np.float32)
    return blurred.with_array(slope / max(np.linalg.norm(slope, axis=0).max(), 1e-9))


def freedom_to_move(brain: Volume) -> Volume:
    padded = brain.grid.cropped(tuple(slice(-8, size + 8) for size in brain.grid.shape))
    depth = shrink(Volume(np.pad(brain.array, 8), padded.affine), 4, SKULL_BLUR_MM)
    return depth.with_array(np.clip((depth.array - 0.55) / 0.43, 0, 1))
