"""One lesion, and all that was found about it."""

from btrsuper.schema.finding import Assessed, Feature, Fine, Mm, Point
from btrsuper.schema.stored import Record
from btrsuper.schema.terms import Location, Side

RANO_MEASURABLE_MM = 10


class Volumes(Record):
    """`necrosis` is all of label 1, which is `enclosed_necrosis` plus `non_enhancing` tumour."""

    whole: Fine | None = None
    core: Fine | None = None
    enhancing: Fine | None = None
    necrosis: Fine | None = None
    edema: Fine | None = None
    enclosed_necrosis: Fine | None = None
    non_enhancing: Fine | None = None

    @property
    def outlined(self) -> float:
        """All that was segmented, whatever that is."""
        return self.whole or self.core or 0.0

    @property
    def focus(self) -> float:
        """The core, or all of a lesion that has none."""
        return self.core or self.outlined

    @property
    def mostly_necrotic(self) -> bool:
        """Whether label 1 is necrosis rather than solid tumour."""
        return (self.enclosed_necrosis or 0) >= (self.non_enhancing or 0)


class Size(Record):
    ap: Mm
    tv: Mm
    cc: Mm

    @property
    def longest(self) -> float:
        return max(self.ap, self.tv, self.cc)


class Diameters(Record):
    """The longest diameter on one axial slice and the longest one at right angles to it. Typed ones have no ends."""

    longest_mm: Mm
    perpendicular_mm: Mm
    longest_ends: tuple[Point, Point] | None = None
    perpendicular_ends: tuple[Point, Point] | None = None

    @property
    def measurable(self) -> bool:
        return min(self.longest_mm, self.perpendicular_mm) >= RANO_MEASURABLE_MM


class Involvement(Record):
    """One that the reader added has no volume."""

    name: str
    side: Side
    volume_ml: Fine | None = None


class Lesion(Assessed):
    """Place and size are the core's, or the whole abnormality's where there is no core.

    `id` stays with the lesion when the mask is edited, and is never given to another. `findings` are its own, by key.
    """

    id: int
    side: Side | None = None
    location: Location | None = None
    size_mm: Size | None = None
    volumes_ml: Volumes
    rano: Diameters | None = None
    rano_measurable: bool | None = None
    lobes: list[Involvement] = []
    deep_structures: list[Involvement] = []
    satellites: int | None
    satellite_of: int | None = None  # the id of a greater lesion, within whose abnormal signal this one enhances
    centre: Point
    findings: dict[str, Feature] = {}

    def with_findings(self, findings: dict[str, Feature]) -> "Lesion":
        return self.model_copy(update={"findings": self.findings | findings})
