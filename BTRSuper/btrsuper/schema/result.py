"""Everything that was found in a study: the only source of every table, sentence and ruler.

Points are world RAS millimetres. None means not assessed.
"""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.stored import Record, Stored
from btrsuper.schema.terms import T2_WEIGHTED, Detail, Direction, Horn, Location, Scan, Sequence, Side, Status

NOTICE = "automatic draft, for research use"
LEAST_SHIFT_MM = 1.0  # below it a shift has no direction
ALARM_SHIFT_MM = 5.0
WHOLE_BRAIN = 0.95  # a scan that covers less of it is partial

Mm = Annotated[float, AfterValidator(lambda value: round(value, 1) + 0.0)]  # + 0.0 turns -0.0 into 0.0
Fine = Annotated[float, AfterValidator(lambda value: round(value, 3) + 0.0)]
Point = tuple[Mm, Mm, Mm]
Row = tuple[float, float, float, float]
FeatureValue = str | list[str] | float | None


class Assessed(Record):
    """`reason` says why the values are not assessed, or only estimated."""

    status: Status = Status.MEASURED
    reason: str | None = None


class Patient(Record):
    """Passed through from DICOM or as given; nothing is inferred from it."""

    name: str | None = None
    study_date: str | None = None
    age: float | None = Field(default=None, ge=0, le=130)
    sex: str | None = None
    idh: str | None = None
    mgmt: str | None = None


class Provenance(Record):
    version: str
    study: str
    series: dict[Scan, str]
    segmentation: Literal["model", "mask"]
    segmentation_file: str
    segmentation_edited: bool = False
    synthetic: bool = False
    detail: Detail = Detail.FULL
    reference: Scan = Sequence.T1  # the scan that anatomy was taken from, and on whose grid the volumes lie
    reference_uid: str | None = None  # its DICOM series
    partial: dict[Scan, Fine] = {}  # the share of the brain in each scan that does not cover it
    moved_mm: dict[Scan, Mm] = {}  # how far co-registration moved each scan's brain, on average

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme(self.detail)

    @property
    def why_limited(self) -> str | None:
        """Why the segmentation has less than full detail."""
        if self.detail is Detail.FULL:
            return None
        if self.detail is Detail.NONE:
            return "no lesion was looked for" + " on CT" * (self.reference not in list(Sequence))
        if self.segmentation == "mask":
            return "the mask is a single outline" if self.detail is Detail.WHOLE else "the mask holds only the core"
        needed = (Sequence.T1C,) if self.detail is Detail.WHOLE else T2_WEIGHTED
        names = " or ".join(name.title_case for name in needed)
        return f"no {names}" + " that covers the lesion" * any(name in self.series for name in needed)


class RegistrationCheck(Assessed):
    correlation: Fine
    min_jacobian: Fine
    head_to_world: tuple[Row, Row, Row, Row]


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
    def mostly_necrotic(self) -> bool:
        """Whether label 1 is necrosis rather than solid tumour."""
        return (self.enclosed_necrosis or 0) >= (self.non_enhancing or 0)


class Size(Record):
    ap: Mm
    tv: Mm
    cc: Mm


class Diameters(Record):
    """The longest diameter on one axial slice and the longest one at right angles to it."""

    longest_mm: Mm
    perpendicular_mm: Mm
    longest_ends: tuple[Point, Point]
    perpendicular_ends: tuple[Point, Point]


class Involvement(Record):
    name: str
    side: Side
    volume_ml: Fine


class Lesion(Assessed):
    """Place and size are the core's, or the whole abnormality's where there is no core."""

    side: Side | None = None
    location: Location | None = None
    size_mm: Size | None = None
    volumes_ml: Volumes
    rano: Diameters | None = None
    rano_measurable: bool | None = None
    lobes: list[Involvement] = []
    deep_structures: list[Involvement] = []
    satellites: int | None
    centre: Point


class SliceShift(Record):
    """The largest shift in one of the head's axial slices; positive is towards the patient's right."""

    height_mm: Mm
    shift_mm: Mm


class Displacement(Record):
    """The ruler runs from the ideal midline to the patient's."""

    shift_mm: Mm
    direction: Direction
    level: str
    ruler: tuple[Point, Point]


class Midline(Assessed):
    """The headline shift, at the septum pellucidum and third ventricle, and beside it the 3D measures."""

    shift_mm: Mm | None = None
    direction: Direction | None = None
    level: str | None = None
    ruler: tuple[Point, Point] | None = None
    maximum: Displacement | None = None
    fourth_ventricle: Displacement | None = None
    mean_mm: Mm | None = None
    median_mm: Mm | None = None
    p95_mm: Mm | None = None
    profile: list[SliceShift] = []


class HornState(Record):
    side: Side
    horn: Horn
    volume_ml: Fine
    effaced: bool | None
    dilated: bool
    point: Point


class Ventricles(Assessed):
    left_ml: Fine | None = None
    right_ml: Fine | None = None
    third_ml: Fine | None = None
    fourth_ml: Fine | None = None
    percent_of_brain: Fine | None = None
    asymmetry_index: Fine | None = None
    asymmetric: bool | None = None
    enlarged: bool | None = None
    fourth_effaced: bool | None = None
    horns: list[HornState] = []


class Feature(Assessed):
    """One row of the VASARI table, with the numbers behind it and a point in the image that shows it."""

    value: FeatureValue = None
    measurements: dict[str, Fine] = {}
    point: Point | None = None


class Result(Stored):
    """After overrides, `automatic` holds the result as it was measured."""

    NAME = "result.json"
    UNREADABLE = "is missing or is not a BTRSuper result; run `btrsuper analyze` again"

    notice: str = NOTICE
    patient: Patient
    provenance: Provenance
    registration: RegistrationCheck
    volumes_ml: Volumes
    lesions: list[Lesion] | None  # None if none was looked for
    looks_extra_axial: bool | None
    midline: Midline
    ventricles: Ventricles
    vasari: dict[str, Feature]
    overrides: dict[str, Any] = {}
    automatic: "Result | None" = None

    @property
    def dominant(self) -> Lesion:
        """The first lesion, of which there must be one."""
        assert self.lesions
        return self.lesions[0]

    def was_moved(self, index: int = 0) -> bool:
        """Whether the reader has put a lesion elsewhere, so that the atlas's list of its neighbours is void."""
        now, found = ((result.lesions or [])[index] for result in (self, self.automatic or self))
        return (now.side, now.location) != (found.side, found.location)


def direction_of(rightward_mm: float) -> Direction:
    if round(abs(rightward_mm), 1) < LEAST_SHIFT_MM:
        return Direction.NONE
    return Direction.RIGHTWARD if rightward_mm > 0 else Direction.LEFTWARD
