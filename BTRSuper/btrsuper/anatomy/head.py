"""A study brought into the head frame, which is all that later steps see of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.alignment import Alignment, align
from btrsuper.errors import InputError
from btrsuper.imaging.study import Study
from btrsuper.imaging.volume import Volume, bounding_box
from btrsuper.vocabulary import Sequence

BRAIN_ML = (600, 2300)  # adult brains, with room for a generous mask; a head with its scalp has over 2,500
MARGIN_MM = 4
SWAPPED_SKEW = 0.6  # in 82 real studies T1c exceeds T1 at least 0.94 times as far as it falls short of it


@dataclass(frozen=True)
class Head:
    """Skull-stripped images and their brain mask: the study's own voxels, cropped, with head-frame affines."""

    images: Mapping[Sequence, Volume]
    brain: Volume
    reference_sequence: Sequence
    alignment: Alignment


def prepare_head(study: Study, alignment: Alignment | None = None) -> Head:
    """An `alignment` from an earlier run on this study is used as it is."""
    images = _coregistered(study)
    brain = _brain_mask(study, images)
    box = bounding_box(brain.array, MARGIN_MM / brain.grid.spacing_mm)
    brain = brain.cropped(box)
    brain = brain.with_array(np.ascontiguousarray(brain.array))
    images = {name: brain.with_array(image.array[box].astype(np.float32, order="C")) for name, image in images.items()}
    _refuse_swapped_contrast(study, images)
    try:
        alignment = alignment or align(images[study.reference_sequence], brain)
    except np.linalg.LinAlgError as error:
        raise InputError(f"{study.reference.path} does not look like a brain; check the file.") from error
    to_head = alignment.world_to_head
    moved = {name: image.moved(to_head) for name, image in images.items()}
    return Head(moved, brain.moved(to_head), study.reference_sequence, alignment)


def _coregistered(study: Study) -> dict[Sequence, Volume]:
    """The sequences on the reference's grid."""
    for image in study.images.values():
        if not image.volume.grid.matches(study.reference.volume.grid):
            raise InputError(
                f"{image.path} is not on the grid of {study.reference.path.name}; co-register the sequences first."
            )
    return {name: image.volume for name, image in study.images.items()}


def _brain_mask(study: Study, images: Mapping[Sequence, Volume]) -> Volume:
    """Where a skull-stripped study has signal."""
    reference = images[study.reference_sequence]
    brain = np.zeros_like(reference.array, dtype=bool)
    for name, image in images.items():
        signal = image.array != 0
        signal_ml = np.count_nonzero(signal) * image.grid.voxel_ml
        least_ml = BRAIN_ML[0] if name is study.reference_sequence else BRAIN_ML[0] / 2
        if not least_ml <= signal_ml <= BRAIN_ML[1]:
            raise InputError(
                f"{study.images[name].path} has {signal_ml:,.0f} mL of signal, so it is not a whole skull-stripped "
                "brain on a background of zeros; strip the skull and check the voxel size."
            )
        if np.count_nonzero(image.array < 0) > 0.1 * np.count_nonzero(signal):
            raise InputError(
                f"{study.images[name].path} has been normalised to negative values; give the scanner's intensities."
            )
        brain |= signal
    return reference.with_array(brain)


def _refuse_swapped_contrast(study: Study, images: Mapping[Sequence, Volume]) -> None:
    """Contrast brightens vessels and darkens nothing. Swapped, an enhancing tumour would read as non-enhancing."""
    if Sequence.T1C not in images:
        return
    steps = tuple(slice(None, None, max(round(2 / mm), 1)) for mm in images[Sequence.T1].grid.spacing_mm)
    before, after = images[Sequence.T1].array[steps], images[Sequence.T1C].array[steps]
    interior = ndimage.binary_erosion((before > 0) & (after > 0), iterations=3)
    if not interior.any():
        return
    before, after = before[interior], after[interior]
    low, middle, high = np.percentile(after / np.median(after) - before / np.median(before), [0.2, 50, 99.8])
    t1, t1c = study.images[Sequence.T1].path, study.images[Sequence.T1C].path
    if low == high:
        raise InputError(f"{t1c} is the same image as {t1.name}; give the scans from before and after contrast.")
    if high - middle < SWAPPED_SKEW * (middle - low):
        raise InputError(f"{t1} enhances and {t1c.name} does not; swap them.")
