"""Masks that training never sees, and what they say of a network."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from btrsuper.imaging.resampling import resample
from btrsuper.lesions.scoring import dice, paired_interval, verdict
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.prediction import Pass
from btrsuper.training.bounds import CAVITY, MOST, WHOLE
from btrsuper.training.cases import Case
from btrsuper.training.examples import Example
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.lessons import Network
from btrsuper.training.shelf import Entry, Shelf

LEAST_MASKS, MOST_HELD_OUT = 5, 40
CONTEXT_MM = 12


def held_out(examples: list[Example], entries: list[Entry], share: float) -> set[int]:
    """The numbers of some real studies with masks. Their folders' names choose them, so every stage and seed agrees."""
    real = [number for number, entry in enumerate(entries) if entry.masked and not entry.synthetic]
    real.sort(key=lambda number: hashlib.sha256(examples[number].folder.name.encode(errors="replace")).digest())
    count = min(round(share * len(real)), MOST_HELD_OUT, len(real) - 1)
    return set(real[:count]) if len(real) >= LEAST_MASKS else set()


def score(network: Network, stage: Stage, case: Case, shelf: Shelf) -> float:
    """Mean Dice of the tumour regions that the mask gives. The fine network is shown the lesion's box."""
    assert case.truth
    low_mm, high_mm = case.head.box_mm
    if stage is Stage.FINE and len(lesion := case.truth.points_mm[WHOLE]) and not isinstance(network, FineTuned):
        low_mm, high_mm = lesion.min(axis=0).round() - CONTEXT_MM, lesion.max(axis=0).round() + CONTEXT_MM
    found = Pass(network, stage, case.channels(network.signature.inputs), shelf.device)(low_mm, high_mm)
    bounds = resample(case.truth.bounds.volume, found.grid).array > 0.5
    true, possible = bounds[:CAVITY], bounds[MOST : MOST + CAVITY]
    given = (true == possible).all(axis=(1, 2, 3))
    regions = np.flatnonzero(given) if given.any() else [WHOLE]
    found_where_known = (found.array[:CAVITY] > 0.5) & (true == possible)
    return float(np.mean([dice(found_where_known[region], true[region]) for region in regions]))


@dataclass
class History:
    """Each held-out study's score, by step."""

    scores: dict[int, list[float]] = field(default_factory=dict)

    @property
    def best_step(self) -> int:
        return max(self.scores, key=lambda step: (np.mean(self.scores[step]), step))

    def summary(self) -> str:
        """Against step 0, if the run began from trained weights."""
        if not self.scores:
            return (
                f"no mask was held out, so nothing shows whether it got better or worse ({LEAST_MASKS} masks allow it)"
            )
        best, last = self.best_step, max(self.scores)
        studies = f"on {len(self.scores[best])} held-out studies"
        if 0 not in self.scores:
            return f"Dice {np.mean(self.scores[best]):.3f} {studies} at step {best}, which is kept"
        before, after = self.scores[0], self.scores[best or last]
        gains = np.subtract(after, before)
        _, low, high = paired_interval(gains)
        interval = f" (95% interval of the change: {low:+.3f} to {high:+.3f})" if np.isfinite(low) else ""
        change = f"Dice went from {np.mean(before):.3f} to {np.mean(after):.3f} {studies}{interval}"
        if not best:
            return f"worse, so the starting weights are kept. {change}"
        return f"{verdict(gains)}, and step {best} is kept. {change}"
