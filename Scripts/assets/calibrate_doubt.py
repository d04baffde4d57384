"""Fit the expected Dice of the bundled weights, or test the doubts on other studies.

    python Scripts/assets/calibrate_doubt.py STUDY... [--degraded-only STUDY...]
    python Scripts/assets/calibrate_doubt.py STUDY... --test [--copies 2]

Each study needs a mask, and is scored as it is and in degraded copies. Give studies that the weights were trained on
as --degraded-only. A mask of one label beside a lone T1c is taken for the enhancing tumour.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from btrsuper.doubt.outline import CALIBRATION, Calibration, agreement
from btrsuper.errors import InputError
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.head import Head
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import CORE, Detail, Sequence, Tissue
from btrsuper.segmentation.digest import weights_digest
from btrsuper.simulation.degradation import DEGRADATIONS, degraded
from btrsuper.workflow.examination import Examination

BAD_DICE, GOOD_DICE = 0.65, 0.85
FALSE_ALARMS = 0.03  # of the good outlines. Up to 0.07 catches no more of the bad ones
REAL, ALONE = "real", "one sequence"


class Trial(NamedTuple):
    kind: str
    dice: float
    agreement: float | None  # None if nothing was outlined
    expected_dice: float | None
    flagged: bool


def examined(folder: Path) -> Examination:
    return Examination(read_study(find_sequences(folder), find_image(folder, MASK), binary=True))


def spoilt(head: Head, truth: Segmentation, rng: np.random.Generator) -> tuple[str, Head]:
    kind = str(rng.choice([*DEGRADATIONS, ALONE, ALONE] if len(head.images) > 1 else list(DEGRADATIONS)))
    if kind != ALONE:
        return kind, degraded(head, kind, rng)
    # T1c alone gives only the core, which an undivided mask cannot score.
    scans = [scan for scan in head.images if scan is not Sequence.T1C or truth.detail is Detail.FULL]
    scan = scans[rng.integers(len(scans))]
    originals = {name: image for name, image in head.originals.items() if name is scan}
    return kind, replace(head, images={scan: head.images[scan]}, reference_sequence=scan, originals=originals)


def score(found: Segmentation, truth: Segmentation) -> float:
    true = resample_labels(truth, found.grid).array
    if found.detail is not Detail.CORE:
        return dice(found.array > 0, true > 0)
    if truth.detail is Detail.WHOLE:
        return dice(found.array == Tissue.ENHANCING, true > 0)
    return dice(found.array > 0, np.isin(true, CORE))


def trials(folder: Path, real: bool, copies: int, whole: bool) -> Iterator[Trial]:
    """With `whole`, every doubt is sought, which takes the registration too."""
    given = examined(folder)
    truth, rng = given.segmentation, np.random.default_rng(zlib.crc32(str(folder.parts[-2:]).encode()))
    heads = [(REAL, given.head)] if real else []
    for kind, head in heads + [spoilt(given.head, truth, rng) for _ in range(copies)]:
        images = {scan: image for scan, image in given.study.images.items() if scan in head.images}
        own = Examination(replace(given.study, images=images, mask=None, mask_path=None))
        own.head = head
        found, check = own.segmentation, own.self_check
        assert own.prediction and check
        agreed = agreement(own.prediction, found.detail, own.overview) if found.array.any() else None
        quality = own.measurements.result.quality if whole else None
        trial = Trial(kind, score(found, truth), agreed, check.expected_dice, bool(quality and quality.review))
        print(*folder.parts[-2:], *trial, *(quality.about if quality else ()), sep="\t", flush=True)
        yield trial


def fitted(done: list[Trial]) -> Calibration:
    agreed, scores = np.array([(one.agreement, one.dice) for one in done if one.agreement is not None]).T
    slope, intercept = np.polyfit(agreed, scores, 1).round(3)
    least = np.quantile(agreed[scores > GOOD_DICE], FALSE_ALARMS).round(3)
    return Calibration(weights_digest=weights_digest(None), intercept=intercept, slope=slope, least_agreement=least)


def report(title: str, done: list[Trial]) -> None:
    bad = [one.flagged for one in done if one.dice < BAD_DICE]
    good = [one.flagged for one in done if one.dice > GOOD_DICE]
    errors = [abs(one.expected_dice - one.dice) for one in done if one.expected_dice is not None]
    print(f"{title}: flagged {sum(bad)} of {len(bad)} under {BAD_DICE}, {sum(good)} of {len(good)} over {GOOD_DICE}")
    print(f"  and {sum(one.flagged for one in done)} of all {len(done)}; mean error of the Dice {np.mean(errors):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", type=Path, nargs="+")
    parser.add_argument("--degraded-only", type=Path, nargs="+", default=[])
    parser.add_argument("--copies", type=int, default=1, help="degraded copies of each study")
    parser.add_argument("--test", action="store_true", help="count what is flagged, and change nothing")
    options = parser.parse_args()
    tune_process()

    done: list[Trial] = []
    for folder in (*options.studies, *options.degraded_only):
        try:
            done += trials(folder, folder in options.studies, options.copies, options.test)
        except InputError as error:
            print("refused:", error)
    if options.test:
        report("real", [one for one in done if one.kind == REAL])
        report("degraded", [one for one in done if one.kind != REAL])
    else:
        fitted(done).save(CALIBRATION)
        print(CALIBRATION.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
