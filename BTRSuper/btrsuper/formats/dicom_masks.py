"""DICOM Segmentations, through highdicom, and radiotherapy structure sets, as named masks that may overlap."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement

from btrsuper.errors import InputError
from btrsuper.formats.identity import patient_from
from btrsuper.formats.image_file import LPS_TO_RAS, check_placement, check_shape, damaged
from btrsuper.imaging.polygons import filled
from btrsuper.imaging.volume import Grid

IN_SLICE = 0.1  # of a slice's thickness: how far a contour may lie from its middle
OWN_PIXEL_MM = 0.5  # for contours that lie in no scan's slices
SAME_PLANE_MM = 0.05
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")


@dataclass(frozen=True)
class Structures:
    """`draw` takes some of the numbers, and gives one grid and each one's voxels on it."""

    names: dict[int, str]
    draw: Callable[[list[int]], tuple[Grid, list[np.ndarray]]]
    is_plan: bool  # a structure set, which outlines margins and healthy organs too
    patient: str | None
    frame_uids: set[str]


def read_structures(path: Path, scans: Sequence[Grid]) -> Structures | None:
    """None if the file is DICOM of another kind. Contours are filled on the first of the `scans` that they fit."""
    with _reading(path):
        dataset = dcmread(path, force=True)
        patient = patient_from(lambda keyword: str(dataset.get(keyword) or "")).get("name")
        if dataset.get("SOPClassUID") == uid.RTStructureSetStorage:
            regions = dataset.StructureSetROISequence
            contours = _contours(dataset)
            names = {int(one.ROINumber): str(one.ROIName or "") for one in regions if contours[int(one.ROINumber)]}
            frames = {str(one.get("ReferencedFrameOfReferenceUID") or "") for one in regions} - {""}
            return Structures(
                names, lambda some: _filled(path, [contours[n] for n in some], scans), True, patient, frames
            )
        if dataset.get("Modality") == "SEG":
            names = {int(one.SegmentNumber): str(one.SegmentLabel) for one in dataset.SegmentSequence}
            names.pop(0, None)  # a label map's background
            frames = {str(dataset.get("FrameOfReferenceUID") or "")} - {""}
            return Structures(names, lambda some: _segments(path, dataset, some), False, patient, frames)
    return None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # neither pydicom nor highdicom has one error for a damaged file
        raise damaged(path) from error


def _segments(path: Path, dataset: Dataset, numbers: list[int]) -> tuple[Grid, list[np.ndarray]]:
    import highdicom as hd

    with _reading(path):
        check_shape(path, (dataset.Rows, dataset.Columns, int(dataset.NumberOfFrames)), least_slices=1)
        segmentation = hd.seg.Segmentation.from_dataset(dataset, copy=False)
        if (geometry := segmentation.get_volume_geometry()) is None:
            raise InputError(f"{path} has unevenly spaced slices; load it in 3D Slicer and save it as .seg.nrrd.")
        grid = Grid(geometry.spatial_shape, LPS_TO_RAS @ geometry.affine)
        check_shape(path, (*grid.shape, len(numbers)), least_slices=1)
        check_placement(path, grid)
        shares = segmentation.get_volume(segment_numbers=numbers).array
        return grid, list(np.moveaxis(shares >= 0.5, -1, 0))


def _contours(dataset: Dataset) -> dict[int, list[np.ndarray]]:
    """Each region's closed contours, in world millimetres. A file that is cut short lacks points, or its last part."""
    contours: dict[int, list[np.ndarray]] = {int(one.ROINumber): [] for one in dataset.StructureSetROISequence}
    for element in dataset.elements():
        if (
            isinstance(element, RawDataElement)
            and element.length != 0xFFFFFFFF
            and len(element.value or b"") < element.length
        ):
            raise EOFError
    for region in dataset.ROIContourSequence:
        for contour in region.get("ContourSequence") or ():
            if contour.ContourGeometricType in _CLOSED:
                points = np.array(contour.ContourData, float).reshape(int(contour.NumberOfContourPoints), 3)
                if not np.isfinite(points).all():
                    raise ValueError("a point is not a number")
                contours[int(region.ReferencedROINumber)].append(points @ LPS_TO_RAS[:3, :3])
    return contours


def _filled(path: Path, regions: list[list[np.ndarray]], scans: Sequence[Grid]) -> tuple[Grid, list[np.ndarray]]:
    every = [contour for region in regions for contour in region]
    grid = next((scan for scan in scans if _fits(every, scan)), None) or _own_grid(path, every)
    masks = []
    for region in regions:
        mask = np.zeros(grid.shape, bool)
        for points in map(grid.to_index, region):
            if 0 <= (index := round(points[:, 2].mean())) < grid.shape[2]:
                mask[..., index] ^= filled(points[:, :2], grid.shape[:2])  # a contour within another is a hole
        masks.append(mask)
    return grid, masks


def _fits(contours: list[np.ndarray], grid: Grid) -> bool:
    """Whether the contours were drawn on these slices, and not on every second or third of them."""
    heights = [grid.to_index(points)[:, 2] for points in contours]
    slices = np.unique([round(own.mean()) for own in heights])
    on_slices = all(np.abs(own - round(own.mean())).max() <= IN_SLICE for own in heights)
    within = slices[0] >= 0 and slices[-1] < grid.shape[2]
    return on_slices and within and (len(slices) == 1 or np.diff(slices).min() == 1)


def _own_grid(path: Path, contours: list[np.ndarray]) -> Grid:
    """With a slice through each contour, as those of the scan that they were drawn on."""
    longest = max(contours, key=lambda points: np.ptp(points, axis=0).sum())
    axes = np.linalg.svd(longest - longest.mean(axis=0), full_matrices=len(longest) < 3)[2]
    placed = [points @ axes.T for points in contours]
    heights = np.sort([points[:, 2].mean() for points in placed])
    gaps = np.diff(heights)[np.diff(heights) > SAME_PLANE_MM]
    if len(gaps):
        slice_mm = np.ptp(heights) / round(np.ptp(heights) / np.median(gaps[gaps < 1.5 * gaps.min()]))
        low, high = np.concatenate(placed).min(axis=0), np.concatenate(placed).max(axis=0)
        steps, affine = np.array([OWN_PIXEL_MM, OWN_PIXEL_MM, slice_mm]), np.eye(4)
        affine[:3, :3], affine[:3, 3] = axes.T * steps, axes.T @ [*low[:2], heights[0]]
        grid = Grid(tuple(int(size) + 2 for size in (high - low) / steps), affine)
        check_shape(path, grid.shape, least_slices=1)
        if _fits(contours, grid):
            return grid
    raise InputError(f"{path} has contours that lie in no even stack of slices; convert it to a mask in 3D Slicer.")
