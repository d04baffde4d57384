"""DICOM headers, through pydicom: which frames make up which series, and where each frame lies."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.multival import MultiValue

from btrsuper.errors import InputError
from btrsuper.formats.identity import patient_from
from btrsuper.formats.image_file import MIN_SLICES, damaged

CT_CLASSES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
MR_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
SAME_DIRECTION = 2e-3  # in direction cosines; scanners round them differently from slice to slice
SAME_PLACE_MM = 0.02
MAX_FRAMES = 20_000
# Where an enhanced multi-frame file keeps an attribute: the functional group, and the keyword within it.
_GROUPS = {
    "ImagePositionPatient": ("PlanePositionSequence", "ImagePositionPatient"),
    "ImageOrientationPatient": ("PlaneOrientationSequence", "ImageOrientationPatient"),
    "PixelSpacing": ("PixelMeasuresSequence", "PixelSpacing"),
    "SliceThickness": ("PixelMeasuresSequence", "SliceThickness"),
    "RescaleSlope": ("PixelValueTransformationSequence", "RescaleSlope"),
    "RescaleIntercept": ("PixelValueTransformationSequence", "RescaleIntercept"),
    "EchoTime": ("MREchoSequence", "EffectiveEchoTime"),
    "RepetitionTime": ("MRTimingAndRelatedParametersSequence", "RepetitionTime"),
    "InversionTime": ("MRModifierSequence", "InversionTimes"),
    "ImageType": ("MRImageFrameTypeSequence", "FrameType"),
    "ComplexImageComponent": ("MRImageFrameTypeSequence", "ComplexImageComponent"),
    "ContrastBolusAgentAdministered": ("ContrastBolusUsageSequence", "ContrastBolusAgentAdministered"),
}
# Words of ImageType that set a frame apart from others of its series: parts of a complex image, and Dixon's images.
_KINDS = {"P", "R", "I", "PHASE", "REAL", "IMAGINARY", "LOCALIZER"}
_KINDS |= {"W", "F", "IP", "OP", "WATER", "FAT", "IN_PHASE", "OUT_PHASE", "OUT_OF_PHASE", "OPP_PHASE"}
_SIEMENS, _SIEMENS_FRAME, _SIEMENS_TYPE = (0x0021, "SIEMENS MR SDI 02"), 0xFE, 0x75


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice: a classic file, or one frame of a multi-frame file. Positions are DICOM's LPS millimetres."""

    file: Path
    header: Dataset
    index: int

    def holder(self, keyword: str) -> Dataset:
        """The dataset in which this frame has the attribute: its own group, the shared one, or the file's header."""
        if keyword in _GROUPS and "PerFrameFunctionalGroupsSequence" in self.header:
            group, inner = _GROUPS[keyword]
            own = self.header.PerFrameFunctionalGroupsSequence[self.index]
            for groups in (own, *self.header.get("SharedFunctionalGroupsSequence", ())):
                if groups.get(group) and inner in groups[group][0]:
                    return groups[group][0]
        return self.header

    def values(self, keyword: str) -> list[Any]:
        holder = self.holder(keyword)
        found = holder.get(keyword if holder is self.header else _GROUPS[keyword][1])
        return list(found) if isinstance(found, MultiValue | list) else [] if found in (None, "") else [found]

    def text(self, keyword: str) -> str:
        return " ".join(" ".join(map(str, self.values(keyword))).split())

    def number(self, keyword: str, default: float = 0.0) -> float:
        return float(next(iter(self.values(keyword)), default))

    @cached_property
    def plane(self) -> np.ndarray | None:
        """Columns: the step along a row, the step down a column, and the first pixel. None if any is not given."""
        cosines, spacing, position = (
            np.array(self.values(keyword), float)
            for keyword in ("ImageOrientationPatient", "PixelSpacing", "ImagePositionPatient")
        )
        if (len(cosines), len(spacing), len(position)) != (6, 2, 3):
            return None
        plane = np.column_stack([cosines[:3] * spacing[1], cosines[3:] * spacing[0], position])
        return plane if np.isfinite(plane).all() and np.cross(*plane.T[:2]).any() else None

    @cached_property
    def kind(self) -> tuple[Any, ...]:
        """What the frames of one volume share. A series may hold two echoes, water and fat, or a localiser."""
        shared = ("SeriesInstanceUID", "PatientID", "StudyDate", "Rows", "Columns")
        times = round(self.number("EchoTime")), round(self.number("InversionTime"), -2)
        return *map(self.text, shared), *times, self.part

    @cached_property
    def part(self) -> tuple[str, ...]:
        return tuple(sorted(_KINDS.intersection([*self.values("ImageType")[2:], self.text("ComplexImageComponent")])))

    @property
    def siemens_type(self) -> list[str]:
        """Since its version XA, Siemens names an image's corrections, such as NORM, only in a private element."""
        holder = self.header
        with suppress(KeyError, IndexError, AttributeError, TypeError):
            if "PerFrameFunctionalGroupsSequence" in holder:
                own = holder.PerFrameFunctionalGroupsSequence[self.index]
                holder = own.private_block(*_SIEMENS)[_SIEMENS_FRAME].value[0]
            words = holder.private_block(*_SIEMENS)[_SIEMENS_TYPE].value
            return words.decode("latin-1").strip().split("\\") if isinstance(words, bytes) else list(words)
        return []

    def parallel_to(self, other: "Frame") -> bool:
        if self.plane is None or other.plane is None:
            return self.plane is other.plane
        steps = self.plane[:, :2]
        return bool(np.abs(steps - other.plane[:, :2]).max() <= SAME_DIRECTION * np.abs(steps).max())


@dataclass(frozen=True, eq=False)
class Series:
    """Parallel frames of one contrast, in order along their normal."""

    frames: tuple[Frame, ...]
    mark: str = ""  # what sets it apart from other volumes of the same DICOM series

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(frame.file for frame in self.frames))

    @property
    def is_ct(self) -> bool:
        return self.first.header.SOPClassUID in CT_CLASSES

    @property
    def description(self) -> str:
        return self.first.text("SeriesDescription") or self.first.text("ProtocolName")

    @property
    def title(self) -> str:
        return " ".join(filter(None, ["series", self.first.text("SeriesNumber"), self.description, self.mark]))

    @property
    def patient(self) -> dict[str, Any]:
        return patient_from(self.first.text)

    @property
    def slice_mm(self) -> float | None:
        """The thickest slice, if the headers say."""
        try:
            stated = [frame.number("SliceThickness") for frame in self.frames]
        except ValueError:
            return None
        return max((mm for mm in stated if 0 < mm < np.inf), default=None)

    @property
    def repeats_slices(self) -> bool:
        """As diffusion and perfusion series do."""
        return self.first.plane is not None and bool((np.diff(heights_mm(self.frames)) < SAME_PLACE_MM).any())

    @property
    def is_volume(self) -> bool:
        return len(self.frames) >= MIN_SLICES and not self.repeats_slices

    def __fspath__(self) -> str:
        return str(self.first.file)

    def __str__(self) -> str:
        return f"{self.first.file} ({self.title})"


def gather_series(files: Iterable[Path]) -> list[Series]:
    """Objects other than MR and CT images are passed over, and a second copy of an image counts once."""
    stacks: dict[tuple[Any, ...], list[list[Frame]]] = {}
    seen: set[tuple[Any, ...]] = set()
    with warnings.catch_warnings(action="ignore"):  # of values that break the standard, as many real ones do
        for frame in (frame for file in files for frame in _frames(file)):
            instance = (*frame.kind, frame.text("SOPInstanceUID"), frame.index, frame.text("ImagePositionPatient"))
            if instance not in seen:
                seen.add(instance)
                alike = stacks.setdefault(frame.kind, [])
                if (stack := next((stack for stack in alike if frame.parallel_to(stack[0])), None)) is None:
                    alike.append(stack := [])
                stack.append(frame)
    found = [
        Series(tuple(stack if stack[0].plane is None else (stack[i] for i in np.argsort(heights_mm(stack)))))
        for alike in stacks.values()
        for stack in alike
    ]
    return [replace(series, mark=_mark(series, found)) for series in found]


def _mark(series: Series, found: list[Series]) -> str:
    own = series.first
    siblings = [other.first for other in found if other.first.kind[0] == own.kind[0]]
    if any(other.part != own.part for other in siblings):
        return " ".join(own.part)
    for keyword, short in (("EchoTime", "TE"), ("InversionTime", "TI")):
        if any(other.number(keyword) != own.number(keyword) for other in siblings):
            return f"{short} {own.number(keyword):g}"
    return ""


def planes_of(frames: Iterable[Frame]) -> np.ndarray:
    return np.array([frame.plane for frame in frames])


def normal_of(plane: np.ndarray) -> np.ndarray:
    normal = np.cross(plane[:, 0], plane[:, 1])
    return normal / np.linalg.norm(normal)


def heights_mm(frames: Iterable[Frame]) -> np.ndarray:
    planes = planes_of(frames)
    return planes[:, :, 2] @ normal_of(planes[0])


def _frames(file: Path) -> Iterator[Frame]:
    """A file that was cut short is refused, or its slice would go missing unnoticed."""
    try:
        header = dcmread(file, stop_before_pixels=True, force=True)
        kind = header.get("SOPClassUID") or header.file_meta["MediaStorageSOPClassUID"].value
        if kind not in (*CT_CLASSES, *MR_CLASSES):
            return
        count = int(header.get("NumberOfFrames") or 1)
        if count > MAX_FRAMES:
            raise InputError(f"{file} claims {count:,} frames; export a series of at most {MAX_FRAMES:,}.")
        frames = [Frame(file, header, index) for index in range(count)]
        # Reading these now makes a malformed value this file's fault.
        complete = header.SOPClassUID and header.Rows and header.Columns and header.BitsAllocated
        numbers = ("RepetitionTime", "InversionTime", "RescaleSlope", "RescaleIntercept")
        checked = [(frame.kind, frame.plane, *map(frame.number, numbers)) for frame in frames]
    except InputError:
        raise
    except Exception as error:  # pydicom has no one error for a damaged file
        raise damaged(file) from error
    if not complete or not checked:
        raise damaged(file)
    yield from frames
