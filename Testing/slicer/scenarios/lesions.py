"""Several lesions in the panel. The scenarios run in this order, on one study."""

import json

import numpy as np
import qt
from driving import (
    FOLDER,
    answering,
    ballAround,
    canBeClicked,
    choosingFolder,
    clickCell,
    fillIn,
    findings,
    openPanel,
    photograph,
    pick,
    press,
    red,
    run,
    settle,
    tab,
    until,
)

import slicer
from painting import ball, repaint

SECOND, THIRD = (-30, -50, 30), (-45, -10, -15)
TYPED = "Discussed with the surgeon."


def listed(panel):
    table = tab(panel, "lesions").table
    return [[table.item(row, column).text() for column in range(3)] for row in range(table.rowCount)]


def chosen(panel):
    return panel.tabs.lesions.features.table.horizontalHeaderItem(0).text()


def choose(panel, number):
    table, row = tab(panel, "lesions").table, [row[0] for row in listed(panel)].index(str(number))
    assert canBeClicked(table, row, 0), f"lesion {number} is covered"
    clickCell(table, row, 0)
    settle()


def paintAndUpdate(panel, change):
    repaint(panel.case, change)
    settle()
    assert panel.mainButton.text == "Update results"
    steps = set()
    press(panel.mainButton)
    until(lambda: steps.add(panel.activity.step.text) or not panel.logic.worker.busy)
    assert not panel.message.text and not panel.case.outOfDate, panel.message.text
    return steps


def test_an_update_keeps_the_head_and_registers_again():
    panel = openPanel()
    panel.loadSyntheticStudy()
    until(lambda: not panel.logic.worker.busy)
    panel.inputsBox.mask.setCurrentNode(ballAround(panel.inputsBox.inputs.reference, (32, 22, 26), "Drawn"))
    run(panel)
    steps = paintAndUpdate(panel, lambda labels, at: np.where(ball(at, SECOND, 12) | ball(at, THIRD, 8), 3, labels))
    assert "Registering the atlas" in steps and "Aligning the head" not in steps
    assert listed(panel) == [["1", "right", "frontal"], ["2", "left", "parietal"], ["3", "left", "temporal"]]


def test_the_views_and_the_rows_follow_the_chosen_lesion():
    from btrsuper.findings.registry import FINDINGS
    from BTRSuperLib.Panel import MidlineTab

    panel = openPanel()
    page, tabs = tab(panel, "lesions"), panel.tabs
    choose(panel, 2)
    qt.QApplication.sendEvent(page.table, qt.QKeyEvent(qt.QEvent.KeyPress, qt.Qt.Key_Down, qt.Qt.NoModifier))
    assert abs(red().sliceLogic().GetSliceOffset() - THIRD[2]) < 1 and chosen(panel) == "Lesion 3"
    assert page.features.table.item(0, 1).text() == "temporal ▾"
    rows = {*page.features.keys, *tabs.vasari.keys, *tabs.ventricles.keys, *(one.key for one in MidlineTab.FINDINGS)}
    assert rows == {finding.key for finding in FINDINGS}


def test_each_kind_of_value_is_edited_for_one_lesion_alone():
    panel = openPanel()
    first = panel.case.result.lesion(1)
    panel.tabs.findings.editor.appendPlainText(TYPED)
    choose(panel, 2)
    with answering(lambda dialog: fillIn(dialog, ap_mm=31, cc_mm=17)):
        assert pick(panel, "ap_mm", "Enter", "lesions") == ["31 mm ▾", "edited"]
    assert pick(panel, "F3", "vision", "lesions")[0].endswith("vision ▾")
    assert pick(panel, "F3", "Restore", "lesions")[1] != "edited"
    with answering(lambda dialog: fillIn(dialog, rano_perpendicular_mm=99)):
        pick(panel, "rano_perpendicular_mm", "Enter", "lesions")
    assert "contradicts" in panel.message.text
    choose(panel, 3)
    assert pick(panel, "F1", "occipital", "lesions") == ["occipital ▾", "edited"]
    result = panel.case.result
    assert result.overrides == {"lesion2.ap_mm": 31, "lesion2.cc_mm": 17, "lesion3.F1": "occipital"}
    assert result.lesion(1) == first and "left occipital" in findings(panel) and "3.1 " in findings(panel)
    assert result.wording.text == findings(panel) == panel.case.findings.GetText()
    photograph("lesions")


def test_lesion_3_keeps_its_edit_after_the_lesions_change_order():
    panel, path = openPanel(), str(FOLDER / "lesions.mrb")
    assert slicer.util.saveScene(path)
    slicer.mrmlScene.Clear()
    panel.logic.worker.stop()
    slicer.util.loadScene(path)
    settle()
    assert panel.state.text.startswith("SYNTHETIC")
    choose(panel, 3)
    paintAndUpdate(panel, lambda labels, at: np.where(ball(at, THIRD, 19), 3, labels * ~ball(at, SECOND, 13)))
    assert listed(panel) == [["3", "left", "occipital"], ["1", "right", "frontal"]]
    assert chosen(panel) == "Lesion 3" and panel.tabs.vasari.table.item(0, 1).text() == "occipital ▾"
    text = findings(panel)
    assert text.index("left occipital") < text.index("right frontal") and text.endswith(TYPED) and "3.1 " not in text
    assert panel.setAside.widget.visible and "Lesion 2, Anteroposterior size: 31" in panel.setAside.banner.text
    photograph("set aside")
    press(panel.setAside.button)
    assert not panel.setAside.widget.visible and panel.case.result.overrides == {"F1": "occipital"}


def test_text_from_the_texts_module_reaches_the_panel_and_every_exported_file():
    panel, parent = openPanel(), FOLDER / "exports"
    parent.mkdir()
    panel.case.findings.SetText(f"{findings(panel)} And with the family.")
    settle()
    assert findings(panel).endswith("family.")
    with choosingFolder(parent):
        run(panel, panel.exportButton)
    (out,) = parent.iterdir()
    assert json.loads((out / "result.json").read_bytes())["wording"]["text"] == findings(panel)
    for name in ("findings.txt", "report.html"):
        assert "And with the family." in (out / name).read_text(encoding="utf-8")
    errors = []
    try:
        panel.logic.export(panel.case, out)
    except ValueError as error:
        errors.append(error.code)
    assert errors == ["readers-work"]


def test_a_cavity_has_its_row_and_its_segment():
    panel = openPanel()
    paintAndUpdate(panel, lambda labels, at: np.where(ball(at, SECOND, 10), 4, labels))
    page = tab(panel, "vasari")
    assert abs(float(page.table.item(page.keys.index("cavity_ml"), 1).text().split()[0]) - 4.19) < 0.1
    page.table.scrollToBottom()
    photograph("cavity")
    case = panel.logic.analyze(**panel.case.inputs.images, mask=panel.case.segmentation, measure=False)
    assert case.segmentation.GetSegmentation().GetSegment("cavity").GetName() == "Resection cavity"
