"""Each doubt, on a made-up head that has its cause and on one that has none."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import btrsuper
from btrsuper.anatomy.atlas import Layer, layer
from btrsuper.anatomy.outlines import find_outlines
from btrsuper.anatomy.structures import HORNS
from btrsuper.devices import CPU
from btrsuper.doubt.outline import bundled_calibration
from btrsuper.formats.reading import ImageFile
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import coordinates
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.digest import weights_digest
from btrsuper.segmentation.ventricles import without_ventricles
from btrsuper.simulation.degradation import DEGRADATIONS, degraded
from btrsuper.simulation.simulator import Mass, simulate
from btrsuper.workflow.examination import Examination
from phantoms import RING, bowed, healthy, mask_of

LARGE = Mass((36, 20, 24), (16, 20, 16), rim_mm=5, edema_mm=5)  # right frontal
STRUCTURES = layer(Layer.STRUCTURES)
FLUID = {Sequence.T1: 3, Sequence.T1C: 3, Sequence.T2: 99, Sequence.FLAIR: 3}  # percentiles of the brain


@cache
def with_masses(*masses):
    images = {name: image.with_array(image.array.astype(np.float32)) for name, image in simulate(masses)[0].items()}
    return replace(healthy()[0], images=images)


def with_fluid(head, where):
    images = {}
    for name, image in head.images.items():
        level = np.float32(np.percentile(image.array[image.array > 0], FLUID[name]))
        images[name] = image.with_array(np.where(where, level, image.array))
    return replace(head, images=images)


def examined(head, mask=None, registered=True):
    """Unless it is to be `registered`, the head lies as the template does."""
    images = {name: ImageFile(Path(name), image, image.grid) for name, image in head.images.items()}
    examination = Examination(Study(images), device="cpu")
    examination.head = head
    if mask is not None:
        examination = examination.with_mask(Segmentation(mask.array, mask.affine), Path("mask"))
    if not registered:
        examination.registration = replace(healthy()[1], ventricles=examination.outlines.ventricles)
    return examination.measurements.result


def only_doubt(result, about):
    assert result.quality.review and result.quality.about == [about], result.quality.reasons
    return result.quality.doubts[0]


def lateral_ventricles(swollen_mm):
    lateral = np.isin(STRUCTURES.array, list(HORNS.values())) & (STRUCTURES.grid.axis_mm(2) > 0)
    return (ndimage.distance_transform_edt(~lateral) <= swollen_mm) & (np.abs(STRUCTURES.grid.axis_mm(0)) > 1)[
        :, None, None
    ]


def test_a_plain_study_raises_no_doubt_and_has_a_high_expected_dice():
    quality = examined(with_masses(LARGE), registered=False).quality
    assert (quality.review, quality.reasons) == (False, []) and quality.expected_dice > 0.85


def test_the_calibration_is_that_of_the_bundled_weights():
    assert bundled_calibration().weights_digest == weights_digest(None), "run Scripts/assets/calibrate_doubt.py"


def test_a_shift_towards_the_mass_is_an_estimate_and_one_away_from_it_is_measured():
    towards = examined(bowed(8), mask_of(LARGE))
    assert "towards the lesion" in only_doubt(towards, "shift").reason and towards.midline.status == "estimated"
    assert towards.quality.points[0] == pytest.approx(towards.midline.ruler[1], abs=0.2)
    away = examined(bowed(-8), mask_of(LARGE))
    assert not away.quality.review and away.midline.status == "measured" and away.quality.expected_dice is None


def test_a_shift_that_nothing_explains_is_in_doubt():
    assert "no lesion" in only_doubt(examined(bowed(-8), mask_of()), "shift").reason


def test_a_septum_lost_in_tumour_has_only_an_estimated_shift():
    result = examined(healthy()[0], mask_of(Mass((0, 5, 8), (20, 30, 24))), registered=False)
    assert result.midline.status == "estimated" and "ruler ends inside the lesion" in result.quality.reasons[0]
    assert "The midline is uncertain" in result.text and "There is no midline shift" not in result.text


def test_a_lesion_that_the_mask_leaves_out_is_pointed_at():
    other = Mass((-34, -50, 30), (10, 10, 10), rim_mm=3, edema_mm=8)
    doubt = only_doubt(examined(with_masses(RING, other), mask_of(RING), registered=False), "unmarked signal")
    assert np.linalg.norm(np.subtract(doubt.point, (-34, -50, 30))) < 20


def test_a_cavity_that_is_not_outlined_is_pointed_at():
    head = healthy()[0]
    cavity = np.linalg.norm(coordinates(head.brain.grid).numpy() - (42, 20, 30), axis=-1) < 15
    doubt = only_doubt(examined(with_fluid(head, cavity & head.brain.array), mask_of(), registered=False), "surgery")
    assert doubt.point == pytest.approx((42, 20, 30), abs=6)


def test_a_mask_over_open_ventricles_makes_them_estimates():
    fluid = lateral_ventricles(4)
    wrong = STRUCTURES.with_array((fluid & (STRUCTURES.grid.axis_mm(1) > -20)[:, None]).astype(np.uint8))
    result = examined(with_fluid(healthy()[0], fluid), wrong, registered=False)
    assert "ventricles" in result.quality.about and result.ventricles.status == "estimated"
    assert not any(horn.effaced for horn in result.ventricles.horns)


def test_strong_shading_is_named():
    head = healthy()[0]
    t2 = head.images[Sequence.T2]
    shaded = t2.with_array(t2.array * np.exp(t2.grid.axis_mm(1) / 110).astype(np.float32)[:, None])
    result = examined(replace(head, images=head.images | {Sequence.T2: shaded}), mask_of(), registered=False)
    assert only_doubt(result, "image").reason.startswith("T2 is") and result.quality.points[0][1] > 40


def test_gross_hydrocephalus_is_measured_and_flagged():
    result = examined(with_fluid(healthy()[0], lateral_ventricles(11) & healthy()[0].brain.array), mask_of())
    assert result.ventricles.enlarged and not any(horn.effaced for horn in result.ventricles.horns)
    assert result.midline.shift_mm < 3 and "grossly enlarged" in result.quality.reasons[0]


def test_ventricles_come_out_of_the_models_tumour_and_the_tumour_stays():
    fluid = lateral_ventricles(6)
    true = mask_of(LARGE).array * ~fluid
    head = with_fluid(with_masses(LARGE), fluid)
    outlines, drawn = find_outlines(head, CPU), STRUCTURES.with_array(np.where(fluid, np.uint8(1), true))
    left = without_ventricles(drawn, outlines, head).array
    assert np.mean(left[fluid] > 0) < 0.02 and np.mean(left[true > 0] == true[true > 0]) > 0.93
    assert (without_ventricles(drawn.with_array(true), outlines, head).array == true).all()


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_a_degradation_changes_the_brain_and_nothing_around_it(name):
    head = replace(healthy()[0], images={Sequence.T1: healthy()[0].images[Sequence.T1]})
    before, after = (one.images[Sequence.T1].array for one in (head, degraded(head, name, np.random.default_rng(0))))
    assert not after[before == 0].any() and 0.005 < np.abs(after - before).sum() / before.sum() < 0.5


@pytest.mark.parametrize("name", ["hospital/validation/TCGA-DU-8165", "followup/BTP-10/2"])
def test_a_real_miss_is_flagged(real_data, name):
    if not (real_data / name).is_dir():
        pytest.skip(f"needs {name} in {real_data}")
    assert btrsuper.analyze(real_data / name).quality.review
