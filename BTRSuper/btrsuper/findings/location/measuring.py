"""A lesion's place as VASARI has it."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Location, Side
from btrsuper.schema.vasari import BOTH_SIDES


def location(evidence: Evidence) -> Feature:
    place, focus = evidence.lesion.location, evidence.focus
    assert place is not None
    located = focus.location == list(Location).index(place) + 1
    return evidence.feature(place.value, focus.head_mm[located], share_of_core_percent=100 * located.mean())


def side(evidence: Evidence) -> Feature:
    own = evidence.lesion.side
    value = own.value if own in (Side.LEFT, Side.RIGHT) else BOTH_SIDES
    return evidence.feature(value, on_right_percent=100 * float(np.mean(evidence.focus.rightward_mm > 0)))
