"""The report's pictures with their place in the world. They are stored, so a redraft needs no images."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from btrsuper.imaging.volume import transform
from btrsuper.schema.finding import Mm, Row
from btrsuper.schema.stored import Record, Stored

ON_SLICE_MM = 1.5
DOUBT = "doubt"  # in the title of a slice that shows one


class KeySlice(Record):
    """`world_to_picture` gives millimetres to the right, downwards, and out of the picture's plane."""

    title: str
    jpeg_base64: str = Field(pattern=r"^[A-Za-z0-9+/=]*$")
    width_mm: Mm
    height_mm: Mm
    world_to_picture: tuple[Row, Row, Row, Row]
    left_mark: str
    right_mark: str
    patient_midline: list[tuple[Mm, Mm]] = []
    ideal_midline: list[tuple[Mm, Mm]] = []

    def line(self, ends: ArrayLike | None) -> list[list[float]] | None:
        """Where world points fall in the picture, or None if they are not on this slice."""
        if ends is None:
            return None
        points = transform(np.array(self.world_to_picture), ends)
        return points[:, :2].round(1).tolist() if np.abs(points[:, 2]).max() <= ON_SLICE_MM else None


class KeySlices(Stored):
    UNREADABLE = "is missing or damaged; analyse the study again"

    slices: list[KeySlice] = []
