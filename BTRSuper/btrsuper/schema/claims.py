"""What a statement asserts, in the form that the cues, the checker and the scores all read."""

from dataclasses import dataclass
from enum import StrEnum

from btrsuper.schema.terms import Direction, Side


class Topic(StrEnum):
    LESION = "lesion"
    COUNT = "count"
    SIZE = "size"
    VOLUME = "volume"
    SHARE = "share"
    SITE = "site"
    COMPARTMENT = "compartment"
    ENHANCING = "enhancing"
    PATTERN = "enhancement pattern"
    RIM = "enhancing margin"
    NON_ENHANCING = "non-enhancing"
    EDEMA = "edema"
    NECROSIS = "necrosis"
    SATELLITES = "satellites"
    FOCALITY = "focality"
    CROSSING = "crossing"
    INVASION = "invasion"
    ELOQUENCE = "eloquence"
    SHIFT = "midline shift"
    MASS_EFFECT = "mass effect"
    EFFACEMENT = "effacement"
    ENLARGEMENT = "enlargement"
    ASYMMETRY = "asymmetry"
    FEATURE = "feature"  # a category of any finding, as the lexicon spells it; `name` is as in "F16=yes"
    PRIOR = "prior study"
    OTHER = "other"
    NOT_ASSESSED = "not assessed"


@dataclass(frozen=True, slots=True)
class Quantity:
    """Millimetres, millilitres, percent or a count. `steps` are the worth of each value's last written digit."""

    values: tuple[float, ...]
    steps: tuple[float, ...]
    axes: tuple[str, ...] = ()
    bound: str = ""  # about, over, under or up to
    low: float | None = None  # where a range starts


@dataclass(frozen=True, slots=True)
class Mention:
    """Which lesion is meant. Claims that share a mention of one lesion must all be true of the same one."""

    at: int = -1  # where in the text it is introduced
    rank: int | None = None  # 0 is the largest
    other: bool = False  # any but the largest
    plural: bool = False


@dataclass(slots=True)
class Claim:
    """`subject` is a tissue (lesion, whole, enhancing, non-enhancing, edema, necrosis, satellite) or a ventricle."""

    topic: Topic
    start: int
    end: int
    present: bool = True
    certainty: float = 1.0
    subject: str = ""
    name: str = ""  # the place, horn, level, pattern or thing
    relation: str = ""  # of a site: center, reach, near or confined
    grade: str = ""  # low, middle, high, notable, partial or complete
    side: Side | None = None
    direction: Direction | None = None
    quantity: Quantity | None = None
    mention: Mention = Mention()
    in_parenchyma: bool = False  # a site named as brain ("frontal lobe"), not as a part of the head ("frontal region")


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence. `unread` are its words that no claim accounts for; `context` marks history, technique and such."""

    text: str
    start: int
    end: int
    claims: tuple[Claim, ...] = ()
    unread: tuple[str, ...] = ()
    context: bool = False
    refers_back: bool = False  # it opens with "it" or "this"
