"""The controlled terms that every part of the engine shares."""

from enum import IntEnum, StrEnum


class Sequence(StrEnum):
    """MRI sequences, in the order of the network's channels."""

    T1 = "t1"
    T1C = "t1c"
    T2 = "t2"
    FLAIR = "flair"

    @property
    def title_case(self) -> str:
        return "T1c" if self is Sequence.T1C else self.name


class Tissue(IntEnum):
    """Labels of a segmentation. NECROSIS is all core that does not enhance, whether necrotic or solid."""

    BACKGROUND = 0
    NECROSIS = 1
    EDEMA = 2
    ENHANCING = 3


CORE = (Tissue.NECROSIS, Tissue.ENHANCING)
REGIONS = {"whole": (*CORE, Tissue.EDEMA), "core": CORE, "enhancing": (Tissue.ENHANCING,)}
