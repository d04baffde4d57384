"""A volume of labels that knows what they mean."""

from dataclasses import dataclass, field, replace

import numpy as np

from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Detail, Tissue


@dataclass(frozen=True, eq=False)
class Segmentation(Volume):
    """Tissue labels, with the scheme that says how much they tell apart."""

    scheme: LabelScheme = field(default_factory=LabelScheme)

    @property
    def detail(self) -> Detail:
        return self.scheme.detail

    def region(self, region: Region) -> np.ndarray | None:
        """The region's voxels, or None if they are not known."""
        labels = self.scheme.labels_of(region)
        return None if labels is None else np.isin(self.array, labels)

    def with_labels(self, labels: Volume) -> "Segmentation":
        """The same scheme for these labels, such as its own after moving or resampling."""
        return Segmentation(labels.array, labels.affine, self.scheme)

    def limited_to(self, detail: Detail) -> "Segmentation":
        """With the lesser detail that it was made in, unless someone has since drawn what that lacks."""
        if self.detail is not Detail.FULL or detail is Detail.FULL:
            return self
        lesser = replace(self.scheme, detail=detail)
        drawn = np.unique(self.array[self.array > 0]).tolist()
        return replace(self, scheme=lesser) if set(drawn) <= lesser.names.keys() else self

    def tumour(self) -> Volume:
        """The labels that are measured as tumour: no cavity, and an undivided abnormality as if it were all core.

        Any part of such an abnormality may be tumour, so all of it is kept out of the atlas's and midline's way.
        """
        labels = self.array
        if self.scheme.cavity:
            labels = labels * (labels != Tissue.CAVITY)
        if self.detail is Detail.WHOLE:
            labels = (labels > 0) * np.uint8(Tissue.NECROSIS)
        return Volume(labels, self.affine)

    def foreign(self) -> Volume:
        """As `tumour`, with any cavity as core: it too has no counterpart in a healthy head."""
        tumour = self.tumour()
        cavity = self.region(Region.CAVITY)
        return (
            tumour if cavity is None else tumour.with_array(np.where(cavity, np.uint8(Tissue.NECROSIS), tumour.array))
        )
