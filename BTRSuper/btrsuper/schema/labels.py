"""Label schemes: what a segmentation tells apart, and which of its labels make up each region."""

from dataclasses import dataclass
from enum import StrEnum

from btrsuper.schema.terms import Detail, Tissue


class Region(StrEnum):
    """The whole abnormality is the core and the oedema. A resection cavity is no part of it."""

    WHOLE = "whole"
    CORE = "core"
    ENHANCING = "enhancing"
    EDEMA = "edema"
    CAVITY = "cavity"


_CORE = {Region.CORE: (Tissue.NECROSIS, Tissue.ENHANCING), Region.ENHANCING: (Tissue.ENHANCING,)}
_REGIONS: dict[Detail, dict[Region, tuple[Tissue, ...]]] = {
    Detail.FULL: {Region.WHOLE: (*_CORE[Region.CORE], Tissue.EDEMA), **_CORE, Region.EDEMA: (Tissue.EDEMA,)},
    Detail.CORE: _CORE,
    Detail.WHOLE: {Region.WHOLE: (Tissue.EDEMA,)},
    Detail.NONE: {},
}
_CORE_NAMES = {Tissue.ENHANCING: "enhancing tumour", Tissue.NECROSIS: "necrotic or non-enhancing core"}
_NAMES: dict[Detail, dict[Tissue, str]] = {
    Detail.FULL: _CORE_NAMES | {Tissue.EDEMA: "T2/FLAIR hyperintensity"},
    Detail.CORE: _CORE_NAMES,
    Detail.WHOLE: {Tissue.EDEMA: "whole abnormality"},
    Detail.NONE: {},
}


@dataclass(frozen=True)
class LabelScheme:
    """`detail` is how far the tumour is divided, and `cavity` whether a resection cavity would be outlined."""

    detail: Detail = Detail.FULL
    cavity: bool = False

    def labels_of(self, region: Region) -> tuple[Tissue, ...] | None:
        """None if the scheme does not tell the region apart, which is never the same as its being absent."""
        if region is Region.CAVITY:
            return (Tissue.CAVITY,) if self.cavity else None
        return _REGIONS[self.detail].get(region)

    def knows(self, region: Region) -> bool:
        return self.labels_of(region) is not None

    @property
    def names(self) -> dict[Tissue, str]:
        """The labels that such a segmentation can hold, and what each is called."""
        return _NAMES[self.detail] | ({Tissue.CAVITY: "resection cavity"} if self.cavity else {})
