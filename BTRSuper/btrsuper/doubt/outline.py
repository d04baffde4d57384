"""How far to trust the model's outline, from how sure it was and from whether its two networks agree."""

from functools import cache

import numpy as np

from btrsuper.doubt.overview import Overview
from btrsuper.files import DATA
from btrsuper.schema.labels import Region
from btrsuper.schema.quality import SelfCheck
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Detail
from btrsuper.segmentation.outcome import Prediction

CALIBRATION = DATA / "weights" / "calibration.json"
SURE, LIKELY, POSSIBLE = 0.7, 0.4, 0.2  # probabilities
PASSED_OVER_ML = 1.0  # of likely lesion away from the outline, or of possible lesion where nothing is outlined


class Calibration(Stored):
    """Dice against `agreement`, as a line. Scripts/assets/calibrate_doubt.py fits it."""

    UNREADABLE = "is missing or damaged; install BTRSuper again"

    weights_digest: str
    intercept: float
    slope: float
    least_agreement: float  # under which an outline is in doubt

    def expected_dice(self, agreement: float) -> float:
        return round(float(np.clip(self.intercept + self.slope * agreement, 0, 1)), 2)


@cache
def bundled_calibration() -> Calibration:
    return Calibration.load(CALIBRATION)


def check_outline(prediction: Prediction, detail: Detail, view: Overview, weights_digest: str) -> SelfCheck:
    """Other weights than the calibrated ones are held to the same least agreement, and get no expected Dice."""
    likely, calibration = prediction.on_brain(_outlined(detail), view.brain).array, bundled_calibration()
    outlined = bool(view.marked.any())
    other = view.largest(view.unmarked & (likely > (LIKELY if outlined else POSSIBLE)))
    passed_over_mm = other.centre_mm.tolist() if other.volume_ml >= PASSED_OVER_ML else None
    if not outlined:
        return SelfCheck(doubtful=False, passed_over_mm=passed_over_mm)
    agreed, unsure = agreement(prediction, detail, view), (likely > POSSIBLE) & (likely <= SURE)
    least_sure = view.largest(unsure, thickness=2)
    return SelfCheck(
        doubtful=agreed < calibration.least_agreement,
        expected_dice=calibration.expected_dice(agreed) if weights_digest == calibration.weights_digest else None,
        least_sure_mm=(least_sure if least_sure.volume_ml else view.largest(view.marked)).centre_mm.tolist(),
        passed_over_mm=passed_over_mm,
    )


def agreement(prediction: Prediction, detail: Detail, view: Overview) -> float:
    """From 0 to 1: the share of the possible lesion that is sure, or the two networks' Dice if that is less."""
    region = _outlined(detail)
    likely = prediction.on_brain(region, view.brain).array
    sure_share = _share(likely > SURE, likely > POSSIBLE)
    if prediction.opinions is None:
        return sure_share
    one, other = (prediction.on_brain(region, view.brain, boxes).array > LIKELY for boxes in prediction.opinions)
    return min(sure_share, 2 * _share(one & other, np.stack([one, other])))


def _share(part: np.ndarray, whole: np.ndarray) -> float:
    return int(part.sum()) / max(int(whole.sum()), 1)


def _outlined(detail: Detail) -> Region:
    return Region.CORE if detail is Detail.CORE else Region.WHOLE
