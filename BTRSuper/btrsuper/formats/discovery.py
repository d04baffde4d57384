"""Which images in a study's folder are which scan. The best of each is taken, and a real tie is refused."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import overload

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.formats.archives import is_archive, opened
from btrsuper.formats.candidates import candidates_in, may_be_a_scan, of_series
from btrsuper.formats.ranking import Candidate, best_of, is_derived, is_fat_image
from btrsuper.formats.reading import read_image
from btrsuper.formats.recognition import contrast_named
from btrsuper.formats.sources import (
    Channel,
    Given,
    InMemory,
    OnDisk,
    Source,
    as_source,
    is_series,
    listing,
    series_at,
    source_at,
)
from btrsuper.schema.terms import SCANS, T1_WEIGHTED, Modality, Scan, Sequence

Look = Callable[[OnDisk], tuple[Scan, ...]]  # the scans that an image may be by its voxels, the likeliest first

MOST_LOOKS = 8
# Names that say whose scan a file is, or of which visit: BIDS' subject and session, and BraTS' case.
_OWNERS = (r"(?<![a-z])sub-[a-z0-9]+", r"(?<![a-z])ses-[a-z0-9]+", r"brats[a-z0-9_-]*\d(?=[_-](?:t1|t2|flair))")


@dataclass(frozen=True)
class Choice:
    """`found` are the scans that no option named, and `by_image` has what those passed for that a look told."""

    sources: "Mapping[Scan, Source]" = field(default_factory=dict)
    found: frozenset[Scan] = frozenset()
    by_image: Mapping[Scan, Scan | None] = field(default_factory=dict)
    passed_over: tuple[tuple[str, str], ...] = ()  # each one's name, and why


@overload
def find_sequences(study: Path | None, chosen: Mapping[Scan, Path] | None = None) -> "dict[Scan, OnDisk]": ...
@overload
def find_sequences(study: Path | None, chosen: "Mapping[Scan, Given]") -> "dict[Scan, Source]": ...
def find_sequences(study: Path | None, chosen: "Mapping[Scan, Given] | None" = None) -> "Mapping[Scan, Source]":
    """The chosen images, and from `study` the sequences that were not chosen, by names and tags alone."""
    return dict(choose_scans(study, chosen or {}).sources)


def choose_scans(study: Path | None, chosen: "Mapping[Scan, Given]", look: Look | None = None) -> Choice:
    """`look` is asked only where names and tags leave a scan open. A CT is analysed only on its own."""
    given = {name: as_source(value, name) for name, value in chosen.items()}
    sources = {name: source_for(name, one) if isinstance(one, Path) else one for name, one in given.items()}
    if Modality.CT in sources and len(sources) > 1:
        raise InputError(f"{sources[Modality.CT]} is a CT, which is analysed on its own; give it or the MRI, not both.")
    _refuse_repeats(sources.values())
    _refuse_mixed("The study", of_series([source for source in sources.values() if is_series(source)]), "study_date")
    if study and Modality.CT not in sources:
        return _completed(study, sources, look)
    if not sources:
        remedy = "give a study's folder, or name them with --t1, --t1c, --t2 or --flair"
        raise InputError("No images were given", remedy, Code.NO_SCANS)
    return Choice(_in_order(sources))


def source_for(scan: Scan, path: Path) -> OnDisk:
    """What a path stands for as this scan. Of several DICOM volumes there, such as two echoes, it is the best."""
    path = opened(path)
    if len(found := series_at(path)) < 2:
        return found[0] if found else source_at(path)
    candidates = of_series(found)
    _refuse_mixed(path, candidates, "study_date", "study_uid")
    fitting = [one for one in candidates if one.role == scan]
    if not fitting and len({series.first.text("SeriesInstanceUID") for series in found}) == 1:
        weighted = [one for one in candidates if one.role in T1_WEIGHTED and scan in T1_WEIGHTED]
        fitting = weighted or [one for one in candidates if not is_fat_image(one)]
    best = best_of(scan, fitting)[0] if fitting else []
    return best[0].source if len(best) == 1 else source_at(path)


def _completed(study: Path, given: "Mapping[Scan, Source]", look: Look | None) -> Choice:
    everything, taken = candidates_in(opened(study)), set(map(_identity, given.values()))
    named_by_hand = of_series([source for source in given.values() if is_series(source)])
    _refuse_mixed(study, [*everything, *named_by_hand])
    others = [one for one in everything if _identity(one.source) not in taken]
    seen = _seen(others, given, look) if look else {}
    others = [seen.get(one, one) for one in others]
    reasons = _ruled_out(others, given)
    left = [one for one in others if one not in reasons]
    if left:
        _refuse_mixed(study, [*left, *named_by_hand], "study_date", "study_uid")
        paths = [one.source for one in everything if _identity(one.source) in taken] + [one.source for one in left]
        _refuse_mixed_names(study, [Path(path) for path in paths if not is_series(path)])
    elif not given:
        among = f" among {listing([one.source for one in everything], opened(study))}" if everything else ""
        raise InputError(
            f"{study} has no volume recognised as T1, T1c, T2, FLAIR or CT{among}",
            "name the images with --t1, --t1c, --t2, --flair or --ct",
            Code.NO_SCANS,
        )
    best = {}
    for scan in SCANS.values():
        if rivals := [one for one in left if one.role == scan]:
            best[scan], beaten = _best(study, scan, rivals)
            reasons |= beaten
    sources = {**given, **{scan: one.source for scan, one in best.items()}}
    _refuse_repeats(sources.values())
    by_image = {scan: old.role for scan, one in best.items() for old, new in seen.items() if new is one}
    passed_over = tuple((one.name, reasons[one]) for one in others if one in reasons)
    return Choice(_in_order(sources), frozenset(best), by_image, passed_over)


def _seen(candidates: list[Candidate], given: "Mapping[Scan, Source]", look: Look) -> dict[Candidate, Candidate]:
    """Those whose voxels give them another role: unnamed images, or T1s of which only some had contrast."""
    if not given and not any(one.role for one in candidates):
        unnamed = [one for one in candidates if may_be_a_scan(one)]
        seen = {unnamed[0]: look(unnamed[0].source)} if len(unnamed) == 1 else _looked_at(unnamed, look)
        return {one: replace(one, role=scans[0]) for one, scans in seen.items() if scans}
    if given.keys() >= set(T1_WEIGHTED):
        return {}
    weighted = [one for one in candidates if one.role in T1_WEIGHTED and not is_derived(one)]
    seen = _looked_at(_of_unknown_contrast(weighted), look)
    seen = {one: scans for one, scans in seen.items() if scans and scans[0] in T1_WEIGHTED}
    if (Sequence.T1C,) not in seen.values():
        return {}
    return {one: replace(one, role=scans[0]) for one, scans in seen.items() if scans[0] != one.role}


def _of_unknown_contrast(weighted: list[Candidate]) -> list[Candidate]:
    """Anonymisers remove the agent from every series, and some scanners copy it into every one."""
    plain = [one for one in weighted if one.role is Sequence.T1]
    enhanced = [one for one in weighted if one.role is Sequence.T1C]
    if plain and enhanced:
        injected = min((one.number for one in enhanced if one.number is not None), default=inf)
        return [one for one in plain if (one.number or 0) > injected and contrast_named(one.label) is None]
    return [] if len(weighted) < 2 or all(contrast_named(one.label) for one in weighted) else weighted


def _looked_at(candidates: list[Candidate], look: Look) -> dict[Candidate, tuple[Scan, ...]]:
    seen = {}
    for one in candidates if len(candidates) <= MOST_LOOKS else ():
        with suppress(InputError):  # it is no head, or is damaged, and is refused only if it is chosen
            seen[one] = look(one.source)
    return seen


def _ruled_out(candidates: list[Candidate], given: "Mapping[Scan, Source]") -> dict[Candidate, str]:
    """Those that do not come up for ranking, and why."""
    has_mri = bool(given) or any(isinstance(one.role, Sequence) for one in candidates)
    scanned = {_examination(one) for one in candidates if one.role and not is_derived(one)}
    reasons = {}
    for one in candidates:
        if one.role is None:
            reasons[one] = "fat image" if is_fat_image(one) else "not recognised as T1, T1c, T2 or FLAIR"
        elif one.role is Modality.CT and has_mri:
            reasons[one] = "CT, beside MRI"
        elif one.role in given:
            reasons[one] = f"another {one.role.title_case} was given"
        elif scanned and _examination(one) not in scanned:
            reasons[one] = "derived at another time"
    return reasons


def _best(study: Path, scan: Scan, rivals: list[Candidate]) -> tuple[Candidate, dict[Candidate, str]]:
    (first, *tied), reasons = best_of(scan, rivals)
    if tied and not _are_copies([first, *tied]):
        names = listing([one.source for one in (first, *tied)], opened(study))
        raise InputError(
            f"{study} has {1 + len(tied)} candidates for {scan} ({names})",
            f"{'unzip it, and ' if is_archive(study) else ''}choose one with --{scan}",
            Code.SEVERAL_CANDIDATES,
            scan.value,
        )
    return first, reasons | dict.fromkeys(tied, "second copy")


def _are_copies(candidates: list[Candidate]) -> bool:
    """Whether they are files with the same voxels, as one image saved under two names or in two formats."""
    if not all(one.file_name and one.grid for one in candidates):
        return False
    first = read_image(candidates[0].source).volume
    others = (read_image(one.source).volume for one in candidates[1:])
    return all(first.grid.matches(other.grid) and np.array_equal(first.array, other.array) for other in others)


def _in_order(sources: "Mapping[Scan, Source]") -> "dict[Scan, Source]":
    return {name: sources[name] for name in SCANS.values() if name in sources}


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


def _examination(candidate: Candidate) -> object:
    return candidate.tags and (candidate.tags.patient.get("study_date"), candidate.tags.study_uid)


def _refuse_mixed(where: object, candidates: list[Candidate], *also: str) -> None:
    """Two patients are always refused, and `also` two of each of these."""
    known = [{**one.tags.patient, "study_uid": one.tags.study_uid} for one in candidates if one.tags]
    for key, what in (("name", "patients"), ("study_date", "dates"), ("study_uid", "DICOM studies")):
        if key in ("name", *also) and len(values := sorted({one[key] for one in known if one.get(key)})) > 1:
            remedy = ", or name each scan with its option" if key == "study_uid" else ""
            raise InputError(
                f"{where} holds {len(values)} {what} ({', '.join(values)}); give the images of one{remedy}."
            )


def _refuse_mixed_names(study: Path, files: list[Path]) -> None:
    for pattern in _OWNERS:
        owners = {found[0].lower(): found[0] for path in files if (found := re.search(pattern, path.name, re.I))}
        if len(owners) > 1:
            names = ", ".join(sorted(owners.values()))
            raise InputError(f"{study} holds {len(owners)} patients or dates ({names}); give the images of one.")
