"""Every image in a study's folder, with the scan that its name, tags or place in a data set make it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper.errors import InputError
from btrsuper.formats import data_sets, nifti
from btrsuper.formats.archives import is_archive, unpacked
from btrsuper.formats.ranking import Candidate, is_fat_image
from btrsuper.formats.reading import header_grid
from btrsuper.formats.recognition import MASK, OTHER_IMAGES, role_named, role_of, says
from btrsuper.formats.sources import Channel, OnDisk, files_under, is_dicom, is_image, series_at, series_in, stem_of
from btrsuper.formats.tag_roles import is_other_image, may_be_t1, role_of_tags
from btrsuper.formats.tags import series_tags, sidecar_tags
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import SCANS, Scan

if TYPE_CHECKING:
    from btrsuper.formats.dicom_series import Series

_OUTLINES = r"seg|segmentation|mask|brainmask|labels?|dseg|truth|lesions|ventricles"
_OTHER_WEIGHTINGS = r"pdw?|pet|fa|cbv|cbf"
_OUTPUTS = ("anatomy.nii.gz", "midline.nii.gz", "midline_shift.nii.gz")  # ours, where a result.json is beside them


def candidates_in(study: Path) -> list[Candidate]:
    """Masks are left out. Whatever else is no scan has no role."""
    if not study.is_dir():
        if not (study.is_file() and (is_image(study) or is_dicom(study))):
            raise InputError(f"{study} is not a folder or an image; give the folder that holds the study.")
        return _of_files([study], study.parent) if is_image(study) else of_series(series_at(study))
    files = files_under(study)
    images = [path for path in files if is_image(path) and not _is_output(path)]
    # Deeper files are BIDS' anat/ if there is nothing above them, and otherwise someone's derivatives.
    named = _of_files([path for path in images if path.parent == study], study)
    if not any(one.role for one in named):
        named = _of_files(images, study)
    series = of_series(series_in(files))
    if any(one.role for one in series):
        named = [one for one in named if one.role]
    archives = [path for path in files if is_archive(path)]
    if not images and not series and len(archives) == 1 and (inside := unpacked(archives[0])):
        return [] if any(map(is_archive, files_under(inside))) else candidates_in(inside)
    return [*named, *series]


def of_series(found: "list[Series]") -> list[Candidate]:
    """A folder's name speaks for a series that it holds alone."""
    sharing, candidates = Counter(series.first.file.parent for series in found), []
    for series in found:
        tags, file = series_tags(series), series.first.file
        role = role_of_tags(tags, file.absolute().parent.name if sharing[file.parent] == 1 else "")
        candidates.append(Candidate(series, series.title, role if series.is_volume else None, tags, "", _grid(series)))
    return list(map(_unless_fat, candidates))


def may_be_a_scan(candidate: Candidate) -> bool:
    """Whether nothing says what an image with no role is, so that it is worth a look."""
    tags = candidate.tags
    if tags and (is_other_image(tags) or (tags.echo_ms and tags.repetition_ms and not may_be_t1(tags))):
        return False
    if is_fat_image(candidate) or says(f"{candidate.label} {candidate.file_name}", _OTHER_WEIGHTINGS):
        return False
    if isinstance(candidate.source, Path):
        return not says(candidate.file_name, OTHER_IMAGES)
    return bool(candidate.source.is_volume)


def _is_output(path: Path) -> bool:
    return path.name in _OUTPUTS and path.with_name("result.json").exists()


def _is_outline(path: Path) -> bool:
    return role_of(path) in (MASK, None) and says(path.name, _OUTLINES)


def _of_files(images: list[Path], study: Path) -> list[Candidate]:
    """A subfolder's name speaks for an image that it holds alone, as in flair/image.nii.gz."""
    scans = [path for path in images if not _is_outline(path)]
    sharing, candidates = Counter(path.parent for path in scans), []
    for path in scans:
        named = role_of(path)
        if not named and (channels := list(_channels(path, images))):
            candidates += [Candidate(source, path.name, scan) for scan, source in channels]
            continue
        name, other = path.name, says(path.name, OTHER_IMAGES if named else f"{OTHER_IMAGES}|{_OTHER_WEIGHTINGS}")
        if not named and not other and sharing[path.parent] == 1 and path.parent != study:
            name = path.parent.name
        role, tags = SCANS.get(role_named(name) or ""), sidecar_tags(path)
        if tags and not says(path.name, OTHER_IMAGES):
            role = role_of_tags(tags, name)
        file_name = str(path.relative_to(study).with_name(stem_of(path)))
        candidates.append(_unless_fat(Candidate(path, path.name, role, tags, file_name, _grid(path))))
    return candidates


def _channels(path: Path, images: list[Path]) -> Iterator[tuple[Scan, OnDisk]]:
    if numbered := data_sets.NNUNET_CHANNEL.fullmatch(path.name):
        # Without a dataset.json, only a whole set of four is taken to be BraTS.
        others = {path.with_name(f"{numbered[1]}_{index:04}.{numbered[3]}") for index in range(4)}
        usual = data_sets.NNUNET_ORDER if others <= set(images) else ()
        if scan := data_sets.channel_roles(path, usual).get(int(numbered[2])):
            yield scan, path
    elif path.name.lower().endswith(nifti.SUFFIXES):
        usual = data_sets.DECATHLON_ORDER if data_sets.DECATHLON_FILE.fullmatch(path.name) else ()
        if (roles := data_sets.channel_roles(path, usual)) and max(roles) < nifti.count_volumes(path) > 1:
            yield from ((scan, Channel(path, index)) for index, scan in roles.items())


def _unless_fat(candidate: Candidate) -> Candidate:
    return replace(candidate, role=None) if candidate.role and is_fat_image(candidate) else candidate


def _grid(source: "Path | Series") -> "partial[Grid | None]":
    return partial(_grid_if_readable, source)


def _grid_if_readable(source: "Path | Series") -> Grid | None:
    """An image that cannot be read is refused only if it is chosen."""
    with suppress(InputError):
        return header_grid(source)
    return None
