"""A report written from a mask, as partial and as inexact as a dictated one. Its sizes are of the whole abnormality."""

import numpy as np
from numpy.random import Generator

from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import CORE, Tissue
from btrsuper.training.pieces import extents_mm, find_pieces

MENTIONED, WRONG, HEDGED = 0.75, 0.05, 0.15  # the chance of each, for every finding
SIZE_SD = 0.08
NOTICED_ML = 0.1
_FINDINGS = {  # present, doubted, absent
    Tissue.ENHANCING: ("The lesion shows marked enhancement.", "There is possible enhancement.", "No enhancement."),
    Tissue.EDEMA: ("There is surrounding edema.", "There is possible surrounding edema.", "No surrounding edema."),
    Tissue.NECROSIS: ("There is central necrosis.", "There is possible necrosis.", "There is no necrosis."),
}


def dictate(labels: Volume, extra_axial: bool, rng: Generator) -> str:
    """`labels` are Tissue labels in the head frame."""
    pieces, count = find_pieces(labels.array > 0, labels.grid.voxel_ml)
    if not count:
        return "No mass or abnormal enhancement is seen."
    largest = labels.with_array(pieces == 1)
    rightward = largest.points_mm()[:, 0] > 0
    side = "in the right hemisphere" if rightward.mean() > 0.5 else "in the left hemisphere"
    kind = ("dural-based extra-axial " if extra_axial else "intra-axial ") * (rng.random() < MENTIONED)
    foci = min(count, find_pieces(np.isin(labels.array, CORE), labels.grid.voxel_ml)[1])
    if foci > 1 and rng.random() < MENTIONED:
        sentences, subject = [f"Multiple {kind}lesions are seen."], "The largest"
    else:
        sentences, subject = [f"There is {'an' if kind.startswith('i') else 'a'} {kind}mass {side}."], "It"
    if rng.random() < MENTIONED:
        sizes = np.sort(extents_mm(largest))[::-1] * np.exp(rng.normal(0, SIZE_SD, 3))
        numbers = " x ".join(f"{size:.0f}" for size in sizes[: rng.choice([1, 2, 3], p=[0.2, 0.2, 0.6])])
        sentences.append(f"{subject} measures approximately {numbers} mm.")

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
