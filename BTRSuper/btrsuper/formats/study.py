"""One patient's images of one date, as read from disk."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from btrsuper.formats.discovery import find_sequences, source_for
from btrsuper.formats.intensities import with_true_zero
from btrsuper.formats.labels import LabelMap, unclear
from btrsuper.formats.masks import PassedOver, mask_of, read_mask_file
from btrsuper.formats.reading import ImageFile, read_image
from btrsuper.formats.recognition import MASK
from btrsuper.formats.sources import Given, InMemory, Source, as_source
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import T1_WEIGHTED, Detail, Modality, Scan, Sequence

__all__ = ["Study", "find_sequences", "read_study", "reference_among"]

FINER = 0.67  # in voxel volume, for T1c to displace T1 as the reference
WHOLE_HEAD_MM = 110  # a field of view that is thinner than this is a slab


def reference_among(grids: Mapping[Scan, Grid]) -> Scan:
    """The scan that the head is aligned by and results lie on: T1 (or a much finer T1c), T1c, T2 or FLAIR."""
    whole = {name: grid for name, grid in grids.items() if min(grid.spacing_mm * grid.shape) >= WHOLE_HEAD_MM} or grids
    if whole.keys() >= set(T1_WEIGHTED) and grids[Sequence.T1C].voxel_ml < FINER * grids[Sequence.T1].voxel_ml:
        return Sequence.T1C
    return next((name for name in Sequence if name in whole), Modality.CT)


@dataclass(frozen=True)
class Study:
    """Any of the four sequences, or a CT. `mask` lies on any grid."""

    images: Mapping[Scan, ImageFile]
    mask: Segmentation | None = None
    mask_path: Path | None = None
    mask_on_reference: bool = False  # known to lie over the reference, whatever other scan has the same voxels
    name: str = ""  # of its folder
    found: frozenset[Scan] = frozenset()  # the scans that only a name or a tag vouches for, and no person
    passed_over: PassedOver = ()
    by_image: Mapping[Scan, Scan | None] = field(default_factory=dict)  # named by their voxels, and as what before

    @property
    def reference_sequence(self) -> Scan:
        return reference_among({name: image.volume.grid for name, image in self.images.items()})

    @property
    def reference(self) -> ImageFile:
        return self.images[self.reference_sequence]

    @property
    def patient(self) -> dict[str, Any]:
        """What the files say, in the fields of the result's Patient."""
        return {key: value for image in self.images.values() for key, value in image.patient.items()}


def read_study(
    paths: "Mapping[Scan, Source | Given]",
    mask: "Given | None" = None,
    labels: LabelMap | None = None,
    *,
    binary: bool = False,
) -> Study:
    """A mask that only outlines the abnormality is refused unless `binary`: it must not pass for oedema."""
    sources = {name: value if isinstance(value, PathLike) else as_source(value, name) for name, value in paths.items()}
    outline = None if mask is None else as_source(mask, MASK)
    with ThreadPoolExecutor() as pool:
        reading = pool.map(read_scan, sources, sources.values())
        drawn = read_mask_file(outline) if outline else None
    study = Study(dict(zip(sources, reading, strict=True)))
    if drawn is None:
        return study
    segmentation, left_out = mask_of(drawn, [study.reference, *study.images.values()], labels)
    if segmentation.detail is Detail.WHOLE and not binary:
        raise unclear(f"{outline} has only one label, which could be any part of a tumour")
    mask_path = Path(str(outline)) if isinstance(outline, InMemory) else outline
    return Study(study.images, segmentation, mask_path, passed_over=left_out)


def read_scan(scan: Scan, source: Any) -> ImageFile:
    image = read_image(source_for(scan, source) if isinstance(source, Path) else source)
    return image if scan is Modality.CT else with_true_zero(image)
