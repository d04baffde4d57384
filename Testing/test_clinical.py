"""Every real study as a hospital has it, through the whole job."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

import btrsuper
from btrsuper import InputError, draft_findings
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import coordinates, sample_at
from btrsuper.imaging.volume import Volume
from btrsuper.simulation.simulator import bow
from btrsuper.workflow.examination import Examination


def test_a_glioma_with_the_skull_on_thick_slices_and_four_grids(clinical, tmp_path):
    result = btrsuper.analyze(clinical("TCGA-FG-6692"), tmp_path)
    assert (result.dominant.side, result.dominant.location) == ("right", "frontal")
    assert 12 < result.volumes_ml.whole < 45 and result.midline.shift_mm < 3
    written, t1 = nib.load(tmp_path / "segmentation.nii.gz"), nib.load(clinical("TCGA-FG-6692") / "t1.nii.gz")
    assert written.shape == t1.shape and np.allclose(written.affine, t1.affine, atol=1e-4)
    voxel_ml = np.prod(t1.header.get_zooms()) / 1000
    assert np.count_nonzero(written.dataobj) * voxel_ml == pytest.approx(result.volumes_ml.whole, abs=0.01)


def test_a_metastasis_is_where_its_radiologist_put_it(clinical):
    result = btrsuper.analyze(clinical("BraTS-MET-00110-000"))
    assert result.dominant.side == "left" and result.dominant.location in ("parietal", "occipital")
    assert not result.provenance.moved_mm, "it came prepared"


def test_a_healthy_head_has_no_lesion_and_no_shift(clinical):
    result = btrsuper.analyze(clinical("healthy-chris"))
    assert result.lesions == [] and result.midline.shift_mm < 2


def test_a_dicom_t1c_alone(clinical):
    """The schwannoma is in the left cerebellopontine angle, and about 2 cm across."""
    result = btrsuper.analyze(clinical("VS-SEG-001"))
    [lesion] = result.lesions
    assert lesion.side == "left" and lesion.location in ("cerebellum", "brainstem") and 2 < lesion.volumes_ml.core < 5
    assert (result.volumes_ml.edema, result.patient.study_date) == (None, "1994-09-04")
    assert "no significant midline shift" in str(draft_findings(result))


def test_a_thick_nrrd_with_a_binary_mask(clinical):
    image, mask = (clinical("pyradiomics-brain1") / f"{name}.nrrd" for name in ("image", "label"))
    result, theirs = btrsuper.analyze(t1c=image, mask=mask), sitk.LabelShapeStatisticsImageFilter()
    theirs.Execute(sitk.ReadImage(mask))
    assert result.volumes_ml.whole == pytest.approx(theirs.GetPhysicalSize(1) / 1000, abs=0.01)
    assert theirs.GetCentroid(1)[0] > 20, "ITK's x runs to the patient's left"
    assert (result.dominant.side, result.volumes_ml.enhancing, result.midline.direction) == ("left", None, "rightward")
    with pytest.raises(InputError, match="only one label"):
        read_study(find_sequences(None, {"t1c": image}), mask)


def test_a_tilted_ct_and_the_same_with_a_known_shift(clinical, tmp_path):
    study = read_study(find_sequences(clinical("ct-dcm_qa-GE")))
    analysis = Examination(study, device="cpu").analysis()
    result, head = analysis.measurements.result, analysis.head
    assert result.lesions is None and result.midline.shift_mm < 3
    ventricles = analysis.measurements.ventricles
    density = sample_at(head.originals["ct"], ventricles.grid.to_mm(np.argwhere(ventricles.found)))
    assert np.median(density) < 15 and np.percentile(density, 95) < 25, "fluid's, in Hounsfield units"
    assert result.ventricles.left_ml > 10 and result.ventricles.right_ml > 10

    grid = head.alignment.grid(1.5).cropped(tuple(slice(-10, size + 10) for size in head.alignment.grid(1.5).shape))
    brain = Volume(sample_at(head.brain, coordinates(grid).numpy()), grid.affine)
    air = head.originals["ct"].with_array(head.originals["ct"].array + 1000)
    write_volume(brain.with_array(sample_at(air, bow(brain, 8.0)) - 1000), tmp_path / "ct.nii")
    shifted = btrsuper.analyze(ct=tmp_path / "ct.nii").midline
    assert (shifted.direction, shifted.shift_mm) == ("rightward", pytest.approx(8, abs=2))


def test_a_ball_of_a_brains_size_is_no_head(tmp_path):
    ball = np.linalg.norm(np.indices((80, 80, 80)) - 39.5, axis=0) < 35
    values = ball * np.random.default_rng(0).normal(100, 10, ball.shape)
    write_volume(Volume(values, np.diag([2.0, 2, 2, 1])), tmp_path / "t1.nii")
    with pytest.raises(InputError, match="does not look like a T1 of a whole head"):
        btrsuper.analyze(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
