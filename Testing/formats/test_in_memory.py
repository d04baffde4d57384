import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from btrsuper import InputError
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.schema.terms import Sequence

AFFINE = np.eye(4)
AFFINE[:3] = np.column_stack([Rotation.from_rotvec([2, -0.1, 0.15]).as_matrix() * [-0.8, 1.1, 3], [10, -20, 30]])
VOXELS = np.random.default_rng(0).random((9, 10, 11), np.float32)
LABELS = np.zeros(VOXELS.shape, np.uint8)
LABELS[1:8, 1:8, 1:8], LABELS[3:6, 3:6, 3:6] = 2, 4


def study_of(t1, mask=None):
    return read_study(find_sequences(None, {Sequence.T1: t1}), mask, binary=True)


@pytest.mark.parametrize(
    "opened",
    [
        nib.load,
        sitk.ReadImage,
        str,
        lambda path: nib.Nifti2Image(nib.load(path).get_fdata(), AFFINE),
        lambda path: nib.MGHImage(nib.load(path).get_fdata(dtype=np.float32), AFFINE),
    ],
)
def test_an_image_reads_as_its_file_does(tmp_path, opened):
    files = tmp_path / "t1.nii.gz", tmp_path / "seg.nii.gz"
    for array, path in zip((VOXELS, LABELS), files, strict=True):
        nib.save(nib.Nifti1Image(array, AFFINE), path)
    saved, given = study_of(*files), study_of(*map(opened, files))
    for one, other in ((saved.reference.volume, given.reference.volume), (saved.mask, given.mask)):
        assert np.array_equal(one.array, other.array) and np.allclose(one.affine, other.affine, atol=1e-4)
    assert given.reference.slice_mm == pytest.approx(3) and given.reference.study_uid is None


def test_the_callers_image_is_left_alone():
    image = nib.Nifti1Image(VOXELS.copy(), AFFINE)
    image.affine[0, 3] = 50  # which saving would write into the header
    header = image.header.binaryblock
    read = study_of(image).reference
    read.volume.array[:] = 0
    assert read.stored_grid.affine[0, 3] == 50
    assert image.header.binaryblock == header and np.array_equal(image.dataobj, VOXELS) and image.in_memory


def test_a_mask_of_booleans_takes_no_meanings_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dataset.json").write_text('{"labels": {"enhancing": 1}}')
    image = nib.Nifti1Image(VOXELS, AFFINE)
    assert study_of(image, nib.Nifti1Image(LABELS > 0, AFFINE, image.header)).mask.detail == "undivided"


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (nib.Nifti1Image(VOXELS, None), "no orientation"),
        (nib.AnalyzeImage(VOXELS, AFFINE), "no orientation"),
        (nib.Nifti1Image(np.stack([VOXELS] * 2, -1), AFFINE), "2 volumes"),
        (sitk.GetImageFromArray(VOXELS[0]), "fewer than 4 slices"),
        (sitk.GetImageFromArray(np.stack([VOXELS] * 3, -1)), "one grey value"),
        (sitk.GetImageFromArray(VOXELS.astype(np.complex64)), "one grey value"),
        (VOXELS, "ndarray"),
    ],
)
def test_an_image_is_checked_as_a_file_is(image, cause):
    with pytest.raises(InputError, match=f"^t1 .*{cause}"):
        study_of(image)


def test_one_image_cannot_be_two_sequences():
    image = nib.Nifti1Image(VOXELS, AFFINE)
    with pytest.raises(InputError, match="two sequences"):
        find_sequences(None, {Sequence.T1: image, Sequence.T2: image})
