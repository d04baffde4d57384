"""Several lesions, their ids and their edits, as the mask is painted."""

import nibabel
import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

import btrsuper
from btrsuper.findings.registry import OF_A_LESION
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import Number
from btrsuper.language.drafting import draft_findings
from BTRSuperLib.Panel import Descriptions
from BTRSuperLib.Scene import Geometry, Masks
from painting import ball, repaint

SECOND, THIRD = (-30, -50, 30), (-45, -10, -15)


@pytest.fixture
def case(logic, phantom):
    images, truth = phantom
    volumes = {"t1": images["t1"], "t1c": images["t1c"], "mask": truth}
    case = logic.analyze(**{key: Geometry.addVolume(logic.scene, one, f"Anna {key}") for key, one in volumes.items()})
    repaint(case, lambda labels, points: np.where(ball(points, SECOND, 12) | ball(points, THIRD, 8), 3, labels))
    return logic.update(case)


def ids(case):
    return [lesion.id for lesion in case.result.lesions]


def test_lesion_3_keeps_its_edit_when_it_comes_to_lead_in_a_reopened_scene(case, newLogic, logic, tmp_path):
    assert ids(case) == [1, 2, 3] and case.result.lesion(3).location == "temporal"
    case.override({"lesion3.F1": "occipital", "lesion2.ap_mm": 30, "F1": "insular"})
    assert logic.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    logic = newLogic()
    assert logic.scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    (case,) = logic.cases

    repaint(case, lambda labels, points: np.where(ball(points, THIRD, 19), 3, labels * ~ball(points, SECOND, 13)))
    errors = []
    logic.update(case, onDone=lambda _, error: errors.append(error))
    case.override({"lesion3.F16": "yes"})  # while the worker is busy
    logic.worker.wait()
    result = case.result
    assert errors == [None] and ids(case) == [3, 1] and case.lesions.GetCellText(0, 0) == "3"
    assert [(lesion.side, lesion.location) for lesion in result.lesions] == [
        ("left", "occipital"),
        ("right", "insular"),
    ]
    assert result.vasari["F16"].value == "yes" and result.set_aside == {"lesion2.ap_mm": 30}
    assert Descriptions.edit(*next(iter(result.set_aside.items()))) == "Lesion 2, Anteroposterior size: 30 mm"
    lines = [line for sentence in draft_findings(result).sentences for line in Descriptions.basis(sentence, result)]
    assert {line.split()[1].rstrip(":") for line in lines if line.startswith("Lesion ")} == {"3", "1"}

    exported = nibabel.load(logic.export(case, tmp_path / "out") / "lesions.nii.gz")
    at = np.rint(nibabel.affines.apply_affine(np.linalg.inv(exported.affine), [THIRD, (32, 22, 26)])).astype(int)
    assert np.asarray(exported.dataobj)[tuple(at.T)].tolist() == [3, 1]


def test_an_update_after_painting_is_as_the_same_mask_on_the_command_line(case, logic, phantom, tmp_path):
    before = case.result
    labels = repaint(case, lambda labels, points: np.where(ball(points, (-20, 20, 15), 15), 3, labels))
    logic.update(case)
    files = {"t1": phantom[0]["t1"], "t1c": phantom[0]["t1c"], "mask": labels}
    for name, volume in files.items():
        nibabel.save(nibabel.Nifti1Image(volume.array, volume.affine), tmp_path / f"{name}.nii")
    direct = btrsuper.analyze(**{name: tmp_path / f"{name}.nii" for name in files}, device="cpu")
    assert case.result.registration != before.registration
    for part in ("registration", "midline", "ventricles", "vasari", "volumes_ml", "text"):
        assert getattr(case.result, part) == getattr(direct, part), part
    assert case.result.provenance.mask_digest == before.provenance.mask_digest


def test_every_finding_of_a_lesion_can_be_set_and_restored(case):
    automatic = case.result
    for finding in OF_A_LESION:
        key, measured = f"lesion2.{finding.key}", finding.of(Subject(automatic, 1)).value
        value = measured
        if measured is None:
            value = 1 if isinstance(finding.values, Number) else finding.values.categories[-1]
        feature = finding.of(Subject(case.override({key: value}), 1))
        assert feature.status == "edited" and feature.value in (value, [value]), key
        assert case.override({key: None}) == automatic


def test_a_painted_cavity_is_measured_and_a_given_one_has_its_segment(case, logic):
    labels = repaint(case, lambda labels, points: np.where(ball(points, SECOND, 12), 4, labels))
    logic.update(case)
    cavityMl = (labels.array == 4).sum() / 1000
    assert ids(case) == [1, 3] and case.result.findings["cavity_ml"].value == pytest.approx(cavityMl, abs=0.01)
    copy = logic.analyze(**case.inputs.images, mask=case.segmentation, measure=False).segmentation
    assert copy.GetSegmentation().GetSegment("cavity").GetName() == "Resection cavity"
    assert Masks._parts(copy)["cavity"].array.sum() / 1000 == pytest.approx(cavityMl)
