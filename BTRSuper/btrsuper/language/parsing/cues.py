"""The cues that a report gives about its study. Every default means that the report is silent."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from btrsuper.schema.terms import Direction, Location, Sequence, Side

FORMAT = 1
GLOBAL = "global"
SECTIONS = (GLOBAL, *(name.value for name in Sequence))
LONGEST_LESION_MM = 250.0  # no head holds more


class Compartment(StrEnum):
    INTRA_AXIAL = "intra-axial"
    EXTRA_AXIAL = "extra-axial"


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Span(_Model):
    """`text` is `report[section][start:end]`."""

    section: str = GLOBAL
    start: int
    end: int
    text: str


class ImageReference(_Model):
    """A slice, counted from 1 at either end of its scan."""

    number: int = Field(ge=1)
    sequence: Sequence | None = None


class Cues(_Model):
    """`present` lacks what the report is silent on, and `certainty` what it is sure of. `spans` quotes each cue."""

    format: int = FORMAT
    largest_size_mm: Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=1, max_length=3)] | None = None
    min_count: int = Field(default=0, ge=0)
    compartment: Compartment | None = None
    side: Side | None = None
    present: dict[str, bool] = {}
    certainty: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    locations: list[Location] = []
    image: ImageReference | None = None
    midline_shift: bool | None = None
    shift_mm: float | None = None
    shift_direction: Direction | None = None
    ventricles_effaced: bool | None = None
    ventricles_enlarged: bool | None = None
    spans: dict[str, list[Span]] = {}
