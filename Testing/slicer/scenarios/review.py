"""A reader in BTRSuperReview, with real keys and clicks. Pictures of the window are left in the run's folder."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import qt
from driving import FOLDER, SETUP, ballAround, loadRealStudy, openPanel, settle, until

import slicer
from BTRSuperLib.Scene import Geometry, Views

STUDY = Path(SETUP["review"])
WORKER_ONLY = {"torch", "matplotlib", "BTRSuperLib.Worker.Client"}


def send(*words):
    """Slicer goes on handling events meanwhile, as it does for a person."""
    sending = subprocess.Popen(["xdotool", *map(str, words)], env=dict(slicer.util.startupEnvironment()))
    until(lambda: sending.poll() is not None)
    assert sending.returncode == 0
    time.sleep(0.05)
    settle()


def keys(names):
    send("key", "--delay", 40, *names.split())


def mouseTo(widget, x=None, y=None):
    at = widget.mapToGlobal(qt.QPoint(*((widget.width // 2, widget.height // 2) if x is None else (x, y))))
    send("mousemove", at.x(), at.y())


def click(widget):
    mouseTo(widget, 12, widget.height // 2)
    send("click", 1)


def mouseToPoint(view, point):
    widget = slicer.app.layoutManager().sliceWidget(view.GetLayoutName()).sliceView()
    x, y, *_ = np.linalg.inv(Geometry.asArray(view.GetXYToRAS())) @ [*point[:2], view.GetSliceOffset(), 1]
    for nudge in (1, 0):  # a handle is picked up by a move over it
        mouseTo(widget, round(x) + nudge, widget.height - 1 - round(y))


def drawRuler(view, *points):
    for point in points:
        mouseToPoint(view, point)
        send("click", 1)
        time.sleep(0.5)  # or the two would be a double click


def picture(name):
    slicer.util.forceRenderAllViews()
    slicer.util.mainWindow().grab().save(str(FOLDER / f"review-{name}.png"))


def openStudy(reader):
    slicer.util.selectModule("BTRSuperReview")
    entrance = slicer.util.getModuleWidget("BTRSuperReview").entrance
    entrance.close()
    send("windowfocus", slicer.util.mainWindow().winId())  # there is no window manager to do it
    entrance.folder.currentPath, entrance.reader.text = str(STUDY), ""
    entrance.reader.setFocus()
    send("type", reader)
    keys("Return")
    assert entrance.panel, entrance.message.text
    return entrance.panel


def saved(reader, case="case-001"):
    return json.loads((STUDY / "answers" / f"reader-{reader}.json").read_bytes())["cases"][case]


def shownTexts(panel):
    return [text.plainText for text in panel.reports.texts]


def test_a_case_from_the_keyboard():
    panel = openStudy("keyboard")
    keys("alt+m alt+Right")
    assert "Measure the midline shift first" in panel.message.text and not any(shownTexts(panel))
    assert not panel.logic.shows("patientMidline")
    keys("2 Return")
    (FOLDER / "shown.json").write_text(json.dumps(shownTexts(panel)))
    keys("3 2 5 Return")
    send("type", "a cyst of 12 mm")
    keys("Return 2 4 Return 2 4 1 3 2")
    picture("follow-ups")
    assert panel.progress.text.endswith("To do here: B (7), C (7), ranking.")
    keys("Return 1 1 1 1 2 1 1 Return 1 1 1 1 3 1 1 Return b c BackSpace BackSpace c a b Tab")
    send("type", "Made up: 1 A b")
    picture("ranking")
    answers = saved("keyboard")
    first, order = answers["ratings"][answers["order"][0]], answers["order"]
    assert [first[key]["choice"] for key in first] == ["major", "some", "cross_check", "4", "1", "3", "2"]
    assert first["hallucinations"] | {"reasons": ["characteristics", "other"]} == first["hallucinations"]
    assert first["hallucinations"]["other"] == "a cyst of 12 mm" and first["missing"]["reasons"] == ["shift"]
    assert answers["ranking"] == [order[2], order[0], order[1]] and answers["comment"] == "Made up: 1 A b"
    keys("Tab Return")
    assert panel.logic.case == "case-002" and panel.caseList.itemText(0).endswith("finished")
    assert not any(shownTexts(panel)) and not WORKER_ONLY & set(sys.modules)


def test_going_back_to_change_an_answer():
    panel = openStudy("keyboard")
    assert panel.logic.case == "case-002"
    keys("alt+p alt+Right")
    assert shownTexts(panel) == json.loads((FOLDER / "shown.json").read_bytes())
    page = panel.form.rating
    assert page.reasons["hallucinations"].widget.visible and page.others["hallucinations"].text == "a cyst of 12 mm"
    click(page.boxes["hallucinations"].buttons["none"])
    answers = saved("keyboard")
    assert answers["ratings"][answers["order"][0]]["hallucinations"] == {"choice": "none", "reasons": [], "other": ""}
    assert not page.reasons["hallucinations"].widget.visible
    keys("BackSpace alt+n alt+n")
    assert panel.caseList.itemText(0).endswith("begun")
    keys("alt+p alt+p")
    assert page.boxes["hallucinations"].widget.hasFocus() and panel.progress.text.endswith("To do here: A (1).")
    keys("1")


def test_rulers_by_mouse():
    panel = openStudy("mouse")
    logic, view = panel.logic, panel.logic.grid.view("Axial", "t1c")
    pixelMm = view.GetFieldOfView()[0] / view.GetDimensions()[0]
    assert view.GetSliceOffset() == logic.grid.heightMm
    keys("1")
    drawRuler(view, (0, 10), (-20, 10))
    assert np.allclose(np.array(saved("mouse")["shift"]["ruler"])[:, :2], [(0, 10), (-20, 10)], atol=1.5 * pixelMm)
    picture("shift")
    keys("Return")
    blind = saved("mouse")["blind_shift"]
    assert all(shownTexts(panel)) and blind == saved("mouse")["shift"]
    mouseToPoint(view, blind["ruler"][1])
    send("mousedown", 1)
    mouseToPoint(view, (-35, 10))
    send("mouseup", 1)
    assert abs(saved("mouse")["shift"]["ruler"][1][0] + 35) < 2 and saved("mouse")["blind_shift"] == blind
    keys("alt+r")
    drawRuler(logic.grid.view("Axial", "flair"), (10, -50), (40, -10))
    assert abs(math.dist(*saved("mouse")["rulers"][0]) - 50) < 2
    keys("alt+n")
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")
    keys("alt+p")
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")) == 2
    keys("alt+x")
    assert (saved("mouse")["shift"], saved("mouse")["rulers"], saved("mouse")["blind_shift"]) == (None, [], blind)


def test_every_layout_is_linked_and_shows_its_own_sequence():
    panel = openStudy("layouts")
    logic, manager = panel.logic, slicer.app.layoutManager()
    keys("3 Return alt+t alt+m")
    assert all(button.checked for button in panel.toggles.values())
    for number, name in enumerate(("axial", "coronal", "sagittal", "all"), 1):
        keys(f"alt+{number}")
        views = logic.grid.shown()
        onScreen = [manager.sliceWidget(one) for one in manager.sliceViewNames() if manager.sliceWidget(one).visible]
        assert {widget.mrmlSliceNode() for widget in onScreen} == set(views) and len(views) == 4 * (
            1 + 2 * (number > 3)
        )
        backgrounds = [Views.background(slicer.mrmlScene, view) for view in views]
        assert backgrounds == [logic.nodes.images[view.GetLayoutLabel().lower()] for view in views]
        assert [view.GetLayoutLabel() for view in views[:4]] == ["T1", "T1c", "T2", "FLAIR"]
        widthMm = views[0].GetXYToSlice().GetElement(0, 0) * views[0].GetDimensions()[0]
        assert slicer.util.mainWindow().width == 1366 and (number > 3 or 130 < widthMm < 220)
        before = views[0].GetSliceOffset()
        mouseTo(manager.sliceWidget(views[2].GetLayoutName()).sliceView())
        send("click", "--repeat", 2, 4)
        assert np.allclose([view.GetSliceOffset() for view in views[:4]], before + 2)
        keys("alt+Down")
        assert np.allclose([abs(view.GetSliceOffset() - before - 2) for view in views[:4]], 1)
        picture(name)
    keys("alt+1")
    first = manager.sliceWidget(logic.grid.shown()[0].GetLayoutName())
    for enlarged in (True, False, True):
        mouseTo(first.sliceView(), 60, 60)
        send("click", "--repeat", 2, "--delay", 30, 1)
        assert (first.width > 600) == enlarged
    keys("alt+5")
    picture("3d")
    spaces = [manager.threeDWidget(view.GetLayoutName()).threeDView() for view in logic.grid.shown()]
    assert all(space.visible for space in spaces)
    before = spaces[3].cameraNode().GetPosition()
    mouseTo(spaces[0])
    send("mousedown", 1, "mousemove_relative", 30, 0, "sleep", 0.2, "mouseup", 1)
    positions = [space.cameraNode().GetPosition() for space in spaces]
    assert np.allclose(positions, positions[0], atol=0.1) and math.dist(before, positions[3]) > 10


def test_each_case_is_drawn_with_its_tumour_on_the_side_that_our_draft_names():
    panel = openStudy("sides")
    for case in panel.logic.cases:
        keys("2 Return alt+t")
        ours = next(text for text in shownTexts(panel) if "Not assessed:" in text)
        view = slicer.app.layoutManager().sliceWidget(panel.logic.grid.shown()[1].GetLayoutName()).sliceView()
        slicer.util.forceRenderAllViews()
        image = view.grab().toImage()
        colours = ((x, image.pixelColor(x, y)) for x in range(0, view.width, 2) for y in range(view.height * 4 // 5))
        tinted = [x for x, one in colours if one.green() - one.blue() > 15 or one.red() - one.blue() > 60]
        side = "right" if np.median(tinted) < view.width / 2 else "left"  # as radiologists hang them
        named = re.search(r"centred in the (left|right) ", ours.splitlines()[1].split(". ")[0])
        assert named[1] == side if named else "both sides of the midline" in ours, (case, side, ours)
        keys("alt+t alt+n")


def test_leaving_the_module_gives_slicer_back_and_closing_the_scene_loses_nothing():
    entrance = slicer.util.getModuleWidget("BTRSuperReview").entrance
    panel = openStudy("leaving")
    keys("alt+n 2 Return 1")
    before, texts = saved("leaving", "case-002"), shownTexts(panel)
    slicer.mrmlScene.Clear()
    settle()
    picture("scene-closed")
    assert all(
        view.IsMappedInLayout() and Views.background(slicer.mrmlScene, view) for view in panel.logic.grid.shown()
    )
    slicer.util.selectModule("Data")
    keys("alt+n 1")
    manager = slicer.app.layoutManager()
    assert manager.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    assert sorted(manager.sliceViewNames()) == ["Green", "Red", "Yellow"] and manager.threeDViewCount == 1
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode") and saved("leaving", "case-002") == before
    slicer.util.selectModule("BTRSuperReview")
    settle()
    assert entrance.panel.logic.case == "case-002" and shownTexts(entrance.panel) == texts


def test_a_result_of_the_first_module_is_hidden_meanwhile_and_comes_back():
    first = openPanel()
    nodes = loadRealStudy()
    centre = Geometry.worldVolume(nodes["t1"]).grid.corners_mm.mean(axis=0) + np.array([25, 0, 10])
    case = first.logic.analyze(nodes["t1"], mask=ballAround(nodes["t1"], centre, "ball"))
    first.inputsBox.choose(case.inputs)
    assert first.case is case and case.ruler.GetDisplayVisibility()
    panel = openStudy("clinician")
    keys("alt+n alt+4")
    picture("beside-a-result")
    shown = [getattr(case, role).GetDisplayNode() for role in Views.OVERLAYS]
    assert not any(display.GetVisibility(view.GetID()) for display in shown for view in panel.logic.grid.shown())
    assert openPanel().case is case and all(display.GetVisibility("vtkMRMLSliceNodeRed") for display in shown)
    slicer.mrmlScene.Clear()


def test_an_answer_that_was_not_saved_does_not_look_given():
    panel = openStudy("twice")
    keys("2 Return")
    path = panel.logic.reading.path
    path.write_bytes(path.read_bytes() + b"\n")
    keys("1")
    box = panel.form.rating.boxes["hallucinations"]
    assert "changed by another" in panel.message.text and box.widget.hasFocus()
    assert not any(button.checked for button in box.buttons.values())


def test_killed():
    panel = openStudy("killed")
    keys("1")
    drawRuler(panel.logic.grid.shown()[0], (0, 0), (15, 0))
    keys("Return 2 5 Return")
    send("type", "half a sent")
    (FOLDER / "killed.json").write_text(json.dumps([shownTexts(panel), panel.logic.rulers.shiftNode.GetName()]))
    os.kill(os.getpid(), signal.SIGKILL)


def test_restarted():
    panel = openStudy("Killed")
    assert [shownTexts(panel), panel.logic.rulers.shiftNode.GetName()] == json.loads(
        (FOLDER / "killed.json").read_bytes()
    )
    page = panel.form.rating
    assert page.boxes["hallucinations"].buttons["minor"].checked and page.others["hallucinations"].text == "half a sent"
    assert page.boxes["missing"].widget.hasFocus()
