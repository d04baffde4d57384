"""A solidly enhancing mass with a broad base on the brain's surface, the falx or the tentorium looks extra-axial."""

import math

import numpy as np

from btrsuper.anatomy.structures import Structure
from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.shapes import surface
from btrsuper.imaging.volume import Volume
from btrsuper.schema.finding import Feature
from btrsuper.schema.terms import Compartment, Location

DOUBT = "unvalidated rule on shape"
LEAST_ENHANCING, LEAST_CONTACT = 0.85, 0.2  # shares of the core, and of its surface that lies on dura
ANGLE_MM = (24, -26, -40)  # in the template: the mouth of the right internal auditory canal
ANGLE_REACH_MM = 18  # from there to the centre of a mass in the angle
ANGLE_ENHANCING, ANGLE_CONTACT = 0.5, 0.1

_FOLDS = (Structure.FALX, Structure.TENTORIUM)
_CISTERN = (0, Structure.SUBARACHNOID_SPACE, Structure.TENTORIUM)


def compartment(evidence: Evidence) -> Feature:
    volumes, value = evidence.volumes, Compartment.INTRA_AXIAL
    enhancing = (volumes.enhancing or 0) / volumes.focus
    # The angle is a cistern, which the brain mask includes; and schwannomas are often cystic.
    if enhancing > ANGLE_ENHANCING and _in_the_angle(evidence) and _contact(evidence, _CISTERN) >= ANGLE_CONTACT:
        value = Compartment.ANGLE
    elif enhancing > LEAST_ENHANCING and _contact(evidence, _FOLDS) >= LEAST_CONTACT:
        value = Compartment.EXTRA_AXIAL
    return evidence.feature(value.value, None, DOUBT)


def _contact(evidence: Evidence, structures: tuple[int, ...]) -> float:
    """The share of the core's surface that lies on the brain's outline or in these structures of the atlas."""
    focus = evidence.tumour.foci == evidence.number
    edge = surface(focus)
    at_surface = resample(evidence.study.once(_depth), evidence.tumour.grid).array[edge] < 0.85
    return float(np.mean(at_surface | np.isin(evidence.focus.structure[edge[focus]], structures)))


def _depth(study: StudyEvidence) -> Volume:
    return shrink(study.head.brain, 2.0, 2.5)


def _in_the_angle(evidence: Evidence) -> bool:
    x, y, z = evidence.study.registration.to_template(evidence.focus.head_mm.mean(axis=0, keepdims=True))[0]
    below = evidence.lesion.location in (Location.CEREBELLUM, Location.BRAINSTEM)
    return below and math.dist((abs(x), y, z), ANGLE_MM) <= ANGLE_REACH_MM
