"""Which images in a study's folder are which scan. Where there is doubt it lists the choices, and never guesses."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, overload

from btrsuper.errors import Code, InputError
from btrsuper.formats import data_sets, nifti
from btrsuper.formats.recognition import role_of
from btrsuper.formats.sources import (
    Channel,
    Given,
    InMemory,
    OnDisk,
    Source,
    as_source,
    files_under,
    is_dicom,
    is_image,
    listing,
    series_in,
    source_at,
)
from btrsuper.schema.terms import SCANS, Modality, Scan, Sequence

# Names that say whose scan a file is, or of which visit: BIDS' subject and session, and BraTS' case.
_OWNERS = (r"(?<![a-z])sub-[a-z0-9]+", r"(?<![a-z])ses-[a-z0-9]+", r"brats[a-z0-9_-]*\d(?=[_-](?:t1|t2|flair))")


@overload
def find_sequences(study: Path | None, chosen: Mapping[Scan, Path] | None = None) -> "dict[Scan, OnDisk]": ...
@overload
def find_sequences(study: Path | None, chosen: "Mapping[Scan, Given]") -> "dict[Scan, Source]": ...
def find_sequences(study: Path | None, chosen: "Mapping[Scan, Given] | None" = None) -> "Mapping[Scan, Source]":
    """The chosen images, and from `study` the sequences that were not chosen. A CT is analysed only on its own."""
    given = {name: as_source(value, name) for name, value in (chosen or {}).items()}
    sources = {name: source_at(source) if isinstance(source, Path) else source for name, source in given.items()}
    if Modality.CT in sources and len(sources) > 1:
        raise InputError(f"{sources[Modality.CT]} is a CT, which is analysed on its own; give it or the MRI, not both.")
    if study and Modality.CT not in sources:
        candidates, passed_over = _candidates(study)
        wanted: Iterable[Scan] = Sequence if sources or candidates.keys() - {Modality.CT} else Modality
        for name in (name for name in wanted if name in candidates and name not in sources):
            if len(found := candidates[name]) > 1:
                raise InputError(
                    f"{study} has {len(found)} candidates for {name} ({listing(found, study)})",
                    f"choose one with --{name}",
                    Code.SEVERAL_CANDIDATES,
                    name.value,
                )
            sources[name] = found[0]
        if not sources:
            among = f" among {listing(passed_over, study)}" if passed_over else ""
            raise InputError(
                f"{study} has no volume recognised as T1, T1c, T2, FLAIR or CT{among}",
                "name the images with --t1, --t1c, --t2, --flair or --ct",
                Code.NO_SCANS,
            )
    if not sources:
        raise InputError(
            "No images were given",
            "give a study's folder, or name them with --t1, --t1c, --t2 or --flair",
            Code.NO_SCANS,
        )
    _refuse_repeats(sources.values())
    _refuse_mixed(
        "The study", [source for source in sources.values() if not isinstance(source, Path | Channel | InMemory)]
    )
    return {name: sources[name] for name in SCANS.values() if name in sources}


def _candidates(study: Path) -> tuple[dict[Scan, list[OnDisk]], list[OnDisk]]:
    """What could be each scan, and every image that was looked at."""
    if not study.is_dir() and not (study.is_file() and (is_image(study) or is_dicom(study))):
        raise InputError(f"{study} is not a folder or an image; give the folder that holds the study.")
    files = files_under(study) if study.is_dir() else [study]
    images = [path for path in files if is_image(path)]
    # Deeper files are BIDS' anat/ if there is nothing above them, and otherwise someone's derivatives.
    named = list(_named([path for path in images if study in (path, path.parent)])) or list(_named(images))
    candidates: dict[Scan, list[OnDisk]] = {}
    for role, source in named:
        candidates.setdefault(role, []).append(source)
    if all(len(found) == 1 for found in candidates.values()):
        _refuse_mixed_names(study, [Path(source) for _, source in named])

    series: list[Any] = series_in(files) if study.is_dir() else [source_at(study)] if is_dicom(study) else []
    if series:
        from btrsuper.formats.dicom_roles import series_by_role

        _refuse_mixed(study, series)
        for role, found in series_by_role(series).items():
            candidates.setdefault(role, []).extend(found)
    return candidates, [*images, *series]


def _named(images: list[Path]) -> Iterator[tuple[Scan, OnDisk]]:
    for path in images:
        role, numbered = role_of(path), data_sets.NNUNET_CHANNEL.fullmatch(path.name)
        if role in SCANS:
            yield SCANS[role], path
        elif not role and numbered:
            # Without a dataset.json, only a whole set of four is taken to be BraTS.
            others = {path.with_name(f"{numbered[1]}_{index:04}.{numbered[3]}") for index in range(len(Sequence))}
            usual = data_sets.NNUNET_ORDER if others <= set(images) else ()
            if scan := data_sets.channel_roles(path, usual).get(int(numbered[2])):
                yield scan, path
        elif not role and path.name.lower().endswith(nifti.SUFFIXES):
            usual = data_sets.DECATHLON_ORDER if data_sets.DECATHLON_FILE.fullmatch(path.name) else ()
            if (roles := data_sets.channel_roles(path, usual)) and max(roles) < nifti.count_volumes(path) > 1:
                yield from ((scan, Channel(path, index)) for index, scan in roles.items())


def _refuse_repeats(sources: Iterable[Source]) -> None:
    seen = set()
    for source in sources:
        if (key := _identity(source)) in seen:
            raise InputError(f"{source} stands for two sequences; give each sequence its own file.")
        seen.add(key)


def _identity(source: Source) -> object:
    if isinstance(source, InMemory):
        return id(source.image)
    part = source if isinstance(source, Path | Channel) else source.first
    return os.path.realpath(source), 0 if isinstance(part, Path) else part.index


def _refuse_mixed(where: object, series: list[Any]) -> None:
    for field, what in (("name", "patients"), ("study_date", "dates")):
        if len(values := sorted({one.patient[field] for one in series if field in one.patient})) > 1:
            raise InputError(f"{where} holds {len(values)} {what} ({', '.join(values)}); give the images of one.")


def _refuse_mixed_names(study: Path, files: list[Path]) -> None:
    for pattern in _OWNERS:
        owners = {found[0].lower(): found[0] for path in files if (found := re.search(pattern, path.name, re.I))}
        if len(owners) > 1:
            names = ", ".join(sorted(owners.values()))
            raise InputError(f"{study} holds {len(owners)} patients or dates ({names}); give the images of one.")
