"""The model against studies' masks, through the same steps as `btrsuper analyze`."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from btrsuper.devices import choose_device
from btrsuper.imaging.resampling import as_tensor
from btrsuper.imaging.volume import Volume, bounding_box
from btrsuper.preparation.head import Head
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import REGIONS, Sequence
from btrsuper.segmentation.models import load_segmenter
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.cases import find_examples, read_example
from btrsuper.training.losses import dice

WORST_HD95_MM = 373  # what BraTS gives when one of the two masks is empty
Scores = dict[str, list[float]]


def overlap(found: Volume, true: np.ndarray) -> Scores:
    return {"Dice": [dice(np.isin(found.array, part), np.isin(true, part)) for part in REGIONS.values()]}


def organisers() -> Callable[[Volume, np.ndarray], Scores]:
    """The BraTS organisers' own evaluation of untreated tumours: `pip install BraTS-evaluation`."""
    from brats_evaluation import config_path
    from panoptica import Panoptica_Evaluator

    evaluator = Panoptica_Evaluator.load_from_config(str(config_path("GoAT")))

    def score(found: Volume, true: np.ndarray) -> Scores:
        box = bounding_box(found.array | true, 2)
        groups = evaluator.evaluate(found.array[box], true[box], voxelspacing=tuple(found.grid.spacing_mm))
        regions = [groups[name].to_dict() for name in ("wt", "tc", "et")]
        keys = {"BraTS Dice": "global_bin_dsc", "HD95": "global_bin_hd95", "lesion-wise Dice": "sq_dsc"}
        return {name: [min(region[key], WORST_HD95_MM) for region in regions] for name, key in keys.items()}

    return score


def degrade(head: Head, sequences: list[Sequence], slices_mm: float | None) -> Head:
    images = {name: image for name, image in head.images.items() if name in sequences}
    if slices_mm:
        thickness = slices_mm / head.brain.grid.spacing_mm[2]
        for name, image in images.items():
            images[name] = image.with_array(
                thicken_slices(as_tensor(image.array), 2, thickness).numpy() * head.brain.array
            )
    return replace(head, images=images)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="folder of study folders, each with four sequences and a mask")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--sequences", nargs="+", type=Sequence, default=list(Sequence), help="hide the others")
    parser.add_argument("--slices-mm", type=float, help="average into axial slices this thick")
    parser.add_argument("--brats", action="store_true", help="add HD95 and lesion-wise Dice, from BraTS-evaluation")
    options = parser.parse_args()
    tune_process()

    model, scorers, rows = load_segmenter(options.weights), [overlap, *([organisers()] if options.brats else [])], []
    print(f"{'':24}", *(f"{name:>10}" for name in REGIONS))
    for example in find_examples([options.root]):
        head, true, _ = read_example(example, None)
        found = model.predict(degrade(head, options.sequences, options.slices_mm), choose_device()).labels
        rows.append({name: scores for scorer in scorers for name, scores in scorer(found, true).items()})
        print(f"{example.folder.name:24}", *(f"{score:10.3f}" for score in rows[-1]["Dice"]), flush=True)
    for name in rows[0]:
        for summary, of in (("mean", np.nanmean), ("median", np.nanmedian)):
            print(f"{f'{summary} {name}':24}", *(f"{score:10.3f}" for score in of([row[name] for row in rows], axis=0)))


if __name__ == "__main__":
    main()
