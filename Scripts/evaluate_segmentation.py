"""Dice of the model against experts' masks, through the same path as `btrsuper analyze`."""

import argparse
from pathlib import Path

import numpy as np

from btrsuper.anatomy.head import prepare_head
from btrsuper.devices import choose_device
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.study import find_sequences, read_study
from btrsuper.segmentation.prediction import segment
from btrsuper.segmentation.weights import BUNDLED, load_weights
from btrsuper.training.cases import find_masks
from btrsuper.vocabulary import REGIONS


def dice(found: np.ndarray, true: np.ndarray) -> float:
    """1 where both are empty, as BraTS scores it."""
    total = np.count_nonzero(found) + np.count_nonzero(true)
    return 2 * np.count_nonzero(found & true) / total if total else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="folder of study folders, each with four sequences and a mask")
    parser.add_argument("--weights", type=Path, default=BUNDLED)
    options = parser.parse_args()

    networks, scores = load_weights(options.weights), []
    print(f"{'':24}", *(f"{name:>10}" for name in REGIONS))
    for mask in find_masks(options.root):
        study = read_study(find_sequences(mask.parent), mask)
        assert study.mask is not None
        head = prepare_head(study)
        found = segment(head, networks, choose_device()).moved(head.alignment.head_to_world)
        labels = resample_labels(found, study.mask.grid).array
        scores.append([dice(np.isin(labels, part), np.isin(study.mask.array, part)) for part in REGIONS.values()])
        print(f"{mask.parent.name:24}", *(f"{score:10.3f}" for score in scores[-1]), flush=True)
    print(f"{f'mean of {len(scores)}':24}", *(f"{score:10.3f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
