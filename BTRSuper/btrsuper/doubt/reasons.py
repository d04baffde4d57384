"""Each reason to look first, in plain words and with its place."""

from collections.abc import Iterable, Iterator

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.doubt.overview import Overview
from btrsuper.doubt.signal import Levelled, bright_on_flair, levelled, pocket_of_fluid
from btrsuper.findings.measuring import Measurements
from btrsuper.findings.midline.measuring import LEAST_LANDMARK_MM2
from btrsuper.findings.midline.wording import SIGNIFICANT_SHIFT_MM
from btrsuper.findings.phrases import listed, millilitres
from btrsuper.imaging.shapes import most_central
from btrsuper.imaging.volume import transform
from btrsuper.schema.labels import Region
from btrsuper.schema.quality import Aspect, Doubt, Quality
from btrsuper.schema.result import Result
from btrsuper.schema.terms import T2_WEIGHTED, Direction, Scan, Sequence

APART_MM = 1.9  # at the septum and third ventricle: the registration then strains against its corridor
BLUR_MM = 1.6  # of the network's midline there
ONE_SIDED_SHARE = 0.8  # of the abnormality
MOVING_ML = 5.0  # less abnormality shifts nothing
UNMARKED_ML = 10.0  # no good outline of a training study leaves so much
POCKET_ML = 5.0
SHADING_TIMES = 3.0

Found = Iterator[tuple[Aspect, str, np.ndarray]]  # with a point in the head frame


def judge_quality(
    measured: Measurements, view: Overview, registration: Registration, about_scans: Iterable[str] = ()
) -> Quality:
    result = measured.result
    scans = {scan: levelled(view, scan) for scan in view.head.images}
    found = [*_of_the_model(result), *_of_the_images(result, view, scans)]
    found += [(Aspect.IMAGE, reason, np.zeros(3)) for reason in about_scans]
    if registration.failure:
        reason = f"Sides, sizes and the midline could not be measured, as {registration.failure}."
        found.append((Aspect.ATLAS, reason, np.zeros(3)))
    else:
        found += [*_of_the_midline(measured, view, registration), *_of_fluid(measured, view, scans, registration)]
    to_world, check = view.head.alignment.head_to_world, result.provenance.self_check
    doubts = [Doubt(about, reason, tuple(transform(to_world, point))) for about, reason, point in found]
    return Quality.of(doubts, check.expected_dice if check and not result.provenance.segmentation_edited else None)


def _of_the_model(result: Result) -> Found:
    """A mask that the reader has edited is no longer the model's."""
    provenance, check = result.provenance, result.provenance.self_check
    if check is None or provenance.segmentation_edited:
        return
    if check.doubtful:
        reason = "The model is unsure of its outline: it may miss part of the lesion, or hold what is none."
        yield Aspect.OUTLINE, reason, np.array(check.least_sure_mm)
    if check.passed_over_mm:
        yield Aspect.UNMARKED, "The model saw a possible lesion and did not outline it.", np.array(check.passed_over_mm)
    elif not result.lesions and not (provenance.series.keys() & set(T2_WEIGHTED)):
        scans = listed(name.title_case for name in provenance.series)
        yield Aspect.UNMARKED, f"No lesion was found, but on {scans} alone the model can miss one.", np.zeros(3)


def _of_the_images(result: Result, view: Overview, scans: dict[Scan, Levelled]) -> Found:
    if Sequence.FLAIR in scans and result.provenance.scheme.knows(Region.WHOLE):
        bright = bright_on_flair(view, scans[Sequence.FLAIR].image)
        if bright.volume_ml >= UNMARKED_ML:
            reason = f"About {millilitres(bright.volume_ml)} of bright FLAIR signal lies outside the outline."
            yield Aspect.UNMARKED, reason, bright.centre_mm
    name, worst = max(scans.items(), key=lambda scan: scan[1].shading_times)
    if worst.shading_times >= SHADING_TIMES:
        yield Aspect.IMAGE, f"{name.title_case} is strongly shaded, which can pass for a lesion.", worst.brightest_mm


def _of_the_midline(measured: Measurements, view: Overview, registration: Registration) -> Found:
    result, surfaces, witness = measured.result, measured.midlines, registration.disagreement
    midline = result.midline
    assert surfaces
    if midline.shift_mm is None or midline.ruler is None:
        yield Aspect.SHIFT, f"The shift could not be measured, as {midline.reason}.", view.largest(view.marked)[1]
        return
    tip_mm = transform(view.head.alignment.world_to_head, midline.ruler[1])
    if witness and witness.central_mm >= APART_MM:
        reason = "The atlas and the anatomy network disagree on where the midline runs."
        yield Aspect.SHIFT, reason, witness.central_point_mm
    elif witness and witness.network_blur_mm >= BLUR_MM:
        yield Aspect.SHIFT, "The midline is hard to make out around the septum pellucidum.", tip_mm
    rightward = midline.direction is Direction.RIGHTWARD
    clear_mm = surfaces.shift_mm[surfaces.landmarks & ~surfaces.in_core] * (1 if rightward else -1)
    if len(clear_mm) < LEAST_LANDMARK_MM2 or midline.shift_mm - clear_mm.max() >= SIGNIFICANT_SHIFT_MM:
        yield Aspect.SHIFT, "The ruler ends inside the lesion, where the midline cannot be seen.", tip_mm
    if result.lesions is None or midline.shift_mm < SIGNIFICANT_SHIFT_MM:
        return
    marked_x_mm = view.grid.axis_mm(0)[np.nonzero(view.marked)[0]]
    if len(marked_x_mm) * view.grid.voxel_ml < MOVING_ML:
        yield Aspect.SHIFT, "The midline seems shifted, and no lesion that was outlined explains it.", tip_mm
    elif np.mean((marked_x_mm > tip_mm[0]) == rightward) >= ONE_SIDED_SHARE:
        yield Aspect.SHIFT, "The shift points towards the lesion, which mass effect does not explain.", tip_mm


def _of_fluid(measured: Measurements, view: Overview, scans: dict[Scan, Levelled], registration: Registration) -> Found:
    ventricles = measured.ventricles
    if ventricles and ventricles.disputed.any():
        centre_mm = most_central(ventricles.grid.to_mm(np.argwhere(ventricles.disputed)))
        yield Aspect.VENTRICLES, "The outline covers what looks like open ventricle.", centre_mm
    if registration.swollen:
        reason = "The ventricles are grossly enlarged, so the atlas fits only roughly: check the lobes and the shift."
        yield Aspect.ATLAS, reason, view.largest(view.ventricle_shares > 0.5).centre_mm
    pocket = pocket_of_fluid(view, (scan.image for scan in scans.values()), registration)
    if pocket.volume_ml >= POCKET_ML:
        reason = "A pocket of fluid is not outlined. It may be a resection cavity, a cyst or an old injury."
        yield Aspect.SURGERY, reason, pocket.centre_mm
