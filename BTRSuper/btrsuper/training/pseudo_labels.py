"""Labels for a study without a mask, from the network's own segmentation and the study's report.

`found` has the probabilities of the network's regions, and labels are the bounds of `training.bounds`.
"""

import numpy as np
from scipy import ndimage, special

from btrsuper.imaging.resampling import coordinates, resample
from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Volume
from btrsuper.language.parsing import Cues
from btrsuper.segmentation.inputs import BRAIN
from btrsuper.training.bounds import CAVITY, CORE, ENHANCING, MOST, WHOLE
from btrsuper.training.candidates import candidates
from btrsuper.training.cases import FLAIR, T1C, T2, Case
from btrsuper.training.report_losses import misplaced

SURE_ENOUGH = 0.8  # a cue less certain than this corrects nothing
IN_LESION, NEAR_LESION = 0.6, 0.3  # a voxel between these chances of lying in the reported lesion is unknown
# Log-likelihoods of the report, for the outline that suits it best
POOR_FIT, HOPELESS_FIT = -3.0, -9.0


def is_normal(cues: Cues) -> bool:
    return _stated(cues).get("lesion") is False


def without_lesion(case: Case) -> Volume:
    return Volume(np.zeros((2 * MOST, 4, 4, 4), bool), case.images.affine)


def own_labels(found: Volume) -> Volume:
    regions = np.pad(found.array > 0.5, [(0, MOST - len(found.array)), (0, 0), (0, 0), (0, 0)])
    return found.with_array(np.concatenate([regions, regions]))


def label_from_report(found: Volume, case: Case, cues: Cues, sized: str) -> Volume | None:
    """None if nothing in the scan can be squared with the report. `sized` is the region that its sizes measure.

    Every outline that the lesion might have is weighed by how well it gives the reported size, side, lobes and slice.
    """
    if not cues.min_count:
        return None
    region, images = WHOLE if sized == "whole" else CORE, resample(case.images.volume, found.grid).array
    brain = images[BRAIN] > 0.5
    channel = next((each for each in ((FLAIR, T2) if region == WHOLE else (T1C,)) if case.gain[each]), None)
    signal = brain * 0.0 if channel is None else (images[channel] - images[BRAIN]) * case.gain[channel]
    outlines = list(candidates(found.with_array(found.array[region].clip(min=1e-6) * brain), signal, case.head, cues))
    if not outlines or (best_fit := max(outline.fit for outline in outlines)) < HOPELESS_FIT:
        return None
    chance = np.zeros(brain.shape, np.float32)
    for outline, weight in zip(outlines, special.softmax([each.fit + each.prior for each in outlines]), strict=True):
        chance[outline.box] += weight * outline.mask
    lesion, near = chance > IN_LESION, chance > NEAR_LESION
    if not lesion.any():
        return None
    if best_fit < POOR_FIT and cues.largest_size_mm:  # the rest of it may be anywhere that the size allows
        middle = found.with_array(lesion).points_mm().mean(axis=0)
        near |= np.linalg.norm(coordinates(found.grid).numpy() - middle, axis=-1) < 0.6 * max(cues.largest_size_mm)

    bounds = own_labels(found).array & brain
    least, most = bounds[:MOST], bounds[MOST:]
    # A report neither confirms nor denies a lesion that it leaves out, nor a cavity.
    most[region] = near | _apart(most[region], lesion)
    least[region], least[CAVITY] = lesion, False
    if region == CORE:
        least[WHOLE] = lesion | (least[WHOLE] & ~_apart(least[WHOLE], lesion))
        most[WHOLE] |= most[CORE]
    _mend_parts(least, most, _stated(cues))
    if cues.compartment and cues.certainty.get("compartment", 1) >= SURE_ENOUGH:
        bounds[[CORE, ENHANCING, MOST + CORE, MOST + ENHANCING]] &= ~misplaced(
            most[CORE], case.depth_on(found.grid), cues
        )
    for outer, inner in ((WHOLE, CORE), (CORE, ENHANCING)):
        least[inner] &= least[outer]
        most[inner] &= most[outer]
    return found.with_array(bounds)


def _stated(cues: Cues) -> dict[str, bool]:
    return {name: there for name, there in cues.present.items() if cues.certainty.get(name, 1) >= SURE_ENOUGH}


def _apart(mask: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """The pieces that do not touch the lesion."""
    pieces, _ = ndimage.label(mask, NEIGHBOURS_26)
    return mask & ~np.isin(pieces, np.unique(pieces[lesion]))


def _mend_parts(least: np.ndarray, most: np.ndarray, stated: dict[str, bool]) -> None:
    """A part that is denied goes. One that is stated and was not found may be anywhere in the lesion."""
    if stated.get("enhancing") is False:
        least[ENHANCING] = most[ENHANCING] = False
    elif stated.get("enhancing") and not least[ENHANCING].any():
        most[CORE] = most[ENHANCING] = most[WHOLE]
    elif stated.get("enhancing") and stated.get("necrosis") is False:
        most[ENHANCING] = most[CORE]
    if stated.get("necrosis") and not least[CORE].any():
        most[CORE] = most[WHOLE]
    if stated.get("edema") is False:
        most[CORE] |= least[WHOLE]
