"""The slice through a study's largest error, with the mask and with each model's outline."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.shapes import most_central
from btrsuper.imaging.volume import Volume, transform
from btrsuper.outputs.key_slices import KeySlice
from btrsuper.outputs.pictures import Cutter
from btrsuper.preparation.head import Head
from btrsuper.research.evaluation.records import CaseScore
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Sequence

_FLUID_FIRST = (Sequence.FLAIR, Sequence.T2, Sequence.T1C, Sequence.T1)
_CONTRAST_FIRST = (Sequence.T1C, Sequence.FLAIR, Sequence.T2, Sequence.T1)


@dataclass(frozen=True)
class Pictures:
    """`worst` is the study's lowest score, and `found` has each model's picture with its score for that region."""

    worst: CaseScore
    mask: KeySlice
    found: list[tuple[CaseScore, KeySlice]]


def badness(score: CaseScore) -> tuple[float, float]:
    """Sorts the lowest Dice first, and of equal ones the larger error."""
    return score.dice, -score.volume_error_ml


def picture_the_error(
    scores: list[CaseScore], head: Head, truth: Segmentation, segmentations: Mapping[str, Segmentation]
) -> Pictures | None:
    """The segmentations lie on the truth's grid. None if every one of them is right."""
    worst = min(scores, key=badness)
    drawn, true = (labels.region(worst.region) for labels in (segmentations[worst.weights], truth))
    wrong = truth.with_array(np.asarray(drawn != true))
    if not wrong.array.any():
        return None
    through = tuple(transform(head.alignment.head_to_world, _middle_of_largest(wrong)))
    preferred = _FLUID_FIRST if worst.region is Region.WHOLE else _CONTRAST_FIRST
    scan = next(name for name in preferred if name in head.images)

    def cut(labels: Segmentation, subject: str) -> KeySlice:
        return Cutter(head, labels, trust_axes=True).cut("Axial", scan, through, subject)

    found = [(one, cut(segmentations[one.weights], one.weights)) for one in scores if one.region is worst.region]
    return Pictures(worst, cut(truth, "mask"), found)


def _middle_of_largest(mask: Volume) -> np.ndarray:
    mask = mask.tight()
    pieces, _ = ndimage.label(mask.array)
    return most_central(mask.with_array(pieces == np.bincount(pieces[mask.array]).argmax()).points_mm())
