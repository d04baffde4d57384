"""A reader's day in the panel. The scenarios run in this order, each on the scene that the last one left."""

import os
import signal
import sys
from unittest.mock import patch

import numpy as np
import qt
from driving import (
    FOLDER,
    SETUP,
    answering,
    ballAround,
    chooseStudy,
    choosing,
    choosingFolder,
    clickCell,
    fillIn,
    findings,
    isRunning,
    jobFolders,
    loadRealStudy,
    openPanel,
    pick,
    press,
    red,
    run,
    settle,
    tab,
    until,
)

import slicer

TYPED = "Compared with 2019: <b>larger</b> – 更大."


def test_starting_slicer_imports_nothing_of_ours():
    assert hasattr(slicer.modules, "btrsuper")
    assert not {"btrsuper", "BTRSuperLib", "pydantic", "torch"} & sys.modules.keys()


def test_first_use_asks_and_reports_a_failed_installation():
    from BTRSuperLib.Setup import Requirements

    openPanel()
    shell, wanted = slicer.util.getModuleWidget("BTRSuper").shell, FOLDER / "requirements.txt"
    wanted.write_text("btrsuper-absent>=1\n")
    with patch.object(Requirements, "REQUIREMENTS", wanted), patch.dict(os.environ, PIP_NO_INDEX="1"):
        shell.enter()
        with choosing("Cancel"):
            press(shell.installButton)
        assert not shell.installer.busy
        with choosing("Install"):
            shell.installButton.click()
        assert shell.installer.busy and shell.activity.widget.visible
        shell.activity.show("a-long-line-of-pips-" * 50)
        until(lambda: not shell.installer.busy)
        assert slicer.util.mainWindow().width == 1366
        assert "installation failed" in shell.banner.text and shell.installButton.enabled
    shell.enter()
    assert not shell.installButton.visible and not shell.banner.text


def test_sample_data_fills_in_the_inputs():
    slicer.util.selectModule("SampleData")
    slicer.util.findChild(slicer.modules.SampleDataWidget.parent, "Synthetic brain tumourPushButton").click()
    panel = openPanel()
    until(lambda: not panel.logic.worker.busy)
    chosen = [node.GetName() for node in panel.inputsBox.inputs.images.values()]
    assert chosen == ["Synthetic T1", "Synthetic T1c", "Synthetic T2", "Synthetic FLAIR"]
    assert red().mrmlSliceCompositeNode().GetBackgroundVolumeID() == slicer.util.getNode("Synthetic T1c").GetID()


def test_cancel_stops_the_worker():
    panel = openPanel()
    press(panel.mainButton)
    until(lambda: panel.activity.step.text == "Segmenting the tumour")
    pid = panel.logic.worker.pid
    assert jobFolders() and isRunning(pid) and panel.activity.bar.value > 0
    press(panel.activity.cancelButton)
    assert not isRunning(pid) and not jobFolders() and not panel.case and "Cancelled" in panel.message.text


def test_a_worker_that_dies_or_cannot_start_gives_a_plain_message():
    panel, shell = openPanel(), slicer.util.getModuleWidget("BTRSuper").shell
    press(panel.mainButton)
    until(lambda: panel.logic.worker.pid)
    os.kill(panel.logic.worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    until(lambda: not panel.logic.worker.busy)
    assert "stopped unexpectedly" in panel.message.text and not jobFolders()
    shell.settings.python.currentPath = str(FOLDER / "no-such-python")
    run(panel)
    shell.settings.python.currentPath = SETUP["python"]
    assert "could not be started" in panel.message.text
    shell.settings.weights.currentPath = __file__
    run(panel)
    shell.settings.weights.currentPath = ""
    assert "not a BTRSuper weights file" in panel.message.text and "Settings" in panel.message.text


def test_the_next_click_does_everything_and_the_window_keeps_answering():
    panel = openPanel()
    press(panel.mainButton)
    assert until(lambda: panel.activity.step.text == "Measuring" or not panel.logic.worker.busy) < 1
    until(lambda: not panel.logic.worker.busy)
    case = panel.case
    assert not panel.message.text, panel.message.text
    assert "SYNTHETIC" in panel.state.text and not jobFolders()
    assert case.result.midline.direction == "leftward" and "leftward midline shift" in findings(panel)
    assert (
        case.segmentation.GetDisplayNode().GetVisibility3D() and case.patientMidline.GetDisplayNode().GetVisibility2D()
    )
    entry, segment = slicer.vtkSlicerTerminologyEntry(), case.segmentation.GetSegmentation().GetSegment("edema")
    assert slicer.modules.terminologies.logic().DeserializeTerminologyEntry(segment.GetTerminology(), entry)
    assert entry.GetTypeObject().GetCodeMeaning() == "Edema" and "torch" not in sys.modules


def test_single_steps_from_an_existing_segmentation():
    panel = openPanel()
    byModel, panel.inputsBox.box.collapsed = panel.case, False
    panel.inputsBox.mask.setCurrentNode(ballAround(byModel.inputs.reference, (32, 22, 26), "Drawn"))
    settle()
    assert not panel.tabs.widget.visible and not byModel.segmentation.GetDisplayVisibility()
    run(panel, panel.segmentButton)
    assert panel.case is not byModel and panel.case.segmentation and not panel.case.result
    run(panel, panel.measureButton)
    assert panel.case.result.lesions[0].side == "right" and not findings(panel)
    panel.inputsBox.box.collapsed = False
    press(panel.draftButton)
    assert "right frontal" in findings(panel)


def test_the_midline_follows_the_slice_and_the_ruler_sets_the_shift():
    panel = openPanel()
    page, automatic = tab(panel, "midline"), panel.case.result.midline
    display = panel.case.patientMidline.GetDisplayNode()
    for orientation, shown in (("Sagittal", False), ("Axial", True)):
        red().mrmlSliceNode().SetOrientation(orientation)
        settle()
        assert display.IsDisplayableInView("vtkMRMLSliceNodeRed") == shown
    press(page.maximumButton)
    assert f"{automatic.maximum.shift_mm:.1f} mm leftward" in page.slice.text
    red().sliceLogic().SetSliceOffset(200)
    settle()
    assert "none is measured" in page.slice.text
    press(page.rulerButton)

    def pixel(point):
        return [round(at) for at in red().sliceView().convertRASToXYZ(list(point))[:2]]

    slicer.util.forceRenderAllViews()
    start, tip = np.array(automatic.ruler)
    slicer.util.clickAndDrag(red(), button=None, start=pixel(tip), end=pixel(tip), steps=2)
    slicer.util.clickAndDrag(red(), start=pixel(tip), end=pixel(start + np.array([10, 0, 0])), steps=5)
    settle()
    dragged = panel.case.result.midline
    assert dragged.direction == "rightward" and abs(dragged.shift_mm - 10) < 1, dragged
    assert "of rightward midline shift" in findings(panel) and "set by you" in page.headline.text

    with answering(lambda dialog: fillIn(dialog, shift_mm=3)):
        press(page.typeButton)
    assert "3 mm of rightward" in findings(panel) and page.rulerButton.text == "Draw ruler"
    press(page.rulerButton)
    for point in (start, start - np.array([12, 0, 0])):
        slicer.util.clickAndDrag(red(), button=None, start=pixel(point), end=pixel(point), steps=2)
        slicer.util.clickAndDrag(red(), start=pixel(point), end=pixel(point), steps=1)
        settle()
    drawn = panel.case.result.midline
    assert drawn.direction == "leftward" and abs(drawn.shift_mm - 12) < 1, drawn
    press(page.resetButton)
    assert panel.case.result.midline == automatic and "leftward midline shift" in findings(panel)


def test_rows_go_to_their_evidence_and_overrides_reach_the_findings_around_typed_text():
    panel = openPanel()
    result, editor = panel.case.result, panel.tabs.findings.editor
    for name, row, point in (("vasari", 13, result.vasari["F14"].point), ("lesions", 0, result.lesions[0].centre)):
        red().sliceLogic().SetSliceOffset(-50)
        clickCell(tab(panel, name).table, row, 0)
        assert abs(red().sliceLogic().GetSliceOffset() - point[2]) < 0.6
    editor.moveCursor(qt.QTextCursor.End)
    editor.insertPlainText(f"\n{TYPED}")
    assert pick(panel, "F16", "yes") == ["yes ▾", "edited"]
    assert pick(panel, "F3", "vision")[0].endswith("vision ▾")
    assert pick(panel, "F3", "Restore")[1] != "edited"
    assert pick(panel, "enlarged", "yes", "ventricles") == ["yes ▾", "edited"]
    with answering(lambda dialog: fillIn(dialog, F29=51.5)):
        assert pick(panel, "F29", "Enter") == ["51.5 mm ▾", "edited"]
    assert "There is haemorrhage." in findings(panel) and findings(panel).endswith(TYPED)
    assert panel.case.vasari.GetCellText(15, 2) == "yes"

    page, cursor = tab(panel, "findings"), editor.textCursor()
    cursor.setPosition(findings(panel).index("midline shift"))
    editor.setTextCursor(cursor)
    assert f"shift (mm): {result.midline.shift_mm:g}" in page.details.text
    editor.insertPlainText("subfalcine ")
    panel.tabs.override({"shift_mm": 12, "direction": "leftward"})
    settle()
    assert "subfalcine" in findings(panel) and "12 mm" in page.conflicts.text and not panel.copyButton.enabled
    press(page.keepButton)
    assert panel.copyButton.enabled and not page.conflicts.text


def test_painting_makes_the_results_out_of_date_until_they_are_updated():
    panel = openPanel()
    case, before, text = panel.case, panel.case.result, findings(panel)
    press(panel.editButton)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert slicer.util.selectedModule() == "SegmentEditor" and editor.segmentationNode() is case.segmentation
    editor.setCurrentSegmentID("enhancing")
    editor.setActiveEffectByName("Paint")
    slicer.util.clickAndDrag(red(), start=(100, 150), end=(140, 150), steps=4)
    settle()
    assert case.vasari.GetName().endswith("(out of date)")
    editor.undo()
    assert not case.outOfDate
    editor.redo()
    openPanel()
    assert "Out of date" in panel.state.text and panel.mainButton.text == "Update results"
    assert not (panel.copyButton.enabled or panel.exportButton.enabled or panel.tabs.findings.editor.enabled)
    press(panel.editButton)
    registration = case.registration.GetText()
    run(panel, panel.backButton)
    assert (
        case.result.volumes_ml.enhancing > before.volumes_ml.enhancing and case.registration.GetText() != registration
    )
    assert (
        len(case.result.overrides) == len(before.overrides)
        and not case.result.set_aside
        and "subfalcine" in text
        and findings(panel).endswith(TYPED)
    )
    with choosing("Cancel"):
        press(panel.mainButton)
    assert not panel.logic.worker.busy and case.segmentationEdited


def test_copy_and_export():
    from btrsuper.outputs.folder import OUTPUTS

    panel, parent = openPanel(), FOLDER / "rapports é"
    parent.mkdir()
    press(panel.copyButton)
    copied = qt.QApplication.clipboard().text()
    assert findings(panel) in copied and "for research use" in copied and "Synthetic T1c" in copied
    with choosingFolder(parent):
        run(panel, panel.exportButton)
    (out,) = parent.iterdir()
    assert {path.name for path in out.iterdir()} - {".lock"} == set(OUTPUTS) and str(out) in panel.message.text
    assert (out / "findings.txt").read_text(encoding="utf-8") == copied


def test_a_saved_scene_comes_back_whole_and_carries_on_in_a_new_worker():
    panel, path = openPanel(), str(FOLDER / "scène.mrb")
    other = next(iter(panel.logic.cases)).name
    pick(panel, "F17", "restricted")
    panel.tabs.override({"ruler": [[0, 4, 12], [-9, 4, 12]]})
    settle()
    name, result, text = panel.case.name, panel.case.result, findings(panel)
    conflicts = panel.tabs.findings.conflicts.text
    assert slicer.util.saveScene(path) and conflicts
    slicer.mrmlScene.Clear()
    settle()
    assert not panel.case and not findings(panel) and not panel.tabs.widget.visible
    panel.logic.worker.stop()
    slicer.util.loadScene(path)
    settle()
    case = panel.case
    assert (case.name, case.result, findings(panel), case.outOfDate) == (name, result, text, None)
    assert [one.name for one in panel.logic.cases] == [other, name] and panel.tabs.findings.conflicts.text == conflicts
    assert case.chart.GetNumberOfPlotSeriesNodes() == 1 and case.vasari.GetCellText(16, 2) == "restricted"
    assert case.segmentation.GetDisplayVisibility() and case.patientMidline.GetDisplayNode().GetColorNode()
    page = tab(panel, "midline")
    press(page.rulerButton)
    assert "mm leftward before your change" in page.slice.text and not page.maximumButton.enabled
    case.ruler.SetNthControlPointPositionWorld(1, -6, 4, 12)
    assert case.result.midline.shift_mm == 6
    steps = []
    panel.logic.update(case, onProgress=steps.append)
    assert (
        steps == ["Reading the study", "Aligning the head", "Registering the atlas", "Measuring"]
        and case.result.volumes_ml == result.volumes_ml
    )


def test_a_second_patient_never_meets_the_first():
    panel = openPanel()
    first, text = panel.case, findings(panel)
    nodes = loadRealStudy()
    assert list(panel.inputsBox.inputs.images.values()) == list(nodes.values()) and not panel.inputsBox.inputs.mask
    assert not panel.case and not findings(panel) and not first.segmentation.GetDisplayVisibility()
    panel.inputsBox.selectors["t2"].setCurrentNode(first.inputs.images["t2"])
    assert "same patient" in panel.state.text
    with choosing("Cancel"):
        press(panel.mainButton)
    chooseStudy(panel, "BraTS")
    press(panel.mainButton)
    chooseStudy(panel, first.name)  # while the other is running
    until(lambda: not panel.logic.worker.busy)
    second = list(panel.logic.cases)[-1]
    assert panel.case is first
    assert findings(panel) == text
    assert not second.segmentation.GetDisplayVisibility()
    chooseStudy(panel, "BraTS")
    assert panel.case is second and "left frontal" in findings(panel) and TYPED not in findings(panel)
    assert not second.result.overrides and not first.ruler.GetDisplayVisibility()
    red().mrmlSliceCompositeNode().SetBackgroundVolumeID(first.inputs.reference.GetID())
    settle()
    display = second.segmentation.GetDisplayNode()
    assert [display.IsDisplayableInView(f"vtkMRMLSliceNode{view}") for view in ("Red", "Green")] == [False, True]
    slicer.mrmlScene.RemoveNode(nodes["t2"])
    settle()
    assert panel.inputsBox.selectors["t2"].currentNode() is None and "Analyse again" in panel.state.text


def test_closing_the_scene_in_mid_run():
    panel = openPanel()
    chooseStudy(panel, "Synthetic")
    press(panel.mainButton)
    until(lambda: panel.activity.step.text == "Aligning the head" or panel.activity.bar.value > 1)
    pid = panel.logic.worker.pid
    slicer.mrmlScene.Clear()
    settle()
    assert not isRunning(pid) and not jobFolders() and not list(panel.logic.cases)
    assert not panel.activity.widget.visible and not panel.message.text and "Load one patient" in panel.state.text
