"""What an evaluation holds. Each record is a row of one of its tables."""

from dataclasses import dataclass
from typing import NamedTuple

from btrsuper.lesions.scoring import Verdict
from btrsuper.schema.labels import Region

SCORED_REGIONS = (Region.WHOLE, Region.CORE, Region.ENHANCING, Region.CAVITY)


class Metric(NamedTuple):
    title: str
    decimals: int
    higher_is_better: bool = False


METRICS = {  # by their fields in CaseScore
    "dice": Metric("Dice", 3, higher_is_better=True),
    "lesion_dice": Metric("lesion-wise Dice", 3, higher_is_better=True),
    "hd95_mm": Metric("HD95, mm", 1),
    "volume_error_ml": Metric("volume error, mL", 1),
    "missed": Metric("lesions missed per head", 2),
    "false_finds": Metric("false finds per head", 2),
}


@dataclass(frozen=True)
class Model:
    """`name` is what the tables call it in their column `weights`."""

    name: str
    digest: str


@dataclass(frozen=True)
class CaseScore:
    """One region of one study. `sequences` are those that the weights looked at."""

    case: str
    weights: str
    region: Region
    sequences: str
    dice: float
    lesion_dice: float
    hd95_mm: float
    true_ml: float
    found_ml: float
    volume_error_ml: float
    lesions: int
    missed: int
    false_finds: int
    false_finds_ml: float


@dataclass(frozen=True)
class LesionScore:
    """One lesion of a mask, numbered from the largest."""

    case: str
    weights: str
    region: Region
    lesion: int
    volume_ml: float
    diameter_mm: float
    size: str
    found: bool
    dice: float


@dataclass(frozen=True)
class Mean:
    """`low` and `high` bound the mean's 95% interval, if there are cases enough for one."""

    weights: str
    region: Region
    metric: str
    cases: int
    mean: float
    low: float | None
    high: float | None
    median: float


@dataclass(frozen=True)
class Sensitivity:
    """The share of the masks' lesions of one size that were found, with Wilson's 95% interval."""

    weights: str
    region: Region
    size: str
    lesions: int
    found: int
    sensitivity: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """`weights` minus `baseline`, on the cases in which both are scored. The verdict is about `weights`."""

    weights: str
    baseline: str
    region: Region
    metric: str
    cases: int
    difference: float
    low: float | None
    high: float | None
    verdict: Verdict


@dataclass(frozen=True)
class Refusal:
    case: str
    reason: str


@dataclass(frozen=True)
class Evaluation:
    """Every table of an evaluation. `str()` gives the means and verdicts as text."""

    models: list[Model]
    cases: list[CaseScore]
    lesions: list[LesionScore]
    means: list[Mean]
    sensitivity: list[Sensitivity]
    differences: list[Difference]
    refused: list[Refusal]

    @property
    def scored(self) -> list[str]:
        """The names of the studies that were not refused."""
        return list(dict.fromkeys(score.case for score in self.cases))

    def __str__(self) -> str:
        from btrsuper.research.evaluation.wording import as_text

        return as_text(self)
