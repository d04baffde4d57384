"""The study that a request carries, as the engine's own. Its images go by their nodes' names."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from btrsuper.apps.worker.exchange import get_volume
from btrsuper.apps.worker.messages import Image, Mask, SentStudy
from btrsuper.errors import InputError
from btrsuper.formats.image_file import MIN_SLICES, ImageFile, check_placement, check_shape
from btrsuper.formats.intensities import with_true_zero
from btrsuper.formats.labels import PAINTING_ORDER, LabelMap, as_segmentation, meanings_beside
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.workflow.examination import LEAST_SHARE_IN_BRAIN


@dataclass(frozen=True)
class NodeImage(ImageFile):
    @property
    def name(self) -> str:
        """All of it, though a node's name may hold a slash."""
        return str(self.path)


class ReceivedMask(NamedTuple):
    labels: Segmentation
    path: Path
    on_reference: bool


def received_scans(sent: SentStudy) -> Study:
    def read(image: Image) -> ImageFile:
        scan = _named(
            get_volume(image.file), image.name, MIN_SLICES, study_uid=image.study_uid, stated_slice_mm=image.slice_mm
        )
        return with_true_zero(scan)

    with ThreadPoolExecutor() as pool:
        return Study(dict(zip(sent.images, pool.map(read, sent.images.values()), strict=True)))


def received_mask(mask: Mask, study: Study) -> ReceivedMask:
    numbers = _named(get_volume(mask.file) if mask.file else _merged(mask, study), mask.name, least_slices=1)
    labels = as_segmentation(numbers, _meanings(mask))
    if mask.scheme:
        labels = labels.limited_to(mask.scheme.detail)
        labels = replace(labels, scheme=replace(labels.scheme, cavity=labels.scheme.cavity or mask.scheme.cavity))
    return ReceivedMask(labels, numbers.path, on_reference=mask.scheme is not None)


def _named(volume: Volume, name: str, least_slices: int, **about: Any) -> ImageFile:
    path = Path(f"“{name}”")
    check_shape(path, volume.array.shape, least_slices)
    check_placement(path, volume.grid)
    return NodeImage.of(path, volume, in_memory=True, **about)


def _meanings(mask: Mask) -> LabelMap | None:
    if mask.meanings:
        return mask.meanings
    return meanings_beside(mask.origin) if mask.origin else None


def _merged(mask: Mask, study: Study) -> Volume:
    """The segments' numbers in one volume, on the grid of the sequence that they were drawn on."""
    segments = list(mask.segments)
    if mask.meanings:
        segments = [one for tissue in PAINTING_ORDER for one in segments if mask.meanings[one.number] == tissue]
    parts = [get_volume(segment.file) for segment in segments]
    grids = [image.volume.grid for image in (study.reference, *study.images.values())]
    grid = next((one for one in grids if parts and one.shares_voxels(parts[0].grid)), grids[0])
    numbers = np.zeros(grid.shape, np.uint8)
    for segment, part in zip(segments, parts, strict=True):
        if grid.holds(part.points_mm()).mean() < LEAST_SHARE_IN_BRAIN:  # resampling would leave "no lesion"
            raise InputError(f"“{mask.name}” lies largely outside the images", "give the mask drawn on this study")
        box = grid.box_around(part.grid.corners_mm)
        numbers[box][resample_labels(part, grid.cropped(box)).array > 0] = segment.number
    return Volume(numbers, grid.affine)
