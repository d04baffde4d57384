"""How far the midline shift and the ventricles move when anatomy is taken from another sequence than T1.

python Scripts/evaluation/compare_sequences.py ROOT      # study folders, each with four sequences and a mask
"""

import argparse
from pathlib import Path

import numpy as np

import btrsuper
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import Direction, Sequence

COMPARED = (Sequence.T1, Sequence.T1C)  # on T2 or FLAIR, neither is assessed


def measured(folder: Path, name: Sequence) -> list[float]:
    """The registration's correlation, the rightward shift and both lateral ventricles; NaN if not assessed."""
    images: dict = {name.value: Path(find_sequences(folder)[name])}
    result = btrsuper.analyze(**images, mask=find_image(folder, MASK))
    shift_mm, left_ml, right_ml = np.array(
        [result.midline.shift_mm, result.ventricles.left_ml, result.ventricles.right_ml], float
    )
    sign = {Direction.LEFTWARD: -1, Direction.NONE: 0}.get(result.midline.direction or Direction.NONE, 1)
    return [result.registration.correlation, sign * shift_mm, left_ml + right_ml]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    folders = sorted(path for path in parser.parse_args().root.iterdir() if path.is_dir())
    tune_process()
    rows = []
    for folder in folders:
        rows.append([measured(folder, name) for name in COMPARED])
        print(folder.name, *np.round(rows[-1], 2), flush=True)
    correlation, shift_mm, volume_ml = np.moveaxis(np.array(rows), -1, 0)
    for column, name in list(enumerate(COMPARED))[1:]:
        apart_mm, ratio = np.abs(shift_mm[:, column] - shift_mm[:, 0]), volume_ml[:, column] / volume_ml[:, 0]
        print(
            f"{name.title_case}: {np.isfinite(apart_mm).sum()} of {len(rows)} assessed; least correlation "
            f"{correlation[:, column].min():.2f}; shift differs by a median of {np.nanmedian(apart_mm):.1f} mm and at "
            f"most {np.nanmax(apart_mm):.1f}; ventricles are {np.nanmedian(ratio):.2f} times T1's "
            f"({np.nanmin(ratio):.2f} to {np.nanmax(ratio):.2f})"
        )


if __name__ == "__main__":
    main()
