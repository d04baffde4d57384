"""How each sequence must move to lie over the reference, and the refusal of one that is of another head."""

from collections.abc import Mapping

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import shrink
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.brain_mask import rough_brain
from btrsuper.preparation.consistency import SAME_HEAD, likeness
from btrsuper.preparation.coregistration import coregister
from btrsuper.schema.terms import Scan

SURELY_ALIGNED = 1.3  # in likeness; under it the search is made again from further off


def find_motions(study: Study, brain: Volume, signals: Mapping[Scan, Volume | None]) -> dict[Scan, np.ndarray]:
    """Matrices from each scan's own world to the reference's. `brain` is the reference's."""
    fixed, reference = shrink(study.reference.volume, 1.5), study.reference_sequence
    placed, motions = [fixed], {reference: np.eye(4)}
    for name, image in study.images.items():
        if name is reference:
            continue
        moving = shrink(image.volume, 1.5)
        motion = coregister(fixed, brain, moving)
        score = likeness(fixed, moving.moved(motion), brain)
        if score < SURELY_ALIGNED and ((own := rough_brain(name, image, signals[name])).array > 0.5).any():
            other = coregister(fixed, brain, moving, own)
            if (other_score := likeness(fixed, moving.moved(other), brain)) > score:
                motion, score = other, other_score
        # Fat suppression can pull the search off a scan that already lay in place.
        if score < SAME_HEAD and (unmoved_score := likeness(fixed, moving, brain)) > score:
            motion, score = np.eye(4), unmoved_score
        placed.append(moving.moved(motion))
        # Two contrasts can share few edges, so any sequence that has been placed may vouch for this one.
        if score < SAME_HEAD and not any(likeness(one, placed[-1], brain) >= SAME_HEAD for one in placed[1:-1]):
            raise InputError(
                f"{image} cannot be aligned with {study.reference.name}, so it is of another head or too poor to "
                "use; give the sequences of one examination, or leave this one out."
            )
        motions[name] = motion
    return motions
