"""Studies with a mask, a report, both or neither, held in memory for training."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.labels import LabelMap
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import antialiased, resample_labels
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import Channels, Stage
from btrsuper.segmentation.outcome import predicted_regions
from btrsuper.segmentation.signature import STANDARD, Signature
from btrsuper.training.compartments import depth_below_dura
from btrsuper.workflow.examination import Examination

if TYPE_CHECKING:
    from btrsuper.language.parsing import Cues

REPORT = "report.txt"
CENTRES_PER_REGION = 2000
UNKNOWN = 255  # a label for voxels that teach nothing


@dataclass(frozen=True)
class Example:
    """A study folder, and what there is to learn from."""

    folder: Path
    mask: Path | None
    cues: "Cues | None"


@dataclass(frozen=True)
class Case:
    """A study in the head frame, at a stage's resolution.

    `images` are the signature's inputs. `shares` is each voxel's share of the signature's labels, with UNKNOWN in the
    background's place, and None without a mask. A cavity is background to a network that has no label for it.
    Patches are centred on the points. `complete` means that no patch may leave a sequence out.
    """

    images: Volume
    gain: np.ndarray
    depth_mm: Volume
    brain_points_mm: np.ndarray
    synthetic: bool
    cues: "Cues | None" = None
    shares: Volume | None = None
    region_points_mm: tuple[np.ndarray, ...] = ()
    complete: bool = False
    signature: Signature = STANDARD

    @property
    def bounds_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """Opposite corners of the brain's box."""
        points = self.depth_mm.points_mm()
        return points.min(axis=0).round() - 1, points.max(axis=0).round() + 1

    def labelled(self, labels: Volume, stage: Stage) -> "Case":
        around = labels.tight(8) if labels.array.any() else labels.cropped((slice(0, 8),) * 3)
        order = [UNKNOWN if label is Tissue.BACKGROUND else label for label in self.signature.labels]
        shares = around.with_array(np.stack([around.array == label for label in order]))
        shares = antialiased(shares, stage.spacing_mm)
        members = predicted_regions(self.signature.scheme).values()
        regions = [around.with_array(np.isin(around.array, own)) for own in members]
        points = tuple(_spread(region) for region in regions if region.array.any())
        return replace(self, shares=shares.with_array(shares.array.astype(np.float16)), region_points_mm=points)


def find_examples(roots: Iterable[Path], cues: "Mapping[str, Cues] | None" = None) -> list[Example]:
    """Every folder directly under the roots. Its report is the one that `cues` has under its name, or its REPORT."""
    examples = []
    for root in roots:
        folders = sorted(path for path in root.glob("*") if path.is_dir() and not path.name.startswith("."))
        if not folders:
            raise InputError(f"{root} has no study folder; put each study, with its mask or report, in a folder.")
        for folder in folders:
            own = (cues or {}).get(folder.name)
            if own is None and (folder / REPORT).is_file():
                from btrsuper.language.parsing import read_cues

                [own] = read_cues(folder / REPORT).values()
            examples.append(Example(folder, find_image(folder, MASK), own))
    names = Counter(example.folder.name for example in examples)
    if repeated := [name for name in cues or {} if names[name] > 1]:
        raise InputError(f"Two studies are named {repeated[0]}, so its report could be either's; rename one.")
    return examples


def read_example(example: Example, labels: LabelMap | None) -> tuple[Head, np.ndarray, bool]:
    """The head, its Tissue labels (all 0 without a mask), and whether it is synthetic."""
    study = read_study(find_sequences(example.folder), example.mask, labels)
    examination = Examination(study, device="cpu")
    grid = examination.head.brain.grid
    tissue = resample_labels(examination.segmentation, grid).array if study.mask else np.zeros(grid.shape, np.uint8)
    return examination.head, tissue, study.reference.synthetic


def load_case(example: Example, labels: LabelMap | None, stage: Stage, signature: Signature = STANDARD) -> Case:
    return as_case(example, *read_example(example, labels), stage, signature)


def as_case(
    example: Example, head: Head, tissue: np.ndarray, synthetic: bool, stage: Stage, signature: Signature = STANDARD
) -> Case:
    channels = Channels.of(head, signature.inputs)
    images = antialiased(channels.volume, stage.spacing_mm)
    depth = depth_below_dura(head.brain, head.alignment.head_to_template)
    case = Case(
        images.with_array(images.array.astype(np.float16)),
        channels.gain,
        depth,
        _spread(depth),
        synthetic,
        example.cues,
        signature=signature,
    )
    return case.labelled(head.brain.with_array(tissue), stage) if example.mask else case


def _spread(region: Volume) -> np.ndarray:
    points = region.points_mm()
    return points[:: len(points) // CENTRES_PER_REGION + 1].copy()
