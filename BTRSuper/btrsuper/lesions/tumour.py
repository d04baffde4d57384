"""From labels to lesions: which pieces are one tumour, which are satellites, and which are specks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import NEIGHBOURS_26, VOXEL_ML, enclosed_by, near_groups, surface, volume_ml
from btrsuper.imaging.volume import Box, Grid, Volume
from btrsuper.schema.terms import CORE, Tissue
from btrsuper.schema.vasari import LEAST_TISSUE_ML, is_present

LEAST_CORE_MM = 3  # across, along two of the three axes
LEAST_CORE_ML = LEAST_TISSUE_ML  # a ball of that diameter
LEAST_CORELESS_ML = 1.0
MERGE_GAP_MM = 3
SATELLITE_ML, SATELLITE_SHARE = 1.0, 0.25  # a satellite's pieces are smaller than this, and than this of its host
ENCLOSING_SIDES = 4
LEAST_ENCLOSED_SHARE = 0.2  # of label 1: patchy enhancement in a solid tumour encloses a little by chance
LEAST_SOLID_ML, LEAST_SOLID_SHARE = 0.05, 0.05  # of label 1 beside necrosis; less than both is a gap in the ring
SPECK_ML = 0.1  # an abnormality with less core than this ranks as a core of a share of its volume, up to a limit
SURROUND_SHARE, SURROUND_LIMIT_ML = 0.1, 1.0
MARGIN_MM = 6


@dataclass(frozen=True, eq=False)
class Tumour:
    """The segmentation on 1 mm voxels along the head's axes, cropped to itself. Lesion 1 leads."""

    grid: Grid
    labels: np.ndarray
    abnormalities: np.ndarray  # numbers the stretches of continuous abnormal signal
    lesions: np.ndarray  # numbers the lesions, each with its satellites and its share of the oedema
    foci: np.ndarray  # numbers only their cores, or all of a lesion that has no core
    satellites: np.ndarray  # numbers the satellites that are too small to be lesions
    necrosis: np.ndarray  # the part of label 1 that enhancement encloses

    @property
    def volume(self) -> Volume:
        return Volume(self.labels, self.grid.affine)

    @property
    def lesion_map(self) -> Volume:
        return Volume(self.foci.astype(np.uint16), self.grid.affine)

    def around(self, number: int) -> "Tumour":
        """Cropped to one lesion, with a margin."""
        box = tuple(
            slice(max(side.start - MARGIN_MM, 0), min(side.stop + MARGIN_MM, size))
            for side, size in zip(self._boxes[number - 1], self.grid.shape, strict=True)
        )
        maps = self.labels, self.abnormalities, self.lesions, self.foci, self.satellites, self.necrosis
        return Tumour(self.grid.cropped(box), *(layer[box] for layer in maps))

    @cached_property
    def _boxes(self) -> list[Box]:
        return ndimage.find_objects(self.lesions)


def find_lesions(segmentation: Volume) -> Tumour:
    """`segmentation` is in the head frame."""
    corners = np.zeros((1, 3))
    if segmentation.array.any():
        corners = segmentation.tight().grid.corners_mm
    # Voxel centres fall on whole millimetres, like those of a mask that is already in template space.
    margin_mm = MARGIN_MM + 0.5
    grid = Grid.spanning(np.floor(corners.min(axis=0)) - margin_mm, np.ceil(corners.max(axis=0)) + margin_mm, 1.0)
    resampled = resample(segmentation, grid, "nearest")
    if resampled.array.any():
        resampled = resampled.tight(MARGIN_MM)
    labels = np.ascontiguousarray(resampled.array)

    pieces, count = ndimage.label(labels, NEIGHBOURS_26)
    core = np.isin(labels, CORE)
    # A piece with a core and oedema of its own is a focus in its own right, however near another it lies.
    cored, sizeable = (np.bincount(pieces[mask], minlength=count + 1) * VOXEL_ML for mask in (core, labels > 0))
    apart = (cored >= LEAST_CORE_ML) & (sizeable - cored >= LEAST_CORELESS_ML)
    abnormalities = near_groups(pieces, count, MERGE_GAP_MM, apart).astype(np.int32)[pieces]
    foci, satellites = _cores(core, labels == Tissue.ENHANCING, abnormalities)
    lesions = _territories(foci, abnormalities)

    sizes_ml = np.bincount(abnormalities[(abnormalities > 0) & (lesions == 0)]) * VOXEL_ML
    for abnormality in np.argsort(-sizes_ml, kind="stable")[: np.count_nonzero(sizes_ml >= LEAST_CORELESS_ML)]:
        own = abnormalities == abnormality
        foci[own] = lesions[own] = foci.max() + 1
    ranks = _ranks(foci, core, abnormalities)
    if (ranks != np.arange(len(ranks))).any():
        lesions, foci = ranks[lesions], ranks[foci]
    return Tumour(resampled.grid, labels, abnormalities, lesions, foci, satellites, _necrosis(labels, foci))


def _ranks(foci: np.ndarray, core: np.ndarray, abnormalities: np.ndarray) -> np.ndarray:
    """For background and each lesion, its place: by core, except that a speck never outranks a large abnormality."""
    numbers, rows = np.unique(foci[foci > 0], return_index=True)
    core_ml = np.bincount(foci[core], minlength=len(numbers) + 1)[1:] * VOXEL_ML
    # An abnormality counts for the first of its lesions, which has the largest core.
    hosts, firsts = np.unique(abnormalities[foci > 0][rows], return_index=True)
    whole_ml = np.zeros(len(numbers))
    whole_ml[firsts] = np.bincount(abnormalities[abnormalities > 0])[hosts] * VOXEL_ML
    surround_ml = np.minimum(SURROUND_SHARE * whole_ml, SURROUND_LIMIT_ML) * (core_ml < SPECK_ML)
    order = np.lexsort((-whole_ml * (core_ml < SPECK_ML), -np.maximum(core_ml, surround_ml)))
    return np.concatenate([[0], np.argsort(order) + 1]).astype(np.int32)


def _cores(core: np.ndarray, enhancing: np.ndarray, abnormalities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the lesions' cores, largest first, and the satellites. A small piece that does not enhance is neither."""
    pieces, count = ndimage.label(core, NEIGHBOURS_26)
    piece_ml = np.bincount(pieces[core], minlength=count + 1) * VOXEL_ML
    breadth_mm = [0, *(sorted(side.stop - side.start for side in box)[1] for box in ndimage.find_objects(pieces))]
    real = (piece_ml >= LEAST_CORE_ML) & (np.array(breadth_mm) >= LEAST_CORE_MM)
    host = np.zeros(count + 1, int)
    host[pieces[core]] = abnormalities[core]
    # Specks take no part in merging: they would bridge separate cores and stretch a lesion's size.
    groups = near_groups(np.where(real[pieces], pieces, 0), count, MERGE_GAP_MM)
    group_ml = np.bincount(groups, piece_ml * real)
    enhancing_ml = np.bincount(groups, np.bincount(pieces[enhancing], minlength=count + 1) * VOXEL_ML)

    focus_of, satellite_of = np.zeros(count + 1, np.int32), np.zeros(count + 1, np.int32)
    largest_ml: dict[int, float] = {}
    for group in np.argsort(-group_ml, kind="stable")[: np.count_nonzero(group_ml)]:
        members = groups == group
        host_ml = largest_ml.setdefault(host[members][0], group_ml[group])
        small = piece_ml[members].max() < SATELLITE_ML and group_ml[group] < SATELLITE_SHARE * host_ml
        if not small:
            focus_of[members] = focus_of.max() + 1
        elif is_present(enhancing_ml[group], group_ml[group]):
            satellite_of[members] = satellite_of.max() + 1
    return focus_of[pieces], satellite_of[pieces]


def _territories(foci: np.ndarray, abnormalities: np.ndarray) -> np.ndarray:
    """Give each abnormal voxel to the nearest core in the same abnormality."""
    lesions, edge = np.zeros_like(foci), surface(foci > 0)
    boxes = ndimage.find_objects(abnormalities)
    for abnormality in np.unique(abnormalities[edge]):
        box = boxes[abnormality - 1]
        own = abnormalities[box] == abnormality
        seeds = own & edge[box]
        owners = foci[box][seeds]
        if owners.min() == owners.max():
            lesions[box][own] = owners[0]
        else:
            rest = own & (foci[box] == 0)
            lesions[box][rest] = owners[KDTree(np.argwhere(seeds)).query(np.argwhere(rest), workers=-1)[1]]
    return np.where(foci > 0, foci, lesions)


def _necrosis(labels: np.ndarray, foci: np.ndarray) -> np.ndarray:
    """Label 1 is necrosis inside a ring of enhancement, and solid tumour anywhere else."""
    necrosis = np.zeros(labels.shape, bool)
    for number, box in enumerate(ndimage.find_objects(foci), start=1):
        own = np.where(foci[box] == number, labels[box], 0)
        unenhanced = own == Tissue.NECROSIS
        enclosed = unenhanced & enclosed_by(own == Tissue.ENHANCING, ENCLOSING_SIDES)
        enclosed_ml, all_ml = volume_ml(enclosed), volume_ml(unenhanced)
        if all_ml - enclosed_ml < min(LEAST_SOLID_ML, LEAST_SOLID_SHARE * volume_ml(own)) and enclosed_ml:
            necrosis[box] |= unenhanced
        elif enclosed_ml >= LEAST_ENCLOSED_SHARE * all_ml:
            necrosis[box] |= enclosed
    return necrosis
