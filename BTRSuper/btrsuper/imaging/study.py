"""One patient's images of one date, as read from disk."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.imaging.labels import LabelMap, as_segmentation
from btrsuper.imaging.reading import ImageFile, read_image
from btrsuper.imaging.recognition import find_image
from btrsuper.imaging.volume import Volume
from btrsuper.vocabulary import Sequence


@dataclass(frozen=True)
class Study:
    """`images` has a T1; `mask` is in Tissue labels, on any grid."""

    images: Mapping[Sequence, ImageFile]
    mask: Volume | None = None
    mask_path: Path | None = None

    @property
    def reference_sequence(self) -> Sequence:
        """The sequence that anatomy is taken from."""
        return Sequence.T1

    @property
    def reference(self) -> ImageFile:
        return self.images[self.reference_sequence]


def find_sequences(folder: Path | None, chosen: Mapping[Sequence, Path] | None = None) -> dict[Sequence, Path]:
    """The chosen files, and from `folder` the sequences that were not chosen."""
    chosen = chosen or {}
    candidates = {name: chosen.get(name) or (folder and find_image(folder, name)) for name in Sequence}
    paths = {name: path for name, path in candidates.items() if path}
    if Sequence.T1 not in paths:
        raise InputError(f"{folder or 'The study'} has no NIfTI file recognised as T1; name one with --t1.")
    resolved = [path.resolve() for path in paths.values()]
    if repeated := [path for path in resolved if resolved.count(path) > 1]:
        raise InputError(f"{repeated[0]} stands for two sequences; give each sequence its own file.")
    return paths


def read_study(paths: Mapping[Sequence, Path], mask: Path | None = None, labels: LabelMap | None = None) -> Study:
    with ThreadPoolExecutor() as pool:
        images = pool.map(read_image, paths.values())
        segmentation = as_segmentation(read_image(mask), labels) if mask else None
    return Study(dict(zip(paths, images, strict=True)), segmentation, mask)
