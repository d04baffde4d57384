import json

import numpy as np
import pytest

from btrsuper.errors import InputError
from btrsuper.formats.study import read_study
from btrsuper.imaging.volume import Volume
from btrsuper.research.cohort import fingerprints
from btrsuper.research.cohort.cases import Case, Settings
from btrsuper.research.cohort.folders import cases_under
from btrsuper.research.cohort.inputs import gather
from btrsuper.research.cohort.lists import cases_in
from btrsuper.research.cohort.record import CaseRecord
from dicom_files import TIMING, saved, slices_of

BLOCK = Volume(np.arange(16**3, dtype=np.int16).reshape(16, 16, 16), np.diag([8.0, 8, 8, 1]))


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def found(root):
    return {case.name: case.study.relative_to(root).as_posix() for case in cases_under(root, masks=False)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/a-t1n.nii.gz", "a/a-seg.nii.gz", "a/tmp/warped_t1.nii.gz", "b/t2.nii"], {"a": "a", "b": "b"}),
        (["HGG/1/t1.nii", "HGG/2/t1.nii", "LGG/1/t1.nii"], {"HGG_1": "HGG/1", "2": "HGG/2", "LGG_1": "LGG/1"}),
        (["a/t1/t1.nii", "a/flair/flair.nii", "b/t1/t1.nii"], {"a": "a", "b": "b"}),
        (["atlas_t1.nii", "a/t1.nii"], {"a": "a"}),
        (["a/t1.nii", "odd/image.nrrd", "masks/a_seg.nii", "notes/a.txt", ".trash/t1.nii"], {"a": "a", "odd": "odd"}),
        (["a/t1.nii", "out/cohort.json", "out/x/t1.nii", "old/result.json", "old/anatomy.nii.gz"], {"a": "a"}),
        (
            [
                "dataset_description.json",
                "derivatives/sub-1/anat/sub-1_T1w.nii",
                "sub-1/ses-a/anat/sub-1_ses-a_T1w.nii",
                "sub-1/ses-a/dwi/sub-1_ses-a_dwi.nii",
                "sub-2/anat/sub-2_T1w.nii",
            ],
            {"sub-1_ses-a": "sub-1/ses-a", "sub-2": "sub-2"},
        ),
    ],
)
def test_each_study_is_found_once(tmp_path, files, expected):
    assert found(tree(tmp_path, *files)) == expected


def test_a_link_that_loops_is_not_followed_and_an_empty_root_is_refused(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    with pytest.raises(InputError, match="holds no NIfTI"):
        found(tmp_path)
    assert found(tree(tmp_path, "a/t1.nii")) == {"a": "a"}


def test_dicom_series_are_gathered_by_examination_and_can_be_read_from_the_record(tmp_path):
    root, visits = tmp_path / "root", {"p1/visit": "1.2.1", "p2/2020": "1.2.2", "p2/2021": "1.2.3"}
    for folder, uid in visits.items():
        for number, name in enumerate(("t1", "t2")):
            saved(slices_of(BLOCK, number, StudyInstanceUID=uid, **TIMING[name]), root / folder / str(number))
    assert found(root) == {"p1": "p1", "2020": "p2/2020", "2021": "p2/2021"}
    assert found(root / "p1/visit") == {"visit": "."}
    settings = Settings(tmp_path, False, None, None, "", False, "cpu", None, (), "long", "")
    gather(Case("p1", root / "p1"), settings).record.save(tmp_path)
    record = CaseRecord.load(tmp_path)
    images = read_study(record.images).images
    assert list(images) == ["t1", "t2"] and np.array_equal(images["t2"].volume.array, BLOCK.array)
    (root / "p1/visit/1/IM3").unlink()
    assert gather(Case("p1", root / "p1"), settings).record.fingerprint != record.fingerprint


def test_nnunets_folders_give_one_case_for_each_stem(tmp_path):
    tree(tmp_path, *(f"imagesTr/{case}_000{index}.nii.gz" for case in "ab" for index in (0, 1)), "labelsTr/a.nii.gz")
    (tmp_path / "dataset.json").write_text(json.dumps({"channel_names": {"0": "FLAIR", "1": "T1ce"}}))
    first, second = cases_under(tmp_path, masks=True)
    assert first.scans == {"flair": tmp_path / "imagesTr/a_0000.nii.gz", "t1c": tmp_path / "imagesTr/a_0001.nii.gz"}
    assert (first.name, first.mask, second.name) == ("a", tmp_path / "labelsTr/a.nii.gz", "b")


def test_a_list_names_files_from_its_own_folder(tmp_path):
    (tmp_path / "list.csv").write_text("Cohort\nCase;Folder;T1ce;Seg;Age\n007;a;;m.nii;61,5\n8;;b\\c.nii;;\n")
    assert cases_in(tmp_path / "list.csv") == [
        Case("007", tmp_path / "a", {}, tmp_path / "m.nii", about={"age": 61.5}),
        Case("8", None, {"t1c": tmp_path / "b/c.nii"}),
    ]


@pytest.mark.parametrize("name", ["../up", "..", "a/b", "Features.csv", "", "A"])
def test_an_id_that_cannot_have_its_own_folder_is_refused(tmp_path, name):
    (tmp_path / "list.csv").write_text(f"case,study\na,x\n{name},y\n")
    with pytest.raises(InputError, match="row 3"):
        cases_in(tmp_path / "list.csv")


def test_a_model_folder_is_fingerprinted_by_its_files(tmp_path):
    one, two = (tree(tmp_path / name, "plans.json", "dataset.json", "fold_0/checkpoint_final.pth") for name in "ab")
    tree(two, "fold_0/training_log.txt")
    assert fingerprints.of_model(one, False) == fingerprints.of_model(two, False) != fingerprints.of_model(two, True)
    (two / "fold_0/checkpoint_final.pth").write_text("trained further")
    assert fingerprints.of_model(one, False) != fingerprints.of_model(two, False)


def test_a_newer_record_is_refused(tmp_path):
    (tmp_path / "case.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer"):
        CaseRecord.load(tmp_path)


def test_a_link_to_a_sibling_study_is_no_second_case(tmp_path):
    (tree(tmp_path, "b/t1.nii", "c/t1.nii") / "a").symlink_to("b")
    assert found(tmp_path) == {"b": "b", "c": "c"}
