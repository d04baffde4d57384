"""What VASARI features are judged on, and how a judgement becomes a row of the table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.findings.ventricles.measuring import VentricleMap
from btrsuper.imaging.shapes import most_central
from btrsuper.imaging.volume import transform
from btrsuper.lesions.placement import Voxels
from btrsuper.lesions.tumour import Tumour
from btrsuper.preparation.head import Head
from btrsuper.schema.result import Feature, FeatureValue, Lesion, Volumes
from btrsuper.schema.terms import Status


def not_assessed(reason: str) -> Feature:
    return Feature(status=Status.NOT_ASSESSED, reason=reason)


@dataclass(frozen=True, eq=False)
class Evidence:
    """A study with at least one lesion."""

    head: Head
    registration: Registration
    tumour: Tumour
    voxels: Voxels
    volumes: Volumes
    lesions: list[Lesion]
    ventricles: VentricleMap | None

    @cached_property
    def foci(self) -> Voxels:
        """Every lesion's core, or all of a lesion that has none."""
        return self.voxels[self.voxels.focus > 0]

    def feature(
        self, value: FeatureValue, shown_by: np.ndarray | None = None, doubt: str | None = None, **measurements: float
    ) -> Feature:
        """`shown_by` are head-frame points; without any, the dominant lesion shows it. A doubt makes an estimate."""
        point = self.lesions[0].centre
        if shown_by is not None and len(shown_by):
            point = transform(self.head.alignment.head_to_world, most_central(shown_by)).tolist()
        status = Status.ESTIMATED if doubt else Status.MEASURED
        return Feature(value=value, status=status, reason=doubt, measurements=measurements, point=point)

    def points_of(self, mask: np.ndarray) -> np.ndarray:
        """Head-frame points of a mask on the tumour's grid."""
        return self.tumour.grid.to_mm(np.argwhere(mask))
