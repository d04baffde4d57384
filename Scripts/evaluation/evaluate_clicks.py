"""Clicks as a reader would place them: each deep inside the largest error that is left.

    python Scripts/evaluation/evaluate_clicks.py STUDY... [--weights P]

Each study needs a mask. It is scored on the whole abnormality, or on the enhancing tumour if it is a lone T1c.
`--erased` begins with no segmentation at all, as if the model had missed every lesion.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import btrsuper
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, transform
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.mask_placement import mask_to_head
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import Detail, Tissue
from btrsuper.workflow.clicking import Corrections

CLICKS = 3


def outlined(found: Segmentation, truth: Volume) -> np.ndarray:
    labels = resample_labels(found, truth.grid).array
    return labels == Tissue.ENHANCING if found.detail is Detail.CORE else (labels > 0) & (labels != Tissue.CAVITY)


def largest_error(found: np.ndarray, truth: Volume, brain: Volume) -> tuple[np.ndarray, bool] | None:
    """The point in the brain that is furthest from any right voxel, and whether it is tumour."""
    deepest = []
    for tumour in (True, False):
        wrong = truth.with_array((found != truth.array) & (truth.array == tumour))
        if wrong.array.any():
            wrong = wrong.tight(1)
            points = wrong.points_mm()
            depth_mm = ndimage.distance_transform_edt(wrong.array, wrong.grid.spacing_mm)[wrong.array]
            depth_mm *= sample_at(brain, points) > 0.5
            deepest.append((depth_mm.max(), points[depth_mm.argmax()], tumour))
    best = max(deepest, key=lambda error: error[0], default=None)
    return best[1:] if best and best[0] else None


def clicked(corrections: Corrections, truth: Volume) -> tuple[list[float], list[float]]:
    """The Dice before and after each click, and the seconds that each took. `truth` is in the head frame."""
    head, found = corrections.examination.head, outlined(corrections.segmentation, truth)
    scores, seconds = [dice(found, truth.array)], []
    for _ in range(CLICKS):
        if error := largest_error(found, truth, head.brain):
            started = time.perf_counter()
            corrections.click(transform(head.alignment.head_to_world, error[0]), error[1])
            seconds.append(time.perf_counter() - started)
            found = outlined(corrections.segmentation, truth)
        scores.append(dice(found, truth.array))
    return scores, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", type=Path, nargs="+")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--erased", action="store_true")
    options = parser.parse_args()
    tune_process()

    rows, times = [], []
    for folder in options.studies:
        corrections = btrsuper.correct(folder, weights=options.weights)
        given = read_study(find_sequences(folder), find_image(folder, MASK), binary=True)
        assert given.mask is not None
        placed = given.mask.moved(mask_to_head(given.mask, given, corrections.examination.head))
        if options.erased:
            found = corrections.segmentation
            corrections.segmentation = found.with_labels(found.with_array(np.zeros_like(found.array)))
        scores, seconds = clicked(corrections, placed.with_array(placed.array > 0))
        rows.append(scores)
        times += seconds
        print(*folder.parts[-2:], *(f"{score:.3f}" for score in scores), sep="\t", flush=True)
    print("mean", *np.mean(rows, axis=0).round(3), sep="\t")
    print(f"a click takes {np.median(times):.2f} s, and at most {max(times):.2f} s")


if __name__ == "__main__":
    main()
