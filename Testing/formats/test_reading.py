from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from btrsuper import InputError
from btrsuper.formats.reading import read_image, reoriented
from btrsuper.formats.writing import write_volume

ARRAY = np.arange(5 * 6 * 7, dtype=np.int16).reshape(5, 6, 7)
AFFINE = np.array([[0.99, -0.2, 0, 10], [0.1, 1.98, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


def saved(folder, image, name="t1.nii.gz"):
    nib.save(image, folder / name)
    return folder / name


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_storage_order_is_forgotten_and_restored(tmp_path, order):
    for flips in product((1, -1), repeat=3):
        stored = nib.Nifti1Image(ARRAY, AFFINE).as_reoriented(np.column_stack([order, flips]))
        image = read_image(saved(tmp_path, stored))
        assert np.array_equal(image.volume.array, ARRAY)
        assert np.allclose(image.volume.affine, AFFINE, atol=1e-5)
        assert np.array_equal(reoriented(image.volume, image.stored_grid.affine).array, stored.dataobj)


def test_world_positions_agree_with_simpleitk(tmp_path):
    original = sitk.GetImageFromArray(ARRAY)
    original.SetSpacing((0.5, 2, 3))
    original.SetOrigin((7, -8, 9))
    original.SetDirection(sitk.VersorTransform((0, 0.6, 0.8), 2.0).GetMatrix())
    sitk.WriteImage(original, tmp_path / "in.nii")
    volume = read_image(tmp_path / "in.nii").volume
    write_volume(volume, tmp_path / "out.nii")
    again = sitk.ReadImage(tmp_path / "out.nii")

    lps = original.TransformIndexToPhysicalPoint((1, 2, 3))
    index = tuple(np.rint(volume.grid.to_index(np.multiply(lps, [-1, -1, 1]))).astype(int))
    assert volume.array[index] == original[1, 2, 3] == again[again.TransformPhysicalPointToIndex(lps)]


def test_untidy_files_read_as_the_clean_one(tmp_path):
    in_metres = nib.Nifti1Image(ARRAY, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
    in_metres.header.set_xyzt_units("meter")
    with_nan = np.where(ARRAY == 0, np.nan, ARRAY)
    big_endian = nib.Nifti1Image(ARRAY.astype(">i2"), AFFINE, nib.Nifti1Header(endianness=">"))
    only_sform, only_qform = nib.Nifti1Image(ARRAY, AFFINE), nib.Nifti1Image(ARRAY, None)
    only_sform.set_qform(None)
    only_qform.set_qform(AFFINE, 1)
    assert only_qform.header["sform_code"] == only_sform.header["qform_code"] == 0
    skewed = nib.Nifti1Image(ARRAY, AFFINE + 5e-5 * np.eye(4, k=1))
    for image in (
        in_metres,
        big_endian,
        only_sform,
        only_qform,
        skewed,
        nib.Nifti1Image(ARRAY[..., None], AFFINE),
        nib.Nifti2Image(with_nan, AFFINE),
    ):
        volume = read_image(saved(tmp_path, image, "größe 脳.nii")).volume
        assert np.array_equal(volume.array, ARRAY) and volume.array.dtype.isnative
        assert np.allclose(volume.affine, AFFINE, atol=1e-4)


def test_bad_files_are_refused_with_their_cause(tmp_path):
    unplaced = nib.Nifti1Image(ARRAY, None)
    contradictory = nib.Nifti1Image(ARRAY, np.eye(4))
    contradictory.set_qform(np.diag([-1, 1, 1, 1]), 1, update_affine=False)
    cases = {
        "no orientation": unplaced,
        "disagree on left and right": contradictory,
        "fewer than 4 slices": nib.Nifti1Image(ARRAY[..., :1], AFFINE),
        "holds 2 volumes": nib.Nifti1Image(np.stack([ARRAY, ARRAY], -1), AFFINE),
    }
    for cause, image in cases.items():
        with pytest.raises(InputError, match=f"t1.nii.gz.*{cause}"):
            read_image(saved(tmp_path, image))


@pytest.mark.parametrize("name", ["t1.nii", "t1.nii.gz"])
@pytest.mark.parametrize("kept", [0, 0.2, 0.9])
def test_truncated_file(tmp_path, name, kept):
    path = saved(tmp_path, nib.Nifti1Image(ARRAY, AFFINE), name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_a_header_that_claims_too_much_is_refused_before_allocating(tmp_path):
    header = nib.Nifti1Image(ARRAY, AFFINE).header
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "t1.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="claims 27,000,000,000,000 voxels"):
        read_image(tmp_path / "t1.nii")
