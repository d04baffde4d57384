"""A DICOM series as one volume on an even, square grid."""

import os
import warnings
from pathlib import Path

import numpy as np
from pydicom import dcmread, uid
from pydicom.pixels import apply_rescale, pixel_array
from scipy import ndimage

from btrsuper.errors import InputError
from btrsuper.formats.dicom_series import Frame, Series, heights_mm, normal_of, planes_of
from btrsuper.formats.image_file import (
    LPS_TO_RAS,
    ImageFile,
    check_placement,
    check_shape,
    damaged,
    not_grey,
    unoriented,
)
from btrsuper.formats.plain_paths import plain_path
from btrsuper.imaging.volume import Grid, Volume

TOLERANCE = 0.05  # of a voxel: a slice this near its place on the grid is not resampled
WIDEST_GAP_MM = 12.5  # between slices; interpolating further would invent anatomy
AIR_HU = -1024


def read_series(series: Series) -> ImageFile:
    grid = series_grid(series)
    decoded = {frame.file: frame for frame in series.frames}
    pixels = {file: _decode(frame) for file, frame in decoded.items()}
    slices = [_rescaled(frame, pixels[frame.file][frame.index]) for frame in series.frames]
    if series.is_ct:
        slices = [np.maximum(image, AIR_HU, dtype=np.float32) for image in slices]  # padding lies far below air
    starts = grid.to_index(planes_of(series.frames)[:, :, 2] @ LPS_TO_RAS[:3, :3])
    return ImageFile.of(
        Path(os.path.commonpath([file.absolute() for file in series.files])),
        Volume(_stacked(slices, starts, grid, AIR_HU if series.is_ct else 0), grid.affine),
        part=series.title,
        patient=series.patient,
        series_uid=series.first.text("SeriesInstanceUID"),
        study_uid=series.first.text("StudyInstanceUID") or None,
        frame_uid=series.first.text("FrameOfReferenceUID") or None,
        stated_slice_mm=series.slice_mm,
    )


def series_grid(series: Series) -> Grid:
    """The series' own grid; with a tilted gantry or uneven slices, the even and square one that holds every slice."""
    header, plane = series.first.header, series.first.plane
    if header.get("SamplesPerPixel", 1) != 1:
        raise not_grey(series)
    check_shape(series, (header.Columns, header.Rows, len(series.frames)))
    if plane is None:
        raise unoriented(series)
    if series.repeats_slices:
        raise InputError(f"{series} holds several volumes; export one of them as a series of its own.")
    gaps_mm = np.diff(heights_mm(series.frames))
    if gaps_mm.max() > WIDEST_GAP_MM:
        raise InputError(f"{series} has {gaps_mm.max():.0f} mm between two slices; copy the whole series again.")
    steps = round(gaps_mm.sum() / np.percentile(gaps_mm, 25))
    if np.abs(np.cumsum(gaps_mm - gaps_mm.mean())).max() <= TOLERANCE * gaps_mm.mean():
        steps = len(gaps_mm)

    affine = np.eye(4)
    affine[:3] = np.column_stack([plane[:, :2], normal_of(plane) * gaps_mm.sum() / steps, plane[:, 2]])
    starts = Grid((), affine).to_index(planes_of(series.frames)[:, :, 2])
    low, high = np.floor(starts.min(axis=0) + TOLERANCE), np.ceil(starts.max(axis=0) - TOLERANCE)
    box = tuple(map(slice, map(int, low), map(int, high + np.array([header.Columns, header.Rows, 1]))))
    grid = Grid((), LPS_TO_RAS @ affine).cropped(box)
    check_shape(series, grid.shape)
    check_placement(series, grid)
    return grid


def _decode(frame: Frame) -> np.ndarray:
    """The stored values of all frames of the file, indexed frame, column, row."""
    header = frame.header
    shape = (int(header.get("NumberOfFrames") or 1), header.Rows, header.Columns)
    check_shape(frame.file, shape, least_slices=1)
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = dcmread(frame.file, force=True)
            syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
            if dataset["PixelData"].is_undefined_length or syntax.is_compressed:
                stored = _decompressed(Frame(frame.file, header, 0))
            else:
                stored = pixel_array(dataset, allow_excess_frames=False)
        return stored.reshape(shape).transpose(0, 2, 1)
    except (OSError, EOFError, AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(frame.file) from error


def _decompressed(first: Frame) -> np.ndarray:
    """By ITK, which has the JPEG codecs that pydicom lacks. It rescales every frame as the first, which is undone."""
    import SimpleITK as sitk

    with plain_path(first.file) as plain:
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(str(plain), imageIO="GDCMImageIO"))
    if not _is_scaled(first):
        return pixels
    return (pixels - first.number("RescaleIntercept")) / first.number("RescaleSlope")


def _is_scaled(frame: Frame) -> bool:
    slope, intercept = frame.number("RescaleSlope"), frame.values("RescaleIntercept")
    return bool(slope and intercept) and (slope, intercept) != (1, [0])


def _rescaled(frame: Frame, stored: np.ndarray) -> np.ndarray:
    if not _is_scaled(frame):
        return stored
    return apply_rescale(stored, frame.holder("RescaleSlope")).astype(np.float32)


def _stacked(slices: list[np.ndarray], starts: np.ndarray, grid: Grid, outside: float) -> np.ndarray:
    """`starts` has the grid index of each slice's first pixel."""
    heights = np.arange(grid.shape[2])
    if np.abs(starts[:, :2]).max() > TOLERANCE:
        slices = [
            ndimage.affine_transform(image, np.eye(2), -start[:2], grid.shape[:2], np.float32, order=1, cval=outside)
            for image, start in zip(slices, starts, strict=True)
        ]
    if len(slices) != len(heights) or np.abs(starts[:, 2] - heights).max() > TOLERANCE:
        places = np.interp(heights, starts[:, 2], np.arange(len(slices)))
        below = np.minimum(places.astype(int), len(slices) - 2)
        shares = (places - below).astype(np.float32)
        slices = [(1 - share) * slices[k] + share * slices[k + 1] for k, share in zip(below, shares, strict=True)]
    return np.stack([image.T for image in slices]).T
