"""The report's pictures with their place in the world. They are stored, so a redraft needs no images."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, ValidationError

from btrsuper.errors import InputError
from btrsuper.imaging.volume import transform
from btrsuper.result import Mm, Record, Row

FORMAT = 1
ON_SLICE_MM = 1.5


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
        """Where two world points fall in the picture, or None if they are not on this slice."""
        if ends is None:
            return None
        points = transform(np.array(self.world_to_picture), ends)
        return points[:, :2].round(1).tolist() if np.abs(points[:, 2]).max() <= ON_SLICE_MM else None


class KeySlices(Record):
    format: int = Field(default=FORMAT, le=FORMAT)
    slices: list[KeySlice] = []

    @classmethod
    def load(cls, path: Path) -> "KeySlices":
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{path} is missing, damaged or from a newer BTRSuper; analyse the study again."
            ) from error
