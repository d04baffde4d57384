"""Python as researchers use it: images in, and images, tables and pictures out."""

import hashlib
import html
import pickle
import shutil

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

import btrsuper
from btrsuper import InputError, Result
from btrsuper.segmentation.digest import BUNDLED
from output_folders import repaint

SEQUENCES = ("t1", "t1c", "t2", "flair")


@pytest.fixture(scope="module")
def result(synthetic):
    """From two nibabel and two SimpleITK images."""
    readers = (nib.load, nib.load, sitk.ReadImage, sitk.ReadImage)
    paths = {name: str(synthetic / f"synthetic_{name}.nii.gz") for name in SEQUENCES}
    return btrsuper.analyze(**{name: read(paths[name]) for name, read in zip(SEQUENCES, readers, strict=True)})


def test_images_give_what_their_files_give(result, synthetic, tmp_path):
    from_files = btrsuper.analyze(synthetic, tmp_path)
    assert result.model_dump(exclude={"provenance"}) == from_files.model_dump(exclude={"provenance"})
    assert result.provenance.weights_digest == hashlib.sha256(BUNDLED.read_bytes()).hexdigest()
    for name, image in Result.load(tmp_path).masks().items():
        assert np.array_equal(image.dataobj, result.masks()[name].dataobj), name
    assert np.array_equal(result.masks()["segmentation"].dataobj, nib.load(tmp_path / "segmentation.nii.gz").dataobj)
    assert len(pickle.dumps(from_files)) < 2e6, "a thousand results fit in memory"


def test_masks_scans_and_probabilities_lie_on_the_reference(result, synthetic):
    t1c = nib.load(synthetic / "synthetic_t1c.nii.gz")
    masks, scans, probabilities = (
        btrsuper.override(result, {"F16": "no"}).masks(),
        result.scans(),
        result.probabilities(),
    )
    for image in (*masks.values(), *scans.values(), *probabilities.values()):
        assert image.shape == t1c.shape and np.allclose(image.affine, t1c.affine)
    assert np.allclose(scans["t1c"].get_fdata(), t1c.get_fdata(), atol=1)
    for name in ("whole", "core", "enhancing"):
        inside, likely = masks[name].get_fdata() > 0, probabilities[name].get_fdata() > 0.5
        assert inside.sum() / 1000 == pytest.approx(getattr(result.volumes_ml, name), abs=1e-3)
        assert 2 * (inside & likely).sum() / (inside.sum() + likely.sum()) > 0.9


def test_simpleitk_finds_the_lesion_on_the_patients_right(result):
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.Execute(result.masks("SimpleITK")["lesions"])
    assert np.multiply(shapes.GetCentroid(result.dominant.id), (-1, -1, 1)) == pytest.approx((32, 22, 26), abs=2)


def test_what_is_not_told_apart_has_no_mask_and_a_given_mask_no_probabilities(synthetic, synthetic_output):
    truth = nib.load(synthetic / "synthetic_true_mask.nii.gz")
    outline = nib.Nifti1Image((truth.get_fdata() > 0).astype(np.uint8), truth.affine)
    undivided = btrsuper.analyze(t1=synthetic / "synthetic_t1.nii.gz", mask=outline)
    assert undivided.masks().keys() == {"segmentation", "lesions", "whole"}
    with pytest.raises(InputError, match="No model made"):
        undivided.probabilities()
    assert Result.load(synthetic_output).scans().keys() == {"t1"}


def test_a_result_never_gives_the_images_of_another_measurement(synthetic_output, tmp_path):
    out = shutil.copytree(synthetic_output, tmp_path / "out")
    earlier = Result.load(out)
    repaint(out, lambda labels, within: labels.__setitem__(within((-30, -50, 30), 6), 3))
    with pytest.raises(InputError, match="has been corrected"):
        earlier.masks()
    btrsuper.redraft(out)
    with pytest.raises(InputError, match="another measurement"):
        earlier.masks()


def test_tables_a_figure_and_the_page(result):
    edited = btrsuper.override(result, {"F2": "left"})
    tables = edited.tables()
    assert tables["lesions"].loc[1, "core_ml"] == result.volumes_ml.core
    assert tables["vasari"].loc["F2", "value"] == tables["lesions"].loc[1, "side_of_epicentre"] == "left"
    assert (len(tables["features"]), len(tables["ventricles"])) == (22, 8)
    assert tables["shift_profile"]["shift_mm"].abs().max() == result.midline.maximum.shift_mm
    pictures = edited.figure().axes
    assert len(pictures) == 6 and all(len(axes.images) == 1 for axes in pictures)
    assert "centred in the left frontal lobe" in html.unescape(edited._repr_html_())
