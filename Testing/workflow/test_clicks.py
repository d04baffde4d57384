"""Clicks, in the synthetic head with a second lesion and a patch of healthy brain to be wrong about."""

import nibabel as nib
import numpy as np
import pytest

import btrsuper
from btrsuper.imaging.resampling import coordinates, resample_labels
from btrsuper.lesions.scoring import dice
from btrsuper.simulation.simulator import Mass, simulate, write_synthetic_study
from phantoms import RING

SECOND, HEALTHY_MM = Mass((-32, -52, 28), (9, 9, 9), rim_mm=3, edema_mm=4), (-26, 28, 16)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its mask lacks the second lesion, and has a false one."""
    folder, (images, truth) = tmp_path_factory.mktemp("clicks"), simulate([RING, SECOND])
    points = coordinates(truth.grid).numpy()
    faulty = np.where(np.linalg.norm(points - HEALTHY_MM, axis=-1) < 9, 2, truth.array * (points[..., 0] > 0))
    write_synthetic_study(images, truth.with_array(faulty.astype(np.uint8)), folder)
    return folder, truth, points


@pytest.fixture(scope="module")
def prepared(study):
    return btrsuper.correct(study[0], mask=study[0] / "synthetic_true_mask.nii.gz")


@pytest.fixture
def corrections(prepared):
    yield prepared
    while prepared.clicks:
        prepared.undo()


def labels_of(corrections, like):
    in_world = corrections.segmentation.moved(corrections.examination.head.alignment.head_to_world)
    return resample_labels(in_world, like.grid).array


def test_one_click_adds_a_missed_lesion_with_its_parts_and_changes_nothing_else(study, corrections):
    _, truth, points = study
    before, behind = labels_of(corrections, truth), (points[..., 0] < 0) & (points[..., 1] < -25)
    changed_ml = corrections.click(SECOND.centre_mm)
    after = labels_of(corrections, truth)
    assert dice(after[behind] > 0, truth.array[behind] > 0) > 0.85
    assert dice(after[behind] == 3, truth.array[behind] == 3) > 0.75
    assert np.array_equal(after[~behind], before[~behind])
    assert changed_ml == pytest.approx(np.count_nonzero(after != before) / 1000)
    corrections.undo()
    assert np.array_equal(labels_of(corrections, truth), before)


def test_one_click_removes_a_false_lesion(study, corrections):
    _, truth, points = study
    corrections.click(HEALTHY_MM, tumour=False)
    assert np.array_equal(labels_of(corrections, truth), truth.array * (points[..., 0] > 0))


def test_the_reader_has_the_last_word_even_on_an_obvious_lesion(study, corrections):
    _, truth, points = study
    corrections.click(RING.centre_mm, tumour=False)
    assert not labels_of(corrections, truth)[points[..., 0] > 0].any()


def test_the_result_is_of_the_corrected_mask_and_says_so(study, corrections, tmp_path):
    corrections.click(SECOND.centre_mm)
    corrections.click(HEALTHY_MM, tumour=False)
    result = corrections.result(tmp_path)
    assert [lesion.side for lesion in result.lesions] == ["right", "left"] and result.provenance.segmentation_edited
    written = nib.as_closest_canonical(nib.load(tmp_path / "segmentation.nii.gz")).get_fdata()
    assert np.array_equal(written, labels_of(corrections, study[1]))


@pytest.mark.parametrize(("point", "cause"), [((0, 0, 200), "outside the brain"), ((1, 2), "not a point")])
def test_a_bad_point_is_refused(corrections, point, cause):
    with pytest.raises(btrsuper.InputError, match=cause):
        corrections.click(point)
    with pytest.raises(btrsuper.InputError, match="no click"):
        corrections.undo()
