"""Where an image comes from, before any of its voxels are read."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

from nibabel.spatialimages import SpatialImage

from btrsuper.errors import InputError
from btrsuper.formats import nifti
from btrsuper.formats.image_file import MIN_SLICES, damaged

if TYPE_CHECKING:
    from SimpleITK import Image

    from btrsuper.formats.dicom_series import Series

NRRD_SUFFIXES, METAIMAGE_SUFFIXES = (".nrrd", ".nhdr"), (".mha", ".mhd")
IMAGE_SUFFIXES = (*nifti.SUFFIXES, *nifti.OTHER_SUFFIXES, *NRRD_SUFFIXES, *METAIMAGE_SUFFIXES)
MAX_FILES = 20_000  # under one study's folder; an examination with perfusion and tractography has a few thousand


@dataclass(frozen=True)
class Channel:
    """One volume of a 4D NIfTI file."""

    path: Path
    index: int

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return f"{self.path} (volume {self.index + 1})"


@dataclass(frozen=True, eq=False)
class InMemory:
    """A nibabel or SimpleITK image, and what messages call it."""

    image: "SpatialImage | Image"
    name: str

    def __str__(self) -> str:
        return f"{self.name} (in memory)"


OnDisk: TypeAlias = "Path | Channel | Series"
Source: TypeAlias = "OnDisk | InMemory"
Given: TypeAlias = "str | os.PathLike[str] | SpatialImage | Image | InMemory"


def as_source(value: Given, name: str) -> Path | InMemory:
    """What a caller gave for the scan or mask called `name`."""
    if isinstance(value, InMemory):
        return value
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser()
    if not isinstance(value, SpatialImage):
        from SimpleITK import Image

        if not isinstance(value, Image):
            raise InputError(
                f"{name} is of type {type(value).__name__}, which has no place in the world; "
                "give a path, a nibabel image or a SimpleITK image."
            )
    return InMemory(value, str(name))


def is_image(path: Path) -> bool:
    """Whether a name is that of a whole volume's file, in any format but DICOM."""
    return path.name.lower().endswith(IMAGE_SUFFIXES)


def stem_of(image: Path) -> str:
    return Path(image.stem).stem if image.suffix.lower() == ".gz" else image.stem


def is_series(source: Source) -> "TypeGuard[Series]":
    return not isinstance(source, Path | Channel | InMemory)


def is_dicom(path: Path) -> bool:
    if is_image(path) or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    # With no preamble, a file opens with an element of group 2 or 8, and soon names its class.
    bare = start[:2] in (b"\x02\0", b"\x08\0") and b"1.2.840.10008." in start
    return path.suffix.lower() in (".dcm", ".ima") or start[128:132] == b"DICM" or bare


def files_under(folder: Path) -> list[Path]:
    """At any depth, without hidden files and folders."""
    files = []
    for path in _walk(folder, set()):
        files.append(path)
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files; give the folder of one study.")
    return sorted(files)


def series_in(files: list[Path]) -> "list[Series]":
    """The MR and CT series among any files. pydicom is slow to import, so it waits until there is DICOM."""
    if not (dicom := [path for path in files if is_dicom(path)]):
        return []
    _refuse_lost_slices(files, dicom)
    from btrsuper.formats.dicom_series import gather_series

    return gather_series(dicom)


def series_at(path: Path) -> "list[Series]":
    """The volumes in a DICOM folder, or those that a DICOM file belongs to."""
    if path.is_dir():
        found = series_in(files_under(path))
    else:
        found = series_in(sorted(path.parent.iterdir())) if is_dicom(path) else []
        found = [series for series in found if any(frame.file == path for frame in series.frames)]
    return [series for series in found if series.is_volume] or found


def source_at(path: Path) -> OnDisk:
    """An image file; the one series in a DICOM folder; or the series that a DICOM file belongs to."""
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path} is a link that leads nowhere, or back to itself; correct or remove the link.")
    if not path.exists():
        raise InputError(f"{path} does not exist; check the path.")
    if is_image(path) and not path.is_dir():
        return path
    if ".img" in path.suffixes[-2:] and (header := path.with_name(".hdr".join(path.name.rsplit(".img", 1)))).exists():
        return header
    if not (found := series_at(path)):
        raise InputError(
            f"{path} is not NIfTI, NRRD, MetaImage, MGH, or an MR or CT series in DICOM; convert it to one of those."
        )
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} series ({listing(found)}); give any one file of the series.")
    return found[0]


def listing(sources: Sequence[Source], under: Path | None = None, most: int = 8) -> str:
    """Sources for a message, each in a form that can be given back as an option."""
    names = [str(source).removeprefix(f"{under}{os.sep}") for source in sources[:most]]
    return ", ".join(names) + (f" and {len(sources) - most} more" if len(sources) > most else "")


def _refuse_lost_slices(files: list[Path], dicom: list[Path]) -> None:
    """A failed copy leaves a file that is empty or all zeros. Only its name, numbered as the slices are, tells."""

    def pattern(path: Path) -> tuple[Path, str]:
        return path.parent, re.sub(r"\d+", "0", path.name)

    numbered = Counter(map(pattern, dicom))
    for path in sorted(set(files) - set(dicom)):
        if numbered[pattern(path)] >= MIN_SLICES and path.is_file():
            raise damaged(path)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Links to folders are followed, once each."""
    if folder.resolve() not in visited:
        visited.add(folder.resolve())
        for path in folder.iterdir():
            if not path.name.startswith((".", "__MACOSX")):
                yield from _walk(path, visited) if path.is_dir() else [path]
