"""A lesion's place as VASARI has it, and whether it looks to lie outside the brain."""

import numpy as np

from btrsuper.anatomy.structures import Structure
from btrsuper.findings.evidence import Evidence
from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.shapes import surface
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Location, Side
from btrsuper.schema.vasari import BOTH_SIDES

EXTRA_AXIAL_ENHANCING, EXTRA_AXIAL_CONTACT = 0.85, 0.2  # shares of the core, and of its surface that lies on dura


def location(evidence: Evidence) -> Feature:
    place, focus = evidence.lesion.location, evidence.focus
    assert place is not None
    located = focus.location == list(Location).index(place) + 1
    return evidence.feature(place.value, focus.head_mm[located], share_of_core_percent=100 * located.mean())


def side(evidence: Evidence) -> Feature:
    own = evidence.lesion.side
    value = own.value if own in (Side.LEFT, Side.RIGHT) else BOTH_SIDES
    return evidence.feature(value, on_right_percent=100 * float(np.mean(evidence.focus.rightward_mm > 0)))


def looks_extra_axial(evidence: Evidence) -> bool:
    """A solidly enhancing mass with a broad base on the brain's surface, the falx or the tentorium."""
    tumour, volumes = evidence.tumour, evidence.volumes
    if not volumes.enhancing or volumes.enhancing <= EXTRA_AXIAL_ENHANCING * (volumes.core or 0):
        return False
    focus = tumour.foci == evidence.number
    edge = surface(focus)
    at_surface = resample(shrink(evidence.study.head.brain, 2.0, 2.5), tumour.grid).array[edge] < 0.85
    folds = np.isin(evidence.focus.structure[edge[focus]], [Structure.FALX, Structure.TENTORIUM])
    return bool(np.mean(at_surface | folds) >= EXTRA_AXIAL_CONTACT)
