"""Whether a study's results still describe its nodes."""

from enum import Enum

from btrsuper.errors import InputError
from BTRSuperLib.Scene import Fingerprints, Masks
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.State import State


class Staleness(Enum):
    """Why the results no longer describe the scene. The value is what the reader is told."""

    EDITED = "The segmentation has changed. Update the results before using them."
    MOVED = "The images have changed. Update the results before using them."
    REPLACED = "The inputs have changed since the segmentation was made. Analyse again before using the results."


def staleness(state: State, inputs: Inputs, segmentation: Node) -> Staleness | None:
    """Judged on content, so that undoing an edit makes the results current again."""
    try:
        images = Fingerprints.ofImages(inputs.images)
        if not segmentation or not Fingerprints.sameVoxels(images, state.images):
            return Staleness.REPLACED
        if not Fingerprints.same(images, state.images):
            own = Fingerprints.volumeFingerprint(inputs.reference).place
            return Staleness.MOVED if Fingerprints.samePlace(Masks.place(segmentation), own) else Staleness.REPLACED
        if inputs.mask and not Fingerprints.same(Masks.fingerprints(inputs.mask), state.given):
            return Staleness.REPLACED
        if state.result and not Fingerprints.same(images, state.registered):
            return Staleness.MOVED
        if state.result and not Fingerprints.same(Masks.fingerprints(segmentation), state.measured):
            return Staleness.EDITED
    except InputError:
        return Staleness.REPLACED
    return None
