import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

from btrsuper.errors import InputError
from btrsuper.imaging.volume import Volume
from BTRSuperLib.Scene import Geometry, Origins, Studies
from BTRSuperLib.Scene.Inputs import Inputs


def add(logic, name, file=None, under=None):
    node = Geometry.addVolume(logic.scene, Volume(np.ones((4, 4, 4), np.int16), np.eye(4)), name)
    if file:
        node.AddDefaultStorageNode(file)
    if under:
        logic.scene.GetSubjectHierarchyNode().CreateItem(under, node)
    return node


def dicomStudy(logic, identifier, uid):
    hierarchy = logic.scene.GetSubjectHierarchyNode()
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), identifier)
    study = hierarchy.CreateStudyItem(patient, uid)
    for tag, value in {"Name": "Doe^Jane", "ID": identifier, "Sex": "F", "BirthDate": "19600704"}.items():
        hierarchy.SetItemAttribute(patient, f"DICOM.Patient{tag}", value)
    hierarchy.SetItemAttribute(study, "DICOM.StudyInstanceUID", uid)
    hierarchy.SetItemAttribute(study, "DICOM.StudyDate", "20210703")
    return study


def found(logic):
    studies = Studies.findStudies(logic.scene).values()
    return {Studies.studyName(one): {key.value: node.GetName() for key, node in one.images.items()} for one in studies}


def test_folders_keep_patients_with_the_same_file_names_apart(logic):
    for folder, name in (("anna", "t1"), ("ben", "t1"), ("ben", "flair"), ("anna", "t2"), ("anna", "seg")):
        add(logic, name, f"/data/{folder}/{name}.nii.gz")
    assert found(logic) == {"anna": {"t1": "t1", "t2": "t2"}, "ben": {"t1": "t1_1", "flair": "flair"}}


@pytest.mark.parametrize("pattern", ["Case-{}-t1c", "sub-{}_ce-gd_T1w", "T1 post {}", "{}_t1ce"])
def test_names_keep_patients_in_one_folder_apart(logic, pattern):
    for number in ("007", "008"):
        add(logic, pattern.format(number), f"/data/{pattern.format(number)}.nii")
    assert [list(one.images) for one in Studies.findStudies(logic.scene).values()] == [["t1c"], ["t1c"]]


def test_dicom_series_are_grouped_by_study_and_two_candidates_are_no_choice(logic):
    first, second = dicomStudy(logic, "A1", "1.2.3"), dicomStudy(logic, "B2", "1.2.4")
    nodes = [add(logic, name, under=first) for name in ("3: AX T1", "9: AX T1 POST", "4: AX T2", "5: COR T2")]
    other = add(logic, "6: AX T2/FLAIR", under=second)
    assert found(logic) == {
        "Doe Jane (A1), 2021-07-03": {"t1": "3: AX T1", "t1c": "9: AX T1 POST"},
        "Doe Jane (B2), 2021-07-03": {"flair": "6: AX T2/FLAIR"},
    }
    assert "T2 could be “4: AX T2” or “5: COR T2”" in Studies.undecided(logic.scene, Inputs({"t1": nodes[0]}))
    assert Studies.undecided(logic.scene, Inputs({"flair": other})) is None
    assert Origins.patientOf(other) == {"name": "Doe Jane (B2)", "sex": "F", "study_date": "2021-07-03", "age": 60}
    with pytest.raises(InputError, match="different patients"):
        logic.analyze(*nodes[:3], other)


def test_the_best_candidate_is_taken_and_the_others_are_named(logic):
    for name, spacing in (("T1 sag", (5, 1, 1)), ("T1 ax", (1, 1, 5)), ("T1 cor", (1, 5, 1))):
        voxels = np.ones([180 // mm for mm in spacing], np.uint8)
        Geometry.addVolume(logic.scene, Volume(voxels, np.diag([*spacing, 1.0])), name)
    [inputs] = Studies.findStudies(logic.scene).values()
    assert inputs.images["t1"].GetName() == "T1 ax"
    assert {one.name: one.reason for one in Studies.passedOver(inputs)} == {
        "T1 sag": "not axial",
        "T1 cor": "not axial",
    }


def test_a_mix_of_files_is_doubted(logic):
    t1, t2, foreign = (add(logic, name, f"/data/{name}.nii") for name in ("a/t1", "a/t2", "b/t2"))
    assert Inputs({"t1": t1, "t2": t2}, add(logic, "seg", "/data/a/seg.nii")).doubt() is None
    assert "“b/t2”" in Inputs({"t1": t1, "t2": foreign}).doubt()
    assert "“other”" in Inputs({"t1": t1}, add(logic, "other", "/data/b/seg.nii")).doubt()


def test_incomplete_inputs_are_refused_in_the_panels_terms(logic):
    t1, t2 = add(logic, "t1"), add(logic, "t2")
    for arguments, words in (
        ({}, "at least one sequence"),
        ({"t1": t1, "ct": t2}, "on its own"),
        ({"t1": t1, "t2": t1}, "chosen twice"),
        ({"t1": "t1.nii"}, "volume node"),
        ({"t1": t1, "mask": t2, "patient": {"age": "old"}}, "age"),
    ):
        with pytest.raises(InputError, match=words):
            logic.analyze(**arguments)
