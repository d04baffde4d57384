import csv

import nibabel
import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

import vtk

import slicer
from btrsuper.errors import Code, InputError
from btrsuper.files import LOCK
from btrsuper.imaging.volume import Volume, transform
from btrsuper.language.drafting import draft_findings
from btrsuper.outputs import folder as documents
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Step
from BTRSuperLib.Panel import Descriptions
from BTRSuperLib.Scene import Fingerprints, Geometry, Masks, Midline, Ruler
from BTRSuperLib.Scene.Staleness import Staleness
from BTRSuperLib.Worker.Errors import Cancelled

MIRROR = np.diag([-1.0, 1, 1, 1])


def load(logic, phantom, stored=lambda volume: volume, name="Anna"):
    images, truth = phantom
    volumes = {"t1": images["t1"], "t1c": images["t1c"], "mask": truth}
    return {key: Geometry.addVolume(logic.scene, stored(volume), f"{name} {key}") for key, volume in volumes.items()}


def segmentationOf(logic, truth, names):
    node = logic.scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Drawn")
    for name, labels in names.items():
        image = Geometry.fillImage(slicer.vtkOrientedImageData(), np.isin(truth.array, labels).astype(np.uint8))
        image.SetGeometryFromImageToWorldMatrix(Geometry.asMatrix(truth.affine))
        node.AddSegmentFromBinaryLabelmapRepresentation(image, name)
    return node


def edit(case, change):
    """As Segment Editor does: in the shared labelmap."""
    image = case.segmentation.GetBinaryLabelmapInternalRepresentation("edema")
    array = Geometry.imageVolume(image, vtk.vtkMatrix4x4()).array
    before = array.copy()
    array[...] = change(array)
    image.Modified()
    return before


def withoutOedema(labels):
    return np.where(labels == 2, 0, labels)


def placeUnder(logic, nodes, matrix):
    parent = logic.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    parent.SetMatrixTransformToParent(Geometry.asMatrix(matrix))
    for node in nodes:
        node.SetAndObserveTransformNodeID(parent.GetID())
    return parent


def voxelsMl(case):
    with_parts = Masks._parts(case.segmentation)
    return {key: part.array.sum() * part.grid.voxel_ml for key, part in with_parts.items()}


def test_one_call_makes_every_node_and_changes_no_input(logic, phantom):
    nodes = load(logic, phantom)
    before = [Fingerprints.volumeFingerprint(node) for node in nodes.values()]
    case = logic.analyze(**nodes, patient={"age": 61})
    result = case.result
    assert before == [Fingerprints.volumeFingerprint(node) for node in nodes.values()]
    assert (result.lesions[0].side, result.midline.direction, result.patient.age) == ("right", "leftward", 61)
    assert result.provenance.series == {"t1": "Anna t1", "t1c": "Anna t1c"} and not case.outOfDate
    assert voxelsMl(case) == pytest.approx({key: getattr(result.volumes_ml, key) for key in voxelsMl(case)}, abs=0.01)
    tag = vtk.reference("")
    case.segmentation.GetSegmentation().GetSegment("edema").GetTag("TerminologyEntry", tag)
    assert "SCT^79654002^Edema" in str(tag)
    assert case.segmentation.GetClosedSurfaceInternalRepresentation("enhancing").GetBounds()[0] > 0
    assert case.text == str(draft_findings(result))
    assert (case.vasari.GetNumberOfRows(), case.lesions.GetCellText(0, 1)) == (30, "right")
    assert case.profile.GetNumberOfRows() == len(result.midline.profile)
    assert np.allclose(Ruler.ends(case.ruler), result.midline.ruler)
    assert all(Descriptions.basis(sentence, result) for sentence in draft_findings(result).sentences)

    view = slicer.vtkMRMLSliceNode()
    view.JumpSliceByOffsetting(*result.midline.maximum.ruler[1])
    reading = Midline.readSlice(case.patientMidline, view, result)
    assert reading.rightwardMm == pytest.approx(-result.midline.maximum.shift_mm, abs=0.06)
    view.JumpSliceByOffsetting(0, 0, 300)
    assert Midline.readSlice(case.patientMidline, view, result) is None


def test_the_readers_edits_survive_an_update_a_saved_scene_and_an_export(newLogic, phantom, tmp_path):
    def leftHanded(volume):  # which Slicer turns round when it loads the scene
        flip = np.diag([1.0, 1, -1, 1])
        flip[2, 3] = volume.array.shape[2] - 1
        return Volume(volume.array[..., ::-1], volume.affine @ flip)

    logic = newLogic()
    case = logic.analyze(**load(logic, phantom, leftHanded, "<b>Zoë"))
    logic.cases.synchronise()
    automatic, (start, _) = case.result, Ruler.ends(case.ruler)
    case.text += "\nSeen by Dr <i>Müller</i> & team."
    case.override({"F16": "yes"})
    case.ruler.SetNthControlPointPositionWorld(1, start[0] + 4, *start[1:])
    assert "4 mm of rightward midline shift" in case.text
    case.ruler.SetNthControlPointPositionWorld(1, 500, 0, 0)
    assert case.result.midline.shift_mm == 4 and Ruler.shows(case.ruler, case.result.midline)

    original = edit(case, withoutOedema)
    logic.cases.synchronise()
    assert case.outOfDate is Staleness.EDITED and case.vasari.GetName().endswith("(out of date)")
    for wayOut in (case.reportText, lambda: logic.export(case, tmp_path / "refused")):
        with pytest.raises(InputError, match="Update"):
            wayOut()
    edit(case, lambda _: original)
    assert not case.outOfDate
    edit(case, withoutOedema)
    steps = []
    logic.update(case, onProgress=steps.append)
    assert steps == [Step.READ, Step.REGISTER, Step.MEASURE] and not case.vasari.GetName().endswith("(out of date)")
    assert case.result.volumes_ml.edema == 0 < automatic.volumes_ml.edema and case.result.provenance.segmentation_edited
    assert case.result.overrides.keys() == {"F16", "ruler"}
    assert case.text == f"{draft_findings(case.result)}\nSeen by Dr <i>Müller</i> & team."

    assert logic.scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    logic = newLogic()
    assert logic.scene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    (reopened,) = logic.cases
    assert (reopened.result, reopened.text, reopened.outOfDate) == (case.result, case.text, None)
    steps.clear()
    out = logic.export(reopened, tmp_path / "out", onProgress=steps.append)
    assert Step.REGISTER not in steps and {path.name for path in out.iterdir()} - {LOCK} == set(documents.OUTPUTS)
    assert Result.load(out) == case.result
    assert (out / "findings.txt").read_text(encoding="utf-8") == case.reportText()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Dr &lt;i&gt;Müller" in page and "<b>Zoë" not in page
    with (out / "vasari.csv").open(encoding="utf-8") as table:
        assert [row["status"] for row in csv.DictReader(table) if row["feature"] == "F16"] == ["edited"]
    mask = nibabel.load(out / "segmentation.nii.gz")
    assert transform(mask.affine, np.argwhere(mask.get_fdata())).mean(axis=0) == pytest.approx((32, 22, 26), abs=0.5)
    with pytest.raises(InputError, match="reader's edits"):
        logic.export(reopened, out)

    reopened.text = reopened.text.replace("rightward midline shift", "rightward shift")
    reopened.override({"ruler": None})
    assert np.allclose(Ruler.ends(reopened.ruler), reopened.result.midline.ruler) and "rightward shift" in reopened.text
    with pytest.raises(InputError, match="rewrote"):
        reopened.reportText()
    reopened.settleConflicts(insert=True)
    assert "leftward midline shift" in reopened.reportText()

    reopened.override({"F1": "parietal"})
    edit(reopened, np.zeros_like)
    logic.update(reopened)
    assert (reopened.result.lesions, reopened.result.set_aside["lesion1.F1"]) == (
        [],
        "parietal",
    ) and "Müller" in reopened.text


def test_the_findings_node_is_a_view_of_the_results_text(logic, phantom):
    case = logic.analyze(**load(logic, phantom))
    drafted = case.text
    case.findings.SetText(f"{drafted}\nTyped in the Texts module.")
    assert case.result.wording.text == f"{drafted}\nTyped in the Texts module."
    case.override({"F16": "yes"})
    text = case.findings.GetText()
    assert "There is haemorrhage." in text and text.endswith("module.") and text == case.result.text

    case.findings.SetText("")  # as when its file has been lost
    logic.cases.synchronise()
    assert case.findings.GetText() == text
    logic.scene.RemoveNode(case.findings)
    assert case.text == text and text in case.reportText()
    assert case.draftFindings(afresh=True) == str(draft_findings(case.result)) and not case.result.wording


def test_an_export_never_replaces_a_readers_work(logic, phantom, tmp_path):
    case = logic.analyze(**load(logic, phantom))
    out = logic.export(case, tmp_path / "out")
    written = {path: path.read_bytes() for path in out.iterdir()}
    mask = nibabel.load(out / "segmentation.nii.gz")
    painted = nibabel.Nifti1Image(withoutOedema(np.asarray(mask.dataobj)), mask.affine)
    typing = lambda: (out / "findings.txt").write_bytes(written[out / "findings.txt"] + b"Typed here.")  # noqa: E731
    for work in (typing, lambda: nibabel.save(painted, out / "segmentation.nii.gz")):
        errors = []
        logic.export(case, out, onDone=lambda _, error: errors.append(error))  # noqa: B023
        work()  # while the job runs
        left = {path: path.read_bytes() for path in out.iterdir()}
        logic.worker.wait()
        with pytest.raises(InputError, match="reader's edits"):
            logic.export(case, out)
        assert errors[0].code is Code.READERS_WORK and left == {path: path.read_bytes() for path in out.iterdir()}
        for path, content in written.items():
            path.write_bytes(content)
    case.override({"F16": "yes"})
    assert Result.load(logic.export(case, out)).overrides == {"F16": "yes"}


def test_parent_transforms_decide_the_side_and_moving_the_images_is_noticed(logic, phantom):
    nodes, offset = load(logic, phantom), np.eye(4)
    offset[:3, 3] = 40, -20, 10
    inner = placeUnder(logic, nodes.values(), MIRROR)
    outer = placeUnder(logic, [inner], offset)
    case = logic.analyze(**nodes)
    assert (case.result.lesions[0].side, case.result.midline.direction) == ("left", "rightward")
    assert case.result.lesions[0].centre == pytest.approx((8, 2, 36), abs=1.5)
    assert case.segmentation.GetSegmentCenterRAS("necrosis") == pytest.approx((8, 2, 36), abs=1.5)

    case.override({"ruler": [[40, 0, 20], [45, 0, 20]], "F18": "no"})
    outer.SetMatrixTransformToParent(Geometry.asMatrix(MIRROR))
    assert case.outOfDate is Staleness.MOVED
    logic.update(case)
    assert (case.result.lesions[0].side, case.result.midline.direction) == ("right", "leftward")
    assert (case.result.dominant.id, case.result.overrides["F18"], case.outOfDate) == (1, "no", None)
    assert np.allclose(Ruler.ends(case.ruler), [[0, 20, 10], [-5, 20, 10]], atol=0.1)

    placeUnder(logic, nodes.values(), offset)  # and the segmentation stays behind
    with pytest.raises(InputError, match="Analyse again"):
        logic.update(case)


def test_a_failed_registration_leaves_no_midline_on_show(logic, phantom):
    nodes = load(logic, phantom)
    parent = placeUnder(logic, nodes.values(), np.eye(4))
    case = logic.analyze(**nodes)
    parent.SetMatrixTransformToParent(Geometry.asMatrix(np.diag([1.0, -1, -1, 1])))
    logic.update(case)
    assert case.result.midline.shift_mm is None and "ward" not in case.text and not Ruler.ends(case.ruler)
    assert not case.patientMidline.GetPolyData().GetNumberOfPoints() and not case.profile.GetNumberOfRows()


def test_a_warping_transform_is_honoured(logic, phantom):
    nodes, warp = load(logic, phantom), vtk.vtkThinPlateSplineTransform()
    corners = np.array([[x, y, z] for x in (-150, 150) for y in (-150, 150) for z in (-150, 150)], float)
    for points, assign in ((corners, warp.SetSourceLandmarks), (corners - (0, 0, 30), warp.SetTargetLandmarks)):
        landmarks = vtk.vtkPoints()
        for point in points:
            landmarks.InsertNextPoint(point)
        assign(landmarks)
    warp.SetBasisToR()
    parent = logic.scene.AddNewNodeByClass("vtkMRMLTransformNode")
    parent.SetAndObserveTransformFromParent(warp)
    mask = segmentationOf(logic, phantom[1].tight(2), {"enhancing": [1, 3]})
    for node in (nodes["t1"], mask):
        node.SetAndObserveTransformNodeID(parent.GetID())
    case = logic.analyze(nodes["t1"], mask=mask, measure=False)
    assert case.segmentation.GetSegmentCenterRAS("enhancing") == pytest.approx((32, 22, 56), abs=1.5)
    assert not case.outOfDate


def test_each_step_alone_from_named_and_overlapping_segments(logic, phantom):
    truth, t1 = phantom[1], load(logic, phantom)["t1"]
    drawn = segmentationOf(logic, truth, {"Enhancing": [3], "Oedema": [1, 2, 3], "necrosis": [1], "ignore": [0]})
    case = logic.analyze(t1, mask=drawn, measure=False)
    expected = {
        key: (truth.array == label).sum() / 1000 for label, key in enumerate(("necrosis", "edema", "enhancing"), 1)
    }
    assert voxelsMl(case) == pytest.approx(expected) and case.segmentation is not drawn
    assert (case.result, case.vasari) == (None, None)
    logic.update(case)
    assert case.result.provenance.segmentation_file == "Drawn" and not case.result.provenance.segmentation_edited
    assert case.findings is None and "right frontal" in case.draftFindings()
    drawn.GetSegmentation().GetNthSegment(1).SetName("ignore")
    assert case.outOfDate is Staleness.REPLACED


def test_two_patients_keep_their_own_segmentations(logic, phantom):
    anna, ben = load(logic, phantom), load(logic, phantom, lambda volume: volume.moved(MIRROR), "Ben")
    cases = [logic.analyze(**nodes, measure=False) for nodes in (anna, ben, anna)]
    assert cases[0] is cases[2] and [case.name for case in logic.cases] == ["Anna", "Ben"]
    assert [round(case.segmentation.GetSegmentCenterRAS("necrosis")[0]) for case in logic.cases] == [32, -32]
    logic.show(cases[1])
    assert [case.segmentation.GetDisplayVisibility() for case in logic.cases] == [0, 1]
    anna["t1"].SetAndObserveImageData(Geometry.fillImage(vtk.vtkImageData(), phantom[0]["t2"].array))
    assert [case.outOfDate for case in logic.cases] == [Staleness.REPLACED, None]


def test_refusals_name_nodes_and_leave_the_scene_alone(logic, phantom, tmp_path):
    images, truth = phantom
    t1 = load(logic, phantom)["t1"]
    far = np.eye(4)
    far[0, 3] = 400

    def volume(name, content):
        return Geometry.addVolume(logic.scene, content, name)

    good = segmentationOf(logic, truth, {"edema": [2]})
    for arguments, words in (
        ({"t2": volume("7: a/b", images["t1c"]), "mask": good}, "“7: a/b” does not look like a T2.*“Anna t1”"),
        ({"mask": volume("Blob", truth.with_array(7 * truth.array.clip(max=1)))}, "“Blob” has label 7.*name each"),
        ({"mask": segmentationOf(logic, truth, {"Segment_1": [2]})}, "“Segment_1” of “Drawn” is not one known"),
        ({"mask": segmentationOf(logic, truth.moved(far), {"edema": [2]})}, "“Drawn” lies largely outside"),
        ({"mask": logic.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", "Empty")}, "“Empty” holds no image"),
    ):
        count = logic.scene.GetNumberOfNodes()
        with pytest.raises(InputError, match=words) as refusal:
            logic.analyze(t1, **arguments)
        assert not any(part in str(refusal.value) for part in ("--", str(tmp_path), ".nii"))
        assert logic.scene.GetNumberOfNodes() == count


@pytest.mark.parametrize("interruption", ["close", "remove"])
def test_a_study_that_goes_in_mid_run_gets_no_results(logic, phantom, interruption):
    nodes, outcomes = load(logic, phantom), []
    assert logic.analyze(**nodes, measure=False, onDone=lambda *outcome: outcomes.append(outcome)) is None
    with pytest.raises(InputError, match="still working"):
        logic.analyze(**nodes)
    if interruption == "close":
        logic.scene.Clear()
    else:
        logic.scene.RemoveNode(nodes["t1c"])
        logic.worker.wait()
    ((value, error),) = outcomes
    assert value is None and isinstance(error, Cancelled) and not list(logic.cases)
