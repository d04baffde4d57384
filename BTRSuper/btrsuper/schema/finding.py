"""A finding's value, how it came about, and the numbers in which it is stored."""

from typing import Annotated

from pydantic import AfterValidator

from btrsuper.schema.stored import Record
from btrsuper.schema.terms import Status

Mm = Annotated[float, AfterValidator(lambda value: round(value, 1) + 0.0)]  # + 0.0 turns -0.0 into 0.0
Fine = Annotated[float, AfterValidator(lambda value: round(value, 3) + 0.0)]
Point = tuple[Mm, Mm, Mm]
Row = tuple[float, float, float, float]
FeatureValue = str | list[str] | float | None


class Assessed(Record):
    """`reason` says why the values are not assessed or only estimated, or from which other edit they follow."""

    status: Status = Status.MEASURED
    reason: str | None = None

    @property
    def why_not_assessed(self) -> str | None:
        return self.reason if self.status is Status.NOT_ASSESSED else None


class Feature(Assessed):
    """The value of one finding, with the numbers behind it and a point in the image that shows it."""

    value: FeatureValue = None
    measurements: dict[str, Fine] = {}
    point: Point | None = None

    @property
    def stated(self) -> FeatureValue:
        """The value if a report may say it, which an estimate may not."""
        return self.value if self.status in (Status.MEASURED, Status.EDITED) else None

    @property
    def given(self) -> FeatureValue:
        """The value if the reader gave this very one."""
        return self.value if self.status is Status.EDITED and not self.reason else None


def not_assessed(reason: str | None) -> Feature:
    return Feature(status=Status.NOT_ASSESSED, reason=reason)
