"""A study's mask as the truth: where it is, which regions it can vouch for, and its place in the head."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.data_sets import data_set_table
from btrsuper.formats.labels import LabelMap, parse_label_map, table_meanings, unclear
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.shapes import distances_mm, surface
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.preparation.mask_placement import mask_to_head
from btrsuper.research.cohort.cases import Case
from btrsuper.research.evaluation.records import SCORED_REGIONS
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Detail, Tissue

# A mask is another study's if less than this share of it is in or near the brain. One that skull stripping cut away
# is not refused, as missing it is the product's fault.
LEAST_SHARE_NEAR, NEAR_MM = 0.7, 15
MOST_POINTS = 2000


def find_mask(case: Case) -> Path:
    mask = case.mask
    if not mask and case.study:
        mask = find_image(case.study / "anat" if (case.study / "anat").is_dir() else case.study, MASK)
    if not mask:
        raise InputError(
            f"{case.study or case.name} has no mask; add one with `seg` or `mask` in its name, "
            "which is empty if there is no tumour."
        )
    if not mask.exists():
        raise InputError(f"{mask} does not exist; add the mask, or leave this study out.")
    return mask


def stated_meanings(mask: Path, labels: str | None, root: Path) -> LabelMap | None:
    """By `labels`, or else by the nearest dataset.json on the way from the mask up to the root."""
    if labels:
        return parse_label_map(labels)
    for place in (mask, *(folder for folder in mask.parents if root in folder.parents)):
        if table := data_set_table(place, "labels"):
            return table_meanings(*table)
    return None


def drawn_regions(meanings: LabelMap | None, source: object) -> list[Region]:
    """Those whose every part has a label. A part that has none was not drawn, which does not make it absent."""
    if meanings is None:
        return list(SCORED_REGIONS)
    named: Collection[Tissue | Detail] = set(meanings.values())
    divided = LabelScheme(cavity=True)
    regions = [region for region in SCORED_REGIONS if all(part in named for part in divided.labels_of(region) or ())]
    if Detail.WHOLE in named and Region.WHOLE not in regions:
        regions.insert(0, Region.WHOLE)
    if not regions:
        raise unclear(f"The labels of {source} make up no whole tumour, core, enhancing tumour or cavity")
    return regions


def placed_truth(mask: Segmentation, study: Study, head: Head) -> Segmentation:
    """The mask in the head frame, on its own voxels. One that was stored cropped is padded, to catch false finds."""
    to_head = mask_to_head(mask, study, head)
    _refuse_misplaced(mask.moved(to_head), study, head.brain)
    scans = [image.volume.grid for image in study.images.values()]
    if any(grid.matches(mask.grid) for grid in scans):
        return mask.with_labels(mask.moved(to_head))
    own = next((grid for grid in scans if grid.shares_voxels(mask.grid)), None)
    grid = own or _extended(mask.grid, head.brain.grid.moved(np.linalg.inv(to_head)))
    return mask.with_labels(resample_labels(mask, grid).moved(to_head))


def _extended(grid: Grid, to_hold: Grid) -> Grid:
    indices = grid.to_index(to_hold.corners_mm)
    low = np.minimum(np.floor(indices.min(axis=0)), 0)
    high = np.maximum(np.ceil(indices.max(axis=0)), grid.shape)
    return grid.cropped(tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True)))


def _refuse_misplaced(mask: Volume, study: Study, brain: Volume) -> None:
    if not mask.array.any():
        return
    points = mask.tight().points_mm()
    points = points[:: len(points) // MOST_POINTS + 1]
    near = sample_at(brain, points) > 0.5
    if near.mean() < LEAST_SHARE_NEAR:
        near |= np.isfinite(distances_mm(points, brain.with_array(surface(brain.array)).points_mm(), NEAR_MM))
    if near.mean() < LEAST_SHARE_NEAR:
        raise InputError(
            f"{study.mask_path} lies largely outside the brain of {study.reference.name}; "
            "give the mask that was drawn on this study."
        )
