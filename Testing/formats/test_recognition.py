from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from btrsuper import InputError
from btrsuper.formats.recognition import role_of
from btrsuper.formats.study import find_sequences, read_study

NAMES = {
    "t1": "t1 T1 BraTS-GLI-00000-000-t1n sub-01_T1w Brats18_CBICA_ASG_1_t1 T1_pre T1_pre_contrast MPRAGE sub_01_t1 "
    "T1_FLAIR t1_tirm_tra_dark-fluid T1_AX_FLAIR sub-1_ce-false_T1w T1_vor_KM T1_-C T1_C- T1_SIN_GD T1_SANS_GADO "
    "T1_senza_mdc T1_POST_FOSSA T1_POST-OP post-op_T1 pre_gad_T1 T1_без_контраста T1_平扫 Smith_C_01_T1 t1_to_t1c "
    "T1_o.KM T1_før_kontrast T1_kontrasts\u0131z T1_senza_mezzo_di_contrasto T1_prior_to_contrast T1noCE T1_조영전",
    "t1c": "t1c BraTS2021_01476_t1ce T1-Gd sub-01_ce-gad_T1w T1_post t1_mprage_post T1+C T1_contrast cT1 T1_CON_MDC "
    "PRE-OP_T1_GAD T1_après_injection T1_FLAIR_+C T1_контраст T1增强 T1CE_to_SRI t1postgad post_01_T1 pre_01_t1c "
    "T1_po_kontraście T1_조영증강 AxT1+C T1_injecté",
    "t2": "t2 BraTS-GLI-00000-000-t2w sub-01_T2w t2_to_t1 T2_post AxT2 t2_space_sag",
    "flair": "FLAIR t2_flair BraTS-GLI-00000-000-t2f T2FLAIR FL_to_SRI_brain flair_reg_t1 t2_tirm_dark-fluid "
    "t2_space_dark-fluid_sag t2_space_da-fl T2_SPACE_FLAIR sub-1_space-T1w_FLAIR",
    "mask": "seg t1_mask segmentation tumour-label",
    None: "brain_mask anatomy midline_shift t2star pd T2* t1_sub T1map adc T2_GRE t2_fl2d_tra_hemo T2_STIR",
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
    (path := tmp_path / "t1.nii").touch()
    assert find_sequences(tmp_path, {"t1c": path}) == {"t1c": path}
    with pytest.raises(InputError, match="two sequences"):
        find_sequences(None, {"t1": path, "t1c": path})


def touched(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def names_in(study):
    return {role: Path(source).name for role, source in find_sequences(study).items()}


def test_bids_and_any_subset(tmp_path):
    touched(tmp_path, "anat/sub-CT_ce-gd_T1w.nii.gz", "anat/sub-CT_FLAIR.NII", "dwi/sub-CT_dwi.nii.gz", "ct.nrrd.txt")
    assert names_in(tmp_path) == {"t1c": "sub-CT_ce-gd_T1w.nii.gz", "flair": "sub-CT_FLAIR.NII"}


@pytest.mark.parametrize(
    "names",
    [
        ("sub-1_ses-a_T1w.nii", "sub-1_ses-b_FLAIR.nii"),
        ("sub-1/anat/sub-1_T1w.nii", "sub-2/anat/sub-2_T2w.nii"),
        ("BraTS-GLI-00001-000-t1n.nii", "BraTS-GLI-00001-001-t2f.nii"),
    ],
)
def test_names_of_two_patients_or_visits_are_listed(tmp_path, names):
    with pytest.raises(InputError, match="2 patients or dates"):
        find_sequences(touched(tmp_path, *names))


def test_a_ct_is_analysed_only_on_its_own(tmp_path):
    assert names_in(touched(tmp_path, "CT.nrrd")) == {"ct": "CT.nrrd"}
    assert names_in(touched(tmp_path, "t2.nii")) == {"t2": "t2.nii"}
    assert list(find_sequences(tmp_path, {"ct": tmp_path / "CT.nrrd"})) == ["ct"]
    with pytest.raises(InputError, match="on its own"):
        find_sequences(None, {"ct": tmp_path / "CT.nrrd", "t2": tmp_path / "t2.nii"})


def test_nnunet_channels(tmp_path):
    study = touched(tmp_path / "imagesTs", *(f"a_000{index}.nii.gz" for index in range(3)))
    with pytest.raises(InputError, match=r"no volume recognised.*a_0000"):
        find_sequences(study)
    assert [name[5] for name in names_in(touched(study, "a_0003.nii.gz")).values()] == list("0123")
    (tmp_path / "dataset.json").write_text('{"channel_names": {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"}}')
    assert [name[5] for name in names_in(study).values()] == list("1230")


def test_a_syntax_error_in_dataset_json_is_named(tmp_path):
    (touched(tmp_path, "a_0000.nii.gz") / "dataset.json").write_text('{"channel_names": {"0": "FLAIR",}}')
    with pytest.raises(InputError, match=r"dataset.json is not valid JSON .*line 1"):
        find_sequences(tmp_path)


def test_the_decathlons_4d_file(tmp_path):
    path = tmp_path / "BRATS_007.nii.gz"
    nib.save(nib.Nifti1Image(np.ones((5, 5, 5, 4), np.float32) * [10, 11, 12, 13], np.eye(4)), path)
    for study in (path, tmp_path):
        values = {name: image.volume.array.max() for name, image in read_study(find_sequences(study)).images.items()}
        assert values == {"flair": 10, "t1": 11, "t1c": 12, "t2": 13}
