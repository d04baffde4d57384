"""What findings are measured on, and how a judgement becomes a Feature."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.findings.ventricles.measuring import VentricleMap
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.shapes import most_central
from btrsuper.imaging.volume import transform
from btrsuper.lesions.placement import Voxels
from btrsuper.lesions.tumour import Tumour
from btrsuper.preparation.head import Head
from btrsuper.schema.finding import Feature, FeatureValue
from btrsuper.schema.labels import Region
from btrsuper.schema.lesion import Lesion, Volumes
from btrsuper.schema.terms import Status, Tissue
from btrsuper.schema.vasari import is_present

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class StudyEvidence:
    """All in the head frame. A lesion's number in `tumour` and `voxels` is its place in `lesions`, from 1."""

    head: Head
    registration: Registration
    segmentation: Segmentation
    tumour: Tumour
    voxels: Voxels
    volumes: Volumes
    lesions: list[Lesion]
    ventricles: Callable[[], VentricleMap | None]  # waits for them, as they are found meanwhile
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, for work that several lesions or findings share."""
        if (compute, arguments) not in self._shared:
            self._shared[compute, arguments] = compute(self, *arguments)
        return self._shared[compute, arguments]

    def feature(
        self, value: FeatureValue, shown_by: np.ndarray | None = None, doubt: str | None = None, **measurements: float
    ) -> Feature:
        """`shown_by` are head-frame points. A doubt makes an estimate."""
        point = None
        if shown_by is not None and len(shown_by):
            point = transform(self.head.alignment.head_to_world, most_central(shown_by)).tolist()
        status = Status.ESTIMATED if doubt else Status.MEASURED
        return Feature(value=value, status=status, reason=doubt, measurements=measurements, point=point)


@dataclass(frozen=True, eq=False)
class Evidence:
    """One lesion. If `pooled`, its `voxels` and `volumes` are those of the whole segmentation."""

    study: StudyEvidence
    number: int
    pooled: bool = False

    @property
    def lesion(self) -> Lesion:
        return self.study.lesions[self.number - 1]

    @property
    def volumes(self) -> Volumes:
        return self.study.volumes if self.pooled else self.lesion.volumes_ml

    @cached_property
    def voxels(self) -> Voxels:
        voxels = self.study.voxels
        return voxels if self.pooled else voxels[voxels.lesion == self.number]

    @cached_property
    def focus(self) -> Voxels:
        """The core, or all of a lesion that has none."""
        return self.voxels[self.voxels.focus == self.number]

    @cached_property
    def tumour(self) -> Tumour:
        """The study's, cropped to this lesion, so that many lesions cost no more than their volume."""
        return self.study.tumour.around(self.number)

    @cached_property
    def enhancing(self) -> np.ndarray | None:
        """The core's enhancing voxels on the grid of `tumour`, or None if too few enhance to count.

        Where only its satellites enhance, they stand for it.
        """
        enhancing = self.tumour.labels == Tissue.ENHANCING
        voxels = enhancing & (self.tumour.foci == self.number)
        if not voxels.any():
            voxels = enhancing & (self.tumour.lesions == self.number)
        return voxels if voxels.any() and is_present(self.volumes.enhancing, self.volumes.focus) else None

    @property
    def stand_in(self) -> str | None:
        """Contact is the core's. Without one the abnormality may be tumour throughout, but the mask does not say so."""
        if not self.study.segmentation.scheme.knows(Region.CORE):
            return "the core is not told apart, so the whole abnormality stands in for it"
        return None if self.focus.in_core.all() else "no core was segmented, so the whole abnormality stands in for it"

    def feature(
        self, value: FeatureValue, shown_by: np.ndarray | None = None, doubt: str | None = None, **measurements: float
    ) -> Feature:
        """`shown_by` are head-frame points; without any, the lesion's centre shows it. A doubt makes an estimate."""
        feature = self.study.feature(value, shown_by, doubt, **measurements)
        return feature if feature.point else feature.model_copy(update={"point": self.lesion.centre})

    def points_of(self, mask: np.ndarray) -> np.ndarray:
        """Head-frame points of a mask on the grid of `tumour`."""
        return self.tumour.grid.to_mm(np.argwhere(mask))
