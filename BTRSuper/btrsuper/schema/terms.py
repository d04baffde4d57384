"""The controlled terms that every part of the engine shares."""

from collections.abc import Collection
from enum import IntEnum, StrEnum


class Sequence(StrEnum):
    """MRI sequences."""

    T1 = "t1"
    T1C = "t1c"
    T2 = "t2"
    FLAIR = "flair"

    @property
    def title_case(self) -> str:
        return "T1c" if self is Sequence.T1C else self.name


class Modality(StrEnum):
    """Scans other than MRI. The network never sees them."""

    CT = "ct"

    @property
    def title_case(self) -> str:
        return self.name


Scan = Sequence | Modality
SCANS: dict[str, Scan] = {scan.value: scan for scan in (*Sequence, *Modality)}
T1_WEIGHTED, T2_WEIGHTED = (Sequence.T1, Sequence.T1C), (Sequence.FLAIR, Sequence.T2)


class Tissue(IntEnum):
    """Labels of a segmentation. NECROSIS is all core that does not enhance, whether necrotic or solid."""

    BACKGROUND = 0
    NECROSIS = 1
    EDEMA = 2
    ENHANCING = 3
    CAVITY = 4


CORE = (Tissue.NECROSIS, Tissue.ENHANCING)
REGIONS = {"whole": (*CORE, Tissue.EDEMA), "core": CORE, "enhancing": (Tissue.ENHANCING,)}


class Detail(StrEnum):
    """What a segmentation tells apart. What it does not is not assessed, which is never the same as absent."""

    FULL = "full"
    CORE = "core only"  # nothing shows the T2/FLAIR hyperintensity around the core
    WHOLE = "undivided"  # one outline around the whole abnormality, stored as label 2
    NONE = "none"  # no lesion was looked for

    @classmethod
    def shown_by(cls, scans: Collection[Scan]) -> "Detail":
        """The most that the model can honestly say from these scans."""
        if Modality.CT in scans:
            return cls.NONE
        if Sequence.T1C not in scans:
            return cls.WHOLE
        return cls.FULL if any(name in scans for name in T2_WEIGHTED) else cls.CORE


class Status(StrEnum):
    """How a value came about. An estimate rests on a rule that nothing validates and stays out of the Findings."""

    MEASURED = "measured"
    ESTIMATED = "estimated"
    EDITED = "edited"
    NOT_ASSESSED = "not assessed"


class Side(StrEnum):
    """The patient's own left and right."""

    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"
    MIDLINE = "midline"


class Direction(StrEnum):
    LEFTWARD = "leftward"
    RIGHTWARD = "rightward"
    NONE = "none"


class Location(StrEnum):
    """VASARI's F1 categories. The atlas numbers them from 1 in this order."""

    FRONTAL = "frontal"
    TEMPORAL = "temporal"
    INSULAR = "insular"
    PARIETAL = "parietal"
    OCCIPITAL = "occipital"
    BRAINSTEM = "brainstem"
    CEREBELLUM = "cerebellum"
    BASAL_GANGLIA = "basal ganglia"
    THALAMUS = "thalamus"
    CORPUS_CALLOSUM = "corpus callosum"


LOBES = (Location.FRONTAL, Location.TEMPORAL, Location.INSULAR, Location.PARIETAL, Location.OCCIPITAL)


class Compartment(StrEnum):
    INTRA_AXIAL = "intra-axial"
    EXTRA_AXIAL = "extra-axial"
    ANGLE = "cerebellopontine angle"  # which is extra-axial too


class Eloquence(StrEnum):
    """VASARI's F3 categories. The atlas numbers them from 1 in this order."""

    SPEECH_MOTOR = "speech motor"
    SPEECH_RECEPTIVE = "speech receptive"
    MOTOR = "motor"
    VISION = "vision"


class Horn(StrEnum):
    """Parts of a lateral ventricle. The occipital horn, often absent or lopsided in health, counts with the atrium."""

    FRONTAL = "frontal horn"
    BODY = "body"
    ATRIUM = "atrium"
    TEMPORAL = "temporal horn"


class Step(StrEnum):
    """The pipeline's steps, in order, as progress reports name them."""

    READ = "Reading the study"
    ALIGN = "Aligning the head"
    SEGMENT = "Segmenting the tumour"
    REGISTER = "Registering the atlas"
    MEASURE = "Measuring"
    WRITE = "Writing the report"
