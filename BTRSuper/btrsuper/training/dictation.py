"""A report written from a mask, as partial and as inexact as a dictated one. Its sizes are of the whole abnormality."""

import numpy as np
from numpy.random import Generator

from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import CORE, Location, Tissue
from btrsuper.training.cases import FLAIR, SEQUENCES, T1, T1C, T2, Surroundings
from btrsuper.training.pieces import extents_mm, find_pieces

MENTIONED, WRONG, HEDGED = 0.75, 0.05, 0.15  # the chance of each, for every finding
WRONG_SIDE, WITH_IMAGE = 0.02, 0.6
SIZE_SD, IMAGE_SD_MM = 0.08, 4.0
NOTICED_ML, NOTICED_SHARE = 0.1, 0.25  # the second is of a lesion, for a further lobe to be named
LOBES = (Location.FRONTAL, Location.TEMPORAL, Location.PARIETAL, Location.OCCIPITAL)
_FINDINGS = {  # present, doubted, absent
    Tissue.ENHANCING: ("The lesion shows marked enhancement.", "There is possible enhancement.", "No enhancement."),
    Tissue.EDEMA: ("There is surrounding edema.", "There is possible surrounding edema.", "No surrounding edema."),
    Tissue.NECROSIS: ("There is central necrosis.", "There is possible necrosis.", "There is no necrosis."),
}


def dictate(labels: Volume, head: Surroundings, extra_axial: bool, rng: Generator, divided: bool = True) -> str:
    """`labels` are Tissue labels in the head frame. Unless they are `divided`, nothing is said of a tumour's parts."""
    pieces, count = find_pieces(labels.array > 0, labels.grid.voxel_ml)
    if not count:
        return "No mass or abnormal enhancement is seen."
    largest = labels.with_array(pieces == 1)
    place = _place(largest.points_mm(), head, rng)
    kind = ("dural-based extra-axial " if extra_axial else "intra-axial ") * (rng.random() < MENTIONED)
    foci = min(count, find_pieces(np.isin(labels.array, CORE), labels.grid.voxel_ml)[1])
    several = foci > 1 and rng.random() < MENTIONED
    image = _image(largest.points_mm(), head, rng) if rng.random() < WITH_IMAGE else ""
    if several:
        sentences = [f"Multiple {kind}lesions are seen."]
    else:
        sentences = [f"There is {'an' if kind.startswith('i') else 'a'} {kind}mass {place}{image}."]
    if rng.random() < MENTIONED:
        sizes = np.sort(extents_mm(largest))[::-1] * np.exp(rng.normal(0, SIZE_SD, 3))
        numbers = " x ".join(f"{size:.0f}" for size in sizes[: rng.choice([1, 2, 3], p=[0.2, 0.2, 0.6])])
        sentences.append(
            f"The largest measures {numbers} mm{image}." if several else f"It measures about {numbers} mm."
        )
    if not divided:
        return " ".join(sentences)

    there = {
        tissue: np.count_nonzero(labels.array == tissue) * labels.grid.voxel_ml >= NOTICED_ML for tissue in _FINDINGS
    }
    if there[Tissue.NECROSIS] and not there[Tissue.ENHANCING]:
        del there[Tissue.NECROSIS]  # solid tumour, which nobody would call necrosis
    for tissue, present in there.items():
        if rng.random() < MENTIONED:
            stated, doubted, absent = _FINDINGS[tissue]
            sentences.append(
                absent if present == (rng.random() < WRONG) else doubted if rng.random() < HEDGED else stated
            )
    return " ".join(sentences)


def _place(points_mm: np.ndarray, head: Surroundings, rng: Generator) -> str:
    right = (np.mean(points_mm[:, 0] > 0) > 0.5) != (rng.random() < WRONG_SIDE)
    side = "right" if right else "left"
    shares = np.bincount(head.locations_at(points_mm), minlength=len(Location)) / len(points_mm)
    first, second = (list(Location)[index] for index in np.argsort(-shares)[:2])
    named = [first, second] if np.sort(shares)[-2] > NOTICED_SHARE else [first]
    if rng.random() < WRONG:
        named = [LOBES[rng.integers(len(LOBES))]]
    words = (f"{name} lobe" if name in LOBES else "insula" if name is Location.INSULAR else name for name in named)
    return f"in the {side} " + " and ".join(words)


def _image(points_mm: np.ndarray, head: Surroundings, rng: Generator) -> str:
    """Near the slice that shows most of the lesion. Scanners number them from either end."""
    channel = next((each for each in (FLAIR, T2, T1C, T1) if head.stacks[each].any()), None)
    if channel is None:
        return ""
    *way, offset, count = head.stacks[channel]
    fullest = np.bincount(np.rint(points_mm @ way + offset).clip(0, count - 1).astype(int)).argmax()
    index = int(np.clip(np.rint(fullest + rng.normal(0, IMAGE_SD_MM) * np.linalg.norm(way)), 0, count - 1))
    return f" ({SEQUENCES[channel].title_case} image {rng.choice([index + 1, int(count) - index])})"
