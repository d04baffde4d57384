"""A given mask in any format, as a segmentation of the scans that it comes with."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.archives import is_archive, unpacked
from btrsuper.formats.image_file import ImageFile
from btrsuper.formats.labels import PAINTING_ORDER, LabelMap, as_segmentation, meaning_of, unclear
from btrsuper.formats.reading import read_image
from btrsuper.formats.sources import InMemory, files_under, is_dicom, is_image
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import Detail

if TYPE_CHECKING:
    from btrsuper.formats.dicom_masks import Structures

PassedOver = tuple[tuple[str, str], ...]  # each one's name, and why


def read_mask_file(source: Path | InMemory) -> ImageFile | Path:
    """The image; or the path of a DICOM file, which is read once the scans are known."""
    if isinstance(source, Path) and (source.is_dir() or is_archive(source)):
        files = files_under(source if source.is_dir() else unpacked(source))
        if len(found := [path for path in files if is_image(path) or is_dicom(path)]) == 1:
            source = found[0]
    return source if isinstance(source, Path) and is_dicom(source) else read_image(source, least_slices=1)


def mask_of(
    mask: ImageFile | Path, scans: Collection[ImageFile], meanings: LabelMap | None
) -> tuple[Segmentation, PassedOver]:
    """With the structures of a DICOM file that were left out."""
    if isinstance(mask, Path):
        from btrsuper.formats.dicom_masks import read_structures

        if structures := read_structures(mask, [scan.stored_grid for scan in scans]):
            _refuse_another_study(mask, structures, scans)
            return _painted(mask, structures, meanings or _named_meanings(mask, structures))
        mask = read_image(mask, least_slices=1)
    _refuse_unplaced(mask, scans)
    return as_segmentation(mask, meanings), ()


def _named_meanings(path: Path, structures: "Structures") -> LabelMap:
    """Only beside a plan's whole tumour may other structures be left out: one of them could be a missing tissue."""
    meanings = {
        number: meaning for number, name in structures.names.items() if (meaning := meaning_of(name)) is not None
    }
    if not structures.is_plan and len(structures.names) == 1 and not meanings:
        [(number, name)] = structures.names.items()
        if name.lower().replace("_", " ") in (f"segment {number}", "segment", "mask", "label"):
            return {number: Detail.WHOLE}
    has_target = structures.is_plan and Detail.WHOLE in meanings.values()
    if not meanings or (not has_target and len(meanings) < len(structures.names)):
        names = ", ".join(f"{number} {name!r}" for number, name in structures.names.items())
        raise unclear(f"{path} has structures whose names do not say which tissue each is ({names or 'none drawn'})")
    return meanings


def _painted(path: Path, structures: "Structures", meanings: LabelMap) -> tuple[Segmentation, PassedOver]:
    """Where structures overlap, the one that comes later in PAINTING_ORDER counts."""
    numbers = [n for meaning in PAINTING_ORDER for n in structures.names if meanings.get(n) == meaning]
    if not numbers:
        names = ", ".join(f"{number} {name!r}" for number, name in structures.names.items())
        raise unclear(f"{path} has none of the labels that were given, but {names}")
    grid, drawn = structures.draw(numbers)
    labels = np.zeros(grid.shape, np.uint16)
    for number, voxels in zip(numbers, drawn, strict=True):
        labels[voxels] = number + 1  # a structure's number may be 0
    image = ImageFile.of(path, Volume(labels, grid.affine))
    left_out = [name for number, name in structures.names.items() if number not in numbers]
    passed_over = tuple((f"structure {name} of {path.name}", "not given or named as tumour") for name in left_out)
    return as_segmentation(image, {number + 1: meanings[number] for number in numbers}), passed_over


def _refuse_another_study(path: Path, structures: "Structures", scans: Collection[ImageFile]) -> None:
    patients = {scan.patient["name"] for scan in scans if "name" in scan.patient}
    frames = {scan.frame_uid for scan in scans if scan.frame_uid}
    if frames and structures.frame_uids:
        if frames.isdisjoint(structures.frame_uids):
            raise InputError(
                f"{path} was drawn in another frame of reference than these scans', such as a planning CT's; "
                "give the scans that it was drawn on, or move it onto these in 3D Slicer."
            )
    elif patients and structures.patient and structures.patient not in patients:
        raise InputError(f"{path} is of another patient, {structures.patient}; give the mask drawn on this study.")


def _refuse_unplaced(mask: ImageFile, scans: Collection[ImageFile]) -> None:
    """An array that was saved without its header gets unit voxels at the origin, in RAS or in LPS."""
    grid = mask.stored_grid
    if not np.allclose(np.abs(grid.affine), np.eye(4)) or any(grid.matches(scan.stored_grid) for scan in scans):
        return
    if alike := [scan for scan in scans if sorted(scan.stored_grid.shape) == sorted(grid.shape)]:
        raise InputError(
            f"{mask} has the size of {alike[0].name} but an identity affine, so its place was lost when it was saved; "
            "save it with that scan's affine."
        )
