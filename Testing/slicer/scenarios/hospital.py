"""Studies as hospitals have them: moved, incomplete, ambiguous, and from the DICOM database."""

import json
import shutil
import subprocess
from pathlib import Path
from unittest import SkipTest

import numpy as np
from driving import (
    FOLDER,
    SEQUENCES,
    SETUP,
    ballAround,
    choosingFolder,
    clickCell,
    findings,
    openPanel,
    press,
    red,
    run,
    settle,
    tab,
)
from pydicom import dcmread

import slicer

LEFT_POSTERIOR_FOSSA = (-18, -22, -42)


def clinical(name):
    if not (folder := Path(SETUP["clinical"], name)).is_dir():
        raise SkipTest(f"{name} is not among the real studies")
    return folder


def emptyPanel():
    slicer.mrmlScene.Clear()
    return openPanel()


def load(study, sequence, name=None):
    node = slicer.util.loadVolume(str(clinical(study) / f"{sequence}.nii.gz"), {"name": name or sequence})
    settle()
    return node


def loadDicom(folder):
    """Through the DICOM module, into a database of its own."""
    if not hasattr(slicer.modules, "dicom"):
        raise SkipTest("this Slicer has no DICOM module")
    from DICOMLib import DICOMUtils

    DICOMUtils.openTemporaryDatabase(str(FOLDER / f"database {folder.name}"))
    DICOMUtils.importDicom(str(folder))
    (patient,) = slicer.dicomDatabase.patients()
    nodes = map(slicer.mrmlScene.GetNodeByID, DICOMUtils.loadPatientByUID(patient))
    settle()
    return next(node for node in nodes if node.IsA("vtkMRMLScalarVolumeNode"))


def exportDicom(panel, name):
    (parent := FOLDER / name).mkdir()
    with choosingFolder(parent):
        run(panel, panel.dicomButton)
    return {path.name: dcmread(path) for path in parent.glob("*/*.dcm")}


def onShow():
    return red().sliceLogic().GetBackgroundLayer().GetVolumeNode()


def drawnInRed(node):
    return node.GetDisplayVisibility() and node.GetDisplayNode().IsDisplayableInView("vtkMRMLSliceNodeRed")


def signalUnder(case, segment, image):
    mask = slicer.util.arrayFromSegmentBinaryLabelmap(case.segmentation, segment, image)
    return slicer.util.arrayFromVolume(image)[mask > 0].mean()


def test_overlays_lie_on_the_anatomy_although_the_patient_moved():
    panel = emptyPanel()
    nodes = {name: load("TCGA-FG-6692", name) for name in SEQUENCES}
    assert not panel.state.text
    run(panel)
    case = panel.case
    assert "right frontal" in findings(panel) and "The patient moved" in panel.state.text
    assert panel.inputsBox.study.count == 1 and not panel.dicomButton.visible
    assert onShow() is case.shown.images["t1c"] and drawnInRed(case.segmentation)
    for name in ("t1c", "flair"):
        aligned, scanned = (signalUnder(case, "enhancing", image) for image in (case.shown.images[name], nodes[name]))
        assert aligned > 1.05 * scanned, (name, aligned, scanned)
    clickCell(tab(panel, "vasari").table, 13, 0)
    assert onShow() is case.shown.images["flair"]
    slicer.util.setSliceViewerLayers(background=nodes["flair"])
    settle()
    assert not drawnInRed(case.segmentation) and not drawnInRed(case.ruler)
    press(panel.editButton)
    assert slicer.util.getModuleWidget("SegmentEditor").editor.sourceVolumeNode() is case.shown.images["t1c"]


def test_the_aligned_copies_come_back_with_a_saved_scene():
    clinical("TCGA-FG-6692")
    path, moved = str(FOLDER / "moved.mrb"), openPanel().case.movedMm
    assert slicer.util.saveScene(path)
    panel = emptyPanel()
    slicer.util.loadScene(path)
    settle()
    case = panel.case
    assert (case.movedMm, case.outOfDate, panel.inputsBox.study.count) == (moved, None, 1)
    assert onShow() is case.shown.images["t1c"] and drawnInRed(case.segmentation)


def test_two_candidates_are_named_and_what_is_missing_is_not_assessed():
    panel = emptyPanel()
    _, repeat = (load("TCGA-FG-6692", "t1c", name) for name in ("t1c", "t1c repeat"))
    assert "T1c could be “t1c” or “t1c repeat”" in panel.state.text and not panel.mainButton.enabled
    flair = load("TCGA-FG-6692", "flair")
    assert panel.inputsBox.inputs.images == {"flair": flair} and "T1c could be" in panel.state.text
    run(panel)
    assert "(no T1c)" in findings(panel) and "enhancing" not in findings(panel)
    assert "T1c could be" in panel.state.text
    table = tab(panel, "vasari")
    assert table.table.item(table.keys.index("F5"), 2).text() == "not assessed"
    panel.inputsBox.selectors["t1c"].setCurrentNode(repeat)
    settle()
    assert not panel.tabs.widget.visible and panel.state.text.startswith("Not chosen: T1, T2.")
    run(panel)
    assert "enhancing mass centred in the right frontal" in findings(panel)


def test_a_healthy_head_with_a_sequence_that_is_of_no_use():
    panel = emptyPanel()
    t1, _ = (load("healthy-chris", name) for name in ("t1", "pd"))
    assert panel.inputsBox.inputs.images == {"t1": t1} and "Not chosen: T1c, T2, FLAIR." in panel.state.text
    run(panel)
    result = panel.case.result
    assert result.lesions == [] and result.midline.shift_mm < 2 and "No lesion was segmented" in findings(panel)
    assert onShow() is t1 and tab(panel, "lesions").table.rowCount == 0
    assert "mm" in tab(panel, "midline").slice.text


def test_a_dicom_series_goes_back_with_the_readers_segmentation_and_words():
    panel, copied = emptyPanel(), shutil.copytree(clinical("VS-SEG-001"), FOLDER / "disque é")
    node, selectors = loadDicom(copied), panel.inputsBox.selectors
    assert panel.inputsBox.inputs.images == {"t1c": node} and "1994-09-04" in panel.inputsBox.study.currentText
    for name in ("t1", "t1c"):
        selectors[name].setCurrentNode(node)
        assert panel.inputsBox.inputs.images == {name: node}
    panel.inputsBox.mask.setCurrentNode(ballAround(node, LEFT_POSTERIOR_FOSSA, "Drawn", {"enhancing": 8}))
    run(panel)
    assert panel.case.result.patient.age == 60, panel.message.text
    tab(panel, "findings").editor.appendPlainText("A vestibular schwannoma.")
    written = exportDicom(panel, "archive")
    assert "measurements.dcm, segmentation.dcm and structures.dcm" in panel.message.text
    segmentation, report = written["segmentation.dcm"], written["measurements.dcm"]
    (source,) = segmentation.ReferencedSeriesSequence
    instances = {one.ReferencedSOPInstanceUID for one in source.ReferencedInstanceSequence}
    assert instances == set(node.GetAttribute("DICOM.instanceUIDs").split())
    volumeMl = segmentation.pixel_array.sum() * np.prod(node.GetSpacing()) / 1000
    assert abs(volumeMl - panel.case.result.volumes_ml.enhancing) < 0.05
    assert "A vestibular schwannoma." in report.ContentSequence[-1].ContentSequence[0].TextValue

    shutil.rmtree(copied)
    panel.refresh()
    assert not panel.dicomButton.visible and panel.exportButton.enabled


def test_a_tilted_ct_is_drawn_and_goes_back_as_a_report_and_never_joins_an_mri():
    panel = emptyPanel()
    ct, selectors = loadDicom(clinical("ct-dcm_qa-GE")), panel.inputsBox.selectors
    assert panel.inputsBox.inputs.images == {"ct": ct} and "only the midline" in panel.state.text
    run(panel)
    midline = panel.case.result.midline
    assert midline.shift_mm < 3 and "no lesion was looked for" in findings(panel) and not panel.editButton.visible
    command = [SETUP["python"], "-m", "btrsuper", "analyze", clinical("ct-dcm_qa-GE"), "-o", FOLDER / "ct"]
    environment = slicer.util.startupEnvironment() | {"PYTHONPATH": str(Path(slicer.modules.btrsuper.path).parent)}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    theirs, ours = json.loads((FOLDER / "ct/result.json").read_bytes())["ventricles"], panel.case.result.ventricles
    volumes = [(theirs["left_ml"], ours.left_ml), (theirs["right_ml"], ours.right_ml)]
    assert all(abs(one - other) < 0.05 * one for one, other in volumes), volumes
    assert onShow() is ct and drawnInRed(panel.case.patientMidline)
    assert red().sliceLogic().GetLowestVolumeSliceSpacing()[2] > 1, "the view cannot scroll"
    assert abs(red().mrmlSliceNode().GetXYToRAS().Determinant()) > 1e-3, "the view cannot draw overlays"
    assert abs(red().sliceLogic().GetSliceOffset() - midline.ruler[0][2]) < 1
    assert list(exportDicom(panel, "archive of the CT")) == ["measurements.dcm"], panel.message.text
    t1 = load("healthy-chris", "t1")
    assert panel.inputsBox.inputs.images == {"t1": t1}
    selectors["ct"].setCurrentNode(ct)
    assert panel.inputsBox.inputs.images == {"ct": ct} and not panel.segmentButton.enabled


def test_the_weights_may_be_a_folder():
    panel, shell = emptyPanel(), slicer.util.getModuleWidget("BTRSuper").shell
    (folder := FOLDER / "Dataset001 é").mkdir()
    shell.settings.open()
    with choosingFolder(folder):
        press(shell.settings.folderButton)
    shell.settings.mirror.click()
    assert panel.logic.worker.options.model_dump() == {"device": "auto", "weights": str(folder), "mirror": True}
    shell.settings.mirror.click()
    load("healthy-chris", "t1")
    run(panel)
    shell.settings.weights.currentPath = ""
    assert folder.name in panel.message.text and not panel.case
