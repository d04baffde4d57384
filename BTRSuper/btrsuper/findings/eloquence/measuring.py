"""A core's overlap with the atlas's eloquent cortex."""

import numpy as np

from btrsuper.findings.evidence import Evidence
from btrsuper.findings.invasion.measuring import MARGINAL, sure_ml
from btrsuper.imaging.shapes import volume_ml
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Eloquence
from btrsuper.schema.vasari import NONE


def eloquent_areas(evidence: Evidence) -> Feature:
    """Speech is taken to be on the left."""
    core, doubt = evidence.focus, evidence.stand_in
    areas = {}
    for number, area in enumerate(Eloquence, start=1):
        speech = area in (Eloquence.SPEECH_MOTOR, Eloquence.SPEECH_RECEPTIVE)
        areas[area.value] = (core.eloquence == number) & ((core.rightward_mm < 0) | (not speech))
    involved = [name for name, rows in areas.items() if volume_ml(rows) >= sure_ml(core)]
    if sure := [name for name in involved if volume_ml(areas[name] & core.well_inside) >= sure_ml(core)]:
        involved = sure
    elif involved:
        doubt = MARGINAL
    shown_by = core.head_mm[max(areas.values(), key=np.count_nonzero)]
    overlaps = {f"{name.replace(' ', '_')}_ml": volume_ml(rows) for name, rows in areas.items()}
    return evidence.feature(involved or [NONE], shown_by, doubt, **overlaps)
