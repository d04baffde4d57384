"""Which of several images of one sequence a radiologist would read, and why not each of the others."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from btrsuper.formats.recognition import (
    AGENT_WORDS,
    FLAIR_WORDS,
    T1_WORDS,
    T2_WORDS,
    contrast_named,
    role_named,
    says,
    words_of,
)
from btrsuper.formats.tags import Tags
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import T1_WEIGHTED, T2_WEIGHTED, Scan

BRAIN_MM = (130, 160, 120)  # a small adult's, from side to side, front to back and top to bottom
MOST_OF = 0.88  # of the brain that the best candidate covers
ALIKE = 1.25  # voxels within this ratio are as fine as each other
T2_ECHO_MS = 100

_PROCESSED = (
    r"bet|ss|stripped|skull|skullstripped|masked|defaced|n4|n3|bias|biascorr|corrected|reg|coreg|registered|"
    r"resampled|warped|mni|sri|crop|cropped|preproc|normali[sz]ed|zscore|to|copy"
)
_BONE = r"bone|boneplus|edge|knochen|h[678]\d[a-z]?|hr[678]\d[a-z]?"
_CORRECTED = r"norm|dis[23]d|pure|scic|clear"
_FAT = r"fat(?! (sat|supp|sup)[a-z]*)|(m?dixon|vibe|flex|ideal) (.* )?f"
# All that two files' names may differ in, and still be of one examination.
_TECHNICAL = (
    rf"(acq|rec|run|echo|inv|part|desc|space|ce) \w+|{T1_WORDS}|{T2_WORDS}|{FLAIR_WORDS}|{_PROCESSED}|{_BONE}|"
    rf"(pre|post) ?({AGENT_WORDS})|{AGENT_WORDS}|{_CORRECTED}|ax|axial|tra|sag|sagittal|cor|coronal|[23]d|iso|thin|"
    r"thick|(\d+ )?\d+ ?mm|se|tse|fse|tfe|mpr|space|cube|vista|vibe|tirm|fs|nd|orig|brain|m?dixon|w|f|in|opp|water|"
    r"fat|inphase|outphase|uni|den|images|inv[12]|e\d|repeat|rpt|reformat|soft|anat"
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """An image that may be a scan. `name` is what outputs call it, and `file_name` is empty for a DICOM series."""

    source: Any
    name: str
    role: Scan | None
    tags: Tags | None = None
    file_name: str = ""  # without its suffix, and with any folders below the study's
    find_grid: Callable[[], Grid | None] = field(default=lambda: None, repr=False)

    @cached_property
    def grid(self) -> Grid | None:
        return self.find_grid()

    @property
    def label(self) -> str:
        return (self.tags and self.tags.description) or self.file_name

    @property
    def number(self) -> int | None:
        """Its place in the examination: its series' number, or BIDS' run."""
        if self.tags and self.tags.number is not None:
            return self.tags.number
        run = re.search(r"\brun (\d+)\b", words_of(self.file_name))
        return int(run[1]) if run else None

    def is_type(self, *words: str) -> bool:
        return bool(self.tags and set(self.tags.image_type[2:]) & set(words))


Score = Callable[[Candidate], float]  # the lower the better


def best_of(role: Scan, candidates: list[Candidate]) -> tuple[list[Candidate], dict[Candidate, str]]:
    """The best, or several if nothing tells them apart; and why each other one is passed over."""
    left, reasons = candidates, dict[Candidate, str]()
    if len(left) == 1 or len({_subject(one) for one in left if one.file_name}) > 1:
        return left, reasons
    for reason, score, leeway in _criteria(role, all(one.grid for one in left)):
        least = min(map(score, left))
        reasons |= {one: reason for one in left if score(one) > least * leeway}
        left = [one for one in left if one not in reasons]
    numbers = [number for one in left if (number := one.number) is not None]
    if len(set(numbers)) == len(left) > 1 and _one_protocol(left):
        last = left[numbers.index(max(numbers))]
        reasons |= {one: "repeated later" for one in left if one is not last}
        left = [last]
    return left, reasons


def is_fat_image(candidate: Candidate) -> bool:
    """Dixon's image of fat alone, in which the brain is black."""
    return candidate.is_type("F", "FAT") or (says(candidate.label, rf"^fat\b(?! sa| su)|({_FAT})$"))


def is_derived(candidate: Candidate) -> bool:
    """Dixon's images and MP2RAGE's uniform one are computed, and are still what was acquired."""
    if says(candidate.label, r"reformat[a-z]*|rfmt|mpr (ax|tra|cor|sag)[a-z]* range"):
        return True
    derived = bool(candidate.tags and candidate.tags.image_type[:1] == ("DERIVED",))
    if candidate.is_type("MPR", "REFORMATTED"):
        return derived
    return derived and not (_dixon(candidate) or candidate.is_type("UNI") or says(candidate.label, "uni"))


def _criteria(role: Scan, placed: bool) -> Iterator[tuple[str, Score, float]]:
    """The weightiest first: why a loser loses, its score, and the ratio to the best score that is as good."""
    if placed:
        yield "less of the brain", lambda one: 1 / _coverage(one), 1 / MOST_OF
    yield "converted copy, beside DICOM", lambda one: bool(one.file_name), 1
    yield "one inversion of an MP2RAGE", lambda one: says(one.label, r"inv ?[12]"), 1
    yield "reformatted or derived", is_derived, 1
    yield "processed copy", lambda one: says(one.file_name, _PROCESSED) and not _as_converted(one), 1
    yield "bone reconstruction", lambda one: says(f"{one.label} {one.tags and one.tags.kernel}", _BONE), 1
    yield "opposed phase", lambda one: _dixon(one) == "opposed", 1
    yield "gradient echo that may not be T1-weighted", _is_unnamed_gradient_echo, 1
    if role in T2_WEIGHTED:
        yield "after contrast", _after_contrast, 1
    if placed:
        yield "thicker slices", lambda one: float(_placed(one).spacing_mm.max()), ALIKE
        yield "not axial", _is_thick_and_not_axial, 1
        yield "larger voxels", lambda one: _placed(one).voxel_ml, ALIKE
    yield "in phase, beside the water image", lambda one: _dixon(one) == "in phase", 1
    yield "uncorrected copy", _uncorrected, 1
    yield "noisy background, beside a denoised copy", lambda one: not says(one.label, r"uni ?den"), 1
    if role in T1_WEIGHTED:
        yield "T1 FLAIR, beside another T1", lambda one: says(one.label, FLAIR_WORDS), 1
    yield "another echo", lambda one: _echo_misfit(role, one), 1.2


def _placed(candidate: Candidate) -> Grid:
    assert candidate.grid
    return candidate.grid


def _coverage(candidate: Candidate) -> float:
    """The share of a brain's box that the field of view could hold."""
    grid = _placed(candidate)
    nearest_axes = np.abs(grid.affine[:3, :3]).argmax(axis=0)
    return float(np.minimum(grid.spacing_mm * grid.shape / np.take(BRAIN_MM, nearest_axes), 1).prod())


def _is_thick_and_not_axial(candidate: Candidate) -> bool:
    grid = _placed(candidate)
    across = grid.affine[:3, grid.spacing_mm.argmax()]
    return bool(grid.spacing_mm.max() > 2 and np.abs(across).argmax() != 2)


def _dixon(candidate: Candidate) -> str | None:
    label, among = candidate.label, r"(m?dixon|vibe|flex|ideal) (.* )?"
    if candidate.is_type("OP", "OUT_PHASE", "OUT_OF_PHASE", "OPP_PHASE") or says(label, rf"outphase|{among}opp"):
        return "opposed"
    if candidate.is_type("IP", "IN_PHASE") or says(label, rf"inphase|{among}in"):
        return "in phase"
    return "water" if candidate.is_type("W", "WATER") or says(label, rf"water|{among}w") else None


def _is_unnamed_gradient_echo(candidate: Candidate) -> bool:
    tags = candidate.tags
    unnamed = not any(role_named(name) in T1_WEIGHTED for name in (candidate.label, candidate.file_name))
    return bool(tags and "GR" in tags.technique and not tags.inversion_ms and unnamed)


def _after_contrast(candidate: Candidate) -> bool:
    said = contrast_named(candidate.label)
    return bool(candidate.tags and candidate.tags.agent) if said is None else said


def _uncorrected(candidate: Candidate) -> int:
    """Shading matters more than distortion."""
    if says(candidate.label, r"nd|orig"):
        return 3
    if candidate.is_type("NORM") or says(f"{candidate.label} {candidate.file_name}", _CORRECTED):
        return int(candidate.is_type("ND"))
    return 3 if candidate.is_type("ND") else 2


def _echo_misfit(role: Scan, candidate: Candidate) -> float:
    echo_ms = candidate.tags.echo_ms if candidate.tags else 0
    if not echo_ms:
        return 1
    return 1 + echo_ms if role in T1_WEIGHTED else max(echo_ms / T2_ECHO_MS, T2_ECHO_MS / echo_ms)


def _as_converted(candidate: Candidate) -> bool:
    """Whether all such words in the file's name are the scanner's."""
    return not says(" ".join(_own_words(candidate)), _PROCESSED)


def _own_words(candidate: Candidate) -> list[str]:
    """Those of the file's name that its sidecar does not account for."""
    tags = candidate.tags or Tags()
    known = words_of(tags.description).split()
    numbered = rf"0*{tags.number}[a-z]?"
    return [
        word
        for word in words_of(candidate.file_name).split()
        if word not in known and not re.match(numbered + "$", word)
    ]


def _subject(candidate: Candidate) -> frozenset[str]:
    """What else the file's name says, which may be whose scan it is, or of which date."""
    return frozenset(re.sub(rf"\b(?:{_TECHNICAL})\b", " ", " ".join(_own_words(candidate))).split())


def _one_protocol(candidates: list[Candidate]) -> bool:
    """Whether each name is the shortest one, perhaps with more words, such as "repeat"."""
    names = [set(re.sub(r"\brun \d+", "", words_of(one.label)).split()) for one in candidates]
    return all(min(names, key=len) <= name for name in names)
