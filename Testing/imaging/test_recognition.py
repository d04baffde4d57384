from pathlib import Path

import pytest

from btrsuper import InputError
from btrsuper.imaging.recognition import role_of
from btrsuper.imaging.study import find_sequences

NAMES = {
    "t1": "t1 T1 BraTS-GLI-00000-000-t1n sub-01_T1w Brats18_CBICA_ASG_1_t1 T1_pre T1_pre_contrast",
    "t1c": "t1c BraTS2021_01476_t1ce T1-Gd sub-01_ce-gad_T1w T1_post t1_mprage_post T1+C T1_contrast cT1",
    "t2": "t2 BraTS-GLI-00000-000-t2w sub-01_T2w",
    "flair": "FLAIR t2_flair BraTS-GLI-00000-000-t2f T2FLAIR",
    "mask": "seg t1_mask segmentation tumour-label",
    None: "brain_mask anatomy midline_shift t2star T1_FLAIR pd",
}


@pytest.mark.parametrize(("role", "name"), [(role, name) for role, names in NAMES.items() for name in names.split()])
def test_names(role, name):
    assert role_of(Path(f"{name}.nii.gz")) == role


def test_two_candidates_are_listed_unless_one_is_chosen(tmp_path):
    for name in ("a_t1.nii", "b_t1.nii", "._t2.nii", "t2.nii", "t2.json"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r"a_t1.nii, b_t1.nii.*--t1"):
        find_sequences(tmp_path)
    chosen = {"t1": tmp_path / "b_t1.nii"}
    assert find_sequences(tmp_path, chosen) == chosen | {"t2": tmp_path / "t2.nii"}


def test_one_file_is_not_two_sequences(tmp_path):
    (tmp_path / "t1.nii").touch()
    with pytest.raises(InputError, match="two sequences"):
        find_sequences(tmp_path, {"t1c": tmp_path / "t1.nii"})
