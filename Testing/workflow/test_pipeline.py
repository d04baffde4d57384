import re
import shutil

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import btrsuper
from btrsuper import InputError, Result, draft_findings
from btrsuper.workflow import analysis
from output_folders import contents
from phantoms import rewritten

SEQUENCES = ("t1", "t1c", "t2", "flair")


@pytest.fixture(scope="module", params=["synthetic", "BraTS-GLI-00300-000"])
def scanned(request, tmp_path_factory):
    """The files of a study with a right-sided mass and a leftward shift, and the model's output for them."""
    if request.param != "synthetic":
        study = request.getfixturevalue("real_data") / "validation" / request.param
        return {name: study / f"{name}.nii.gz" for name in SEQUENCES}, request.getfixturevalue("real_output")(
            study.name
        )
    study, out = request.getfixturevalue("synthetic"), tmp_path_factory.mktemp("model")
    btrsuper.analyze(study, out)
    return {name: study / f"synthetic_{name}.nii.gz" for name in SEQUENCES}, out


def copy_of(files, folder, change):
    for name, path in files.items():
        rewritten(path, folder / f"{name}.nii", change)
    return folder


def labels_in(folder):
    return nib.load(folder / "segmentation.nii.gz")


def test_left_and_right_do_not_follow_storage_order(scanned, tmp_path):
    files, output = scanned
    order = np.array([[2, -1], [0, 1], [1, -1]])

    def restored(array, affine):
        image = nib.Nifti1Image(array, affine).as_reoriented(order)
        return np.asarray(image.dataobj), image.affine

    result = btrsuper.analyze(copy_of(files, tmp_path / "study", restored), tmp_path / "out")
    expected = Result.load(output)
    assert result.model_dump(exclude={"provenance"}) == expected.model_dump(exclude={"provenance"})
    found, original = labels_in(tmp_path / "out"), labels_in(output).as_reoriented(order)
    assert np.array_equal(found.dataobj, original.dataobj) and np.allclose(found.affine, original.affine)


def test_a_mirrored_study_gives_the_mirrored_result(scanned, tmp_path):
    files, output = scanned
    study = copy_of(files, tmp_path / "study", lambda array, affine: (array[::-1], affine))
    mirrored, original = btrsuper.analyze(study, tmp_path / "out"), Result.load(output)
    flipped_back, labels = (
        np.asarray(labels_in(tmp_path / "out").dataobj)[::-1],
        np.asarray(labels_in(output).dataobj),
    )
    assert np.count_nonzero(flipped_back != labels) < 0.002 * np.count_nonzero(labels)
    assert (original.lesions[0].side, mirrored.lesions[0].side) == ("right", "left")
    assert (original.midline.direction, mirrored.midline.direction) == ("leftward", "rightward")
    assert mirrored.midline.shift_mm == pytest.approx(original.midline.shift_mm, abs=0.2)
    assert mirrored.ventricles.left_ml == pytest.approx(original.ventricles.right_ml, abs=0.2)
    for key in original.vasari.keys() - {"F2", "F3"}:
        expected = original.vasari[key].value
        assert mirrored.vasari[key].value == (
            pytest.approx(expected, abs=1.5) if key in ("F29", "F30") else expected
        ), key

    def wording(result):
        """Without numbers, and without the speech areas, which are the one thing that does not mirror."""
        return [re.sub(r"[\d.]+", "", s.text) for s in draft_findings(result).sentences if s.sources != ("vasari.F3",)]

    swap = {"left": "right", "right": "left"}
    swapped = [re.sub(r"(?<![(])(?<!mL, )(left|right)", lambda side: swap[side[0]], text) for text in wording(original)]
    assert wording(mirrored) == swapped


def test_a_tilted_head_measures_the_same(synthetic, synthetic_output, tmp_path):
    turn = Rotation.from_rotvec([20, -8, 12], degrees=True).as_matrix()

    def tilted(order):
        def change(array, affine):
            array = np.pad(array, 15)
            centre = (np.array(array.shape) - 1) / 2
            return ndimage.affine_transform(array, turn, centre - turn @ centre, order=order), affine

        return change

    t1 = rewritten(synthetic / "synthetic_t1.nii.gz", tmp_path / "t1.nii", tilted(1))
    mask = rewritten(synthetic / "synthetic_true_mask.nii.gz", tmp_path / "seg.nii", tilted(0))
    result = btrsuper.analyze(t1=t1, mask=mask)
    assert result.lesions[0].size_mm.model_dump() == pytest.approx({"ap": 40, "tv": 32, "cc": 28}, abs=2)
    assert result.midline.shift_mm == pytest.approx(Result.load(synthetic_output).midline.shift_mm, abs=0.4)


def test_a_mask_in_the_folder_is_used_only_when_asked_for(real_output):
    assert Result.load(real_output("BraTS2021_01476")).provenance.segmentation == "model"
    given = Result.load(real_output("BraTS2021_01476", given_mask=True))
    assert (given.provenance.segmentation, given.volumes_ml.enhancing) == ("mask", 0.224)


def test_the_input_mask_is_never_overwritten(synthetic, synthetic_output, tmp_path):
    out = shutil.copytree(synthetic_output, tmp_path / "out")
    with pytest.raises(InputError, match="is an input"):
        btrsuper.analyze(synthetic, out, mask=out / "segmentation.nii.gz")
    btrsuper.redraft(out, {"F16": "no"})
    with pytest.raises(InputError, match="reader's edits"):
        btrsuper.analyze(None, out, t2=synthetic / "synthetic_t2.nii.gz")
    for name in ("result.json", "key_slices.json", ".btrsuper.json"):
        (out / name).unlink()
    with pytest.raises(InputError, match="not part of a BTRSuper result"):
        btrsuper.analyze(synthetic, out)
    assert (out / "segmentation.nii.gz").read_bytes() == (synthetic_output / "segmentation.nii.gz").read_bytes()


def test_a_full_disk_leaves_the_earlier_result_whole(synthetic, synthetic_output, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    out = shutil.copytree(synthetic_output, tmp_path / "out")
    monkeypatch.setattr(analysis, "write_volume", full)
    with pytest.raises(OSError, match="No space"):
        btrsuper.analyze(synthetic, out, mask=synthetic / "synthetic_true_mask.nii.gz")
    assert contents(out) == contents(synthetic_output)


def test_a_mask_from_elsewhere_is_refused(synthetic, tmp_path):
    def moved(array, affine):
        affine[1, 3] += 200
        return array, affine

    mask = rewritten(synthetic / "synthetic_true_mask.nii.gz", tmp_path / "seg.nii", moved)
    with pytest.raises(InputError, match="outside the brain"):
        btrsuper.analyze(synthetic, mask=mask)


def test_t1_and_t1c_the_wrong_way_round_or_the_same_are_refused(synthetic, tmp_path):
    t1, t1c = synthetic / "synthetic_t1.nii.gz", synthetic / "synthetic_t1c.nii.gz"
    with pytest.raises(InputError, match="swap them"):
        btrsuper.analyze(synthetic, t1=t1c, t1c=t1)
    with pytest.raises(InputError, match="same image"):
        btrsuper.analyze(synthetic, t1c=shutil.copy(t1, tmp_path))


@pytest.mark.parametrize("fault", ["another contrast", "axes swapped in the header"])
def test_a_failed_registration_gives_no_side_and_no_number(synthetic, synthetic_output, tmp_path, fault):
    def change(array, affine):
        return array, affine[[0, 2, 1, 3]] if fault.startswith("axes") else affine

    image, out = "t2" if fault == "another contrast" else "t1", shutil.copytree(synthetic_output, tmp_path / "out")
    t1, mask = (
        rewritten(synthetic / f"synthetic_{name}.nii.gz", tmp_path / f"{name}.nii", change)
        for name in (image, "true_mask")
    )
    result = btrsuper.analyze(None, out, t1=t1, mask=mask)

    assert "registration failed" in result.registration.reason and "registration failed" in result.text
    assert (result.midline.shift_mm, result.dominant.side, result.dominant.size_mm) == (None, None, None)
    assert not any(word in result.text for word in ("left", "right", " cm", " mm"))
    lesion = result.tables()["lesions"].loc[1]
    assert lesion[["side_of_epicentre", "lesion_ap_mm", "rano_measurable", "involves"]].isna().all()
    assert lesion["proportion_enhancing"] == "6-33%" and not (out / "midline.nii.gz").exists()
