"""The VASARI feature set: each feature's name and controlled vocabulary."""

from dataclasses import dataclass

from btrsuper.schema.terms import Eloquence, Location

PROPORTIONS = ("none", "<5%", "6-33%", "34-67%", "68-95%", ">95%", "100%")
THICK_MM = 3.0  # F11: an enhancing margin is thick from here
NO, YES, NOT_APPLICABLE, NONE = "no", "yes", "n/a", "none"
BOTH_SIDES = "centre or bilateral"
_NO_YES = (NO, YES)
_CROSSING = (NOT_APPLICABLE, NO, YES)


@dataclass(frozen=True)
class Definition:
    """A feature with no categories is a length in millimetres; one that takes `several` has a list as its value."""

    name: str
    categories: tuple[str, ...] = ()
    several: bool = False
    left_to_reader: bool = False


FEATURES = {
    "F1": Definition("Location of the epicentre", tuple(place.value for place in Location)),
    "F2": Definition("Side of the epicentre", ("right", BOTH_SIDES, "left")),
    "F3": Definition("Eloquent brain", (NONE, *(area.value for area in Eloquence)), several=True),
    "F4": Definition("Enhancement quality", (NONE, "mild", "marked")),
    "F5": Definition("Proportion enhancing", PROPORTIONS),
    "F6": Definition("Proportion non-enhancing tumour", PROPORTIONS),
    "F7": Definition("Proportion necrosis", PROPORTIONS),
    "F8": Definition("Cysts", _NO_YES),
    "F9": Definition("Multifocal or multicentric", ("focal", "multifocal", "multicentric", "gliomatosis")),
    "F10": Definition("T1/FLAIR ratio", ("expansive", "mixed", "infiltrative")),
    "F11": Definition("Thickness of the enhancing margin", (NONE, "thin", "thick", "solid")),
    "F12": Definition("Definition of the enhancing margin", (NOT_APPLICABLE, "well", "poor")),
    "F13": Definition("Definition of the non-enhancing margin", (NOT_APPLICABLE, "smooth", "irregular")),
    "F14": Definition("Proportion oedema", PROPORTIONS),
    "F15": Definition("Oedema crosses the midline", _CROSSING),
    "F16": Definition("Haemorrhage", _NO_YES, left_to_reader=True),
    "F17": Definition("Diffusion", ("facilitated", "restricted", "mixed"), left_to_reader=True),
    "F18": Definition("Pial invasion", _NO_YES, left_to_reader=True),
    "F19": Definition("Ependymal extension", _NO_YES),
    "F20": Definition("Cortical involvement", _NO_YES),
    "F21": Definition("Deep white matter invasion", _NO_YES),
    "F22": Definition("Non-enhancing tumour crosses the midline", _CROSSING),
    "F23": Definition("Enhancing tumour crosses the midline", _CROSSING),
    "F24": Definition("Satellites", _NO_YES),
    "F25": Definition("Calvarial remodelling", _NO_YES, left_to_reader=True),
    "F26": Definition("Extent of resection: enhancing tumour", PROPORTIONS, left_to_reader=True),
    "F27": Definition("Extent of resection: non-enhancing tumour", PROPORTIONS, left_to_reader=True),
    "F28": Definition("Extent of resection: oedema", PROPORTIONS, left_to_reader=True),
    "F29": Definition("Longest diameter"),
    "F30": Definition("Perpendicular diameter"),
}


def proportion(percent: float) -> str:
    """Only exactly none is "none" and exactly all "100%"; the gaps close at 5.5, 33.5, 67.5 and 95.5."""
    if percent <= 0 or percent >= 100:
        return NONE if percent <= 0 else "100%"
    return PROPORTIONS[1 + sum(percent >= edge for edge in (5.5, 33.5, 67.5, 95.5))]
