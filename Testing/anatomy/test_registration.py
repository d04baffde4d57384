import shutil
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import btrsuper
from btrsuper.anatomy.deformation import MIN_JACOBIAN, _unfold, jacobian
from btrsuper.anatomy.registration import Registration
from btrsuper.imaging.resampling import as_tensor, coordinates
from btrsuper.imaging.volume import Grid
from btrsuper.preparation.alignment import align
from phantoms import healthy, rewritten


@pytest.mark.parametrize("degrees", [(25, 0, 0), (0, 25, 0), (0, 0, -25), (-40, 10, 15)])
def test_alignment_recovers_a_known_pose(degrees):
    head, pose = healthy()[0], np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_rotvec(degrees, degrees=True).as_matrix(), [30, -200, 55]])
    smaller = pose @ np.diag([0.9, 0.95, 0.88, 1])
    alignment = align(head.images["t1"].moved(smaller), head.brain.moved(smaller))
    assert np.allclose(alignment.head_to_world[:3, :3], pose[:3, :3], atol=0.01)
    assert np.allclose(alignment.head_to_world[:3, 3], pose[:3, 3], atol=0.6)


def test_a_real_deformation_has_no_folds_by_simpleitk(real_output):
    registration = Registration.load(real_output("BraTS-GLI-00300-000") / "registration.npz")
    field = sitk.GetImageFromArray(registration.displacement.array.T.astype(float), isVector=True)
    field.SetSpacing(registration.displacement.grid.spacing_mm)
    assert registration.failure is None
    assert np.abs(registration.displacement.array).max() > 8
    assert sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(field)).min() > 0


def test_a_fold_is_smoothed_away_and_the_rest_left_alone():
    field = np.zeros((3, 30, 30, 30))
    field[0, 14, 13:17, 13:17], field[1, 2:5] = 5, 0.5
    assert jacobian(as_tensor(field), 2.0).min() < 0
    unfolded = _unfold(as_tensor(field), 2.0)
    assert jacobian(unfolded, 2.0).min() >= MIN_JACOBIAN
    assert np.array_equal(unfolded[:, :6], field[:, :6])


def back_to_front(array, affine):
    return array[::-1, ::-1], affine


@pytest.mark.parametrize(("image", "change"), [("t1", back_to_front), ("t2", lambda *same: same)])
def test_a_failed_registration_gives_no_side_and_no_number(real_data, synthetic_output, tmp_path, image, change):
    study, out = real_data / "validation/BraTS-GLI-00300-000", shutil.copytree(synthetic_output, tmp_path / "out")
    t1, mask = (rewritten(study / f"{name}.nii.gz", tmp_path / f"{name}.nii", change) for name in (image, "seg"))
    result = btrsuper.analyze(None, out, t1=t1, mask=mask)

    assert "registration failed" in result.registration.reason
    assert (result.midline.shift_mm, result.midline.direction, result.ventricles.left_ml) == (None, None, None)
    assert (result.lesions[0].side, result.lesions[0].location, result.lesions[0].size_mm) == (None, None, None)
    assert {result.vasari[key].status for key in ("F1", "F2", "F3", "F19", "F23", "F29")} == {"not assessed"}
    assert result.vasari["F5"].value == "6-33%"
    text = str(btrsuper.draft_findings(result))
    assert "registration failed" in text
    assert not any(word in text for word in ("left", "right", " cm", " mm"))
    assert not (out / "midline.nii.gz").exists(), "an earlier result's midline must not outlive it"


def test_a_grid_and_its_own_points_reach_the_same_place_in_the_template():
    _, known = healthy()
    noise = np.random.default_rng(0).normal(0, 3, known.displacement.array.shape).astype(np.float32)
    registration = replace(known, displacement=known.displacement.with_array(noise))
    grid = Grid.spanning((-120, -31.3, -9), (120, 40, 200), 1.7)  # partly beyond the field
    assert np.allclose(registration.to_template(grid), registration.to_template(coordinates(grid).numpy()), atol=2e-3)
