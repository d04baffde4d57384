"""Studies with masks, held in memory for training."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from btrsuper.anatomy.head import prepare_head
from btrsuper.errors import InputError
from btrsuper.imaging.labels import LabelMap
from btrsuper.imaging.recognition import MASK, find_image
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.study import find_sequences, read_study
from btrsuper.imaging.volume import Volume
from btrsuper.segmentation.inputs import BRAIN, Channels, Stage, at_resolution
from btrsuper.vocabulary import REGIONS

TISSUES = slice(BRAIN + 1, None)  # the channels that hold each voxel's share of labels 1, 2 and 3
CENTRES_PER_REGION = 2000


@dataclass(frozen=True)
class Case:
    """The network's channels followed by TISSUES, and head-frame points at which to centre patches."""

    volume: Volume
    gain: np.ndarray
    brain_points_mm: np.ndarray
    region_points_mm: list[np.ndarray]


def find_masks(root: Path) -> list[Path]:
    """The mask of every study folder directly under `root` that has one."""
    folders = sorted(path for path in root.glob("*") if path.is_dir())
    masks = [mask for folder in folders if (mask := find_image(folder, MASK))]
    if not masks:
        raise InputError(f"{root} has no study folder with a mask; put each study and its seg.nii.gz in a folder.")
    return masks


def load_case(mask: Path, labels: LabelMap | None, stage: Stage) -> Case:
    study = read_study(find_sequences(mask.parent), mask, labels)
    assert study.mask is not None
    head = prepare_head(study)
    channels = Channels.of(head)
    tissue = resample_labels(study.mask.moved(head.alignment.world_to_head), head.brain.grid).array
    stack = np.concatenate([channels.volume.array, [tissue == label for label in (1, 2, 3)]])
    volume = at_resolution(head.brain.with_array(stack), stage)

    def spread(region: np.ndarray) -> np.ndarray:
        points = head.brain.with_array(region).points_mm()
        return points[:: len(points) // CENTRES_PER_REGION + 1].copy()

    regions = [np.isin(tissue, members) for members in REGIONS.values()]
    return Case(
        volume.with_array(volume.array.astype(np.float16)),
        channels.gain,
        spread(head.brain.array),
        [spread(region) for region in regions if region.any()],
    )
