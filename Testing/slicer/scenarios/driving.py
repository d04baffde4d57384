"""A reader's hands, for the scenarios."""

import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import SkipTest

import numpy as np
import qt

import slicer

SETUP = json.loads(os.environ["BTRSUPER_TEST"])
FOLDER = Path(SETUP["folder"])
SEQUENCES = ("t1", "t1c", "t2", "flair")


def settle():
    for _ in range(4):
        slicer.app.processEvents()


def until(condition, seconds=200):
    """Returns the longest time for which the window did not answer."""
    start = last = time.monotonic()
    longest = 0
    while not condition():
        assert last - start < seconds, "timed out"
        slicer.app.processEvents()
        time.sleep(0.01)
        longest, last = max(longest, time.monotonic() - last), time.monotonic()
    settle()
    return longest


def openPanel():
    slicer.util.selectModule("BTRSuper")
    panel = slicer.util.getModuleWidget("BTRSuper").shell.panel
    assert panel, "Slicer's Python lacks the panel's packages; open the BTRSuper module once and press Install"
    settle()
    return panel


def press(button):
    assert button.enabled and button.visible, f"{button.text} cannot be pressed"
    button.click()
    settle()


def run(panel, button=None):
    press(button or panel.mainButton)
    until(lambda: not panel.logic.worker.busy)


@contextmanager
def answering(action):
    """Does `action` to the next modal dialog, which must appear."""
    seen, timer = [], qt.QTimer()

    def look():
        if dialog := qt.QApplication.activeModalWidget():
            timer.stop()
            seen.append(dialog)
            action(dialog)

    timer.connect("timeout()", look)
    timer.start(20)
    try:
        yield
    finally:
        timer.stop()
    assert seen, "no dialog appeared"


def choosing(text):
    return answering(lambda box: next(one for one in box.buttons() if text in one.text).click())


def choosingFolder(folder):
    def choose(dialog):
        dialog.findChild(qt.QLineEdit, "fileNameEdit").text = str(folder)
        dialog.accept()

    return answering(choose)


def fillIn(dialog, **numbers):
    for key, number in numbers.items():
        dialog.findChild(qt.QDoubleSpinBox, key).value = number
    dialog.findChild(qt.QDialogButtonBox).button(qt.QDialogButtonBox.Ok).click()


def red():
    return slicer.app.layoutManager().sliceWidget("Red")


def tab(panel, name):
    page = getattr(panel.tabs, name)
    panel.tabs.widget.setCurrentWidget(page.widget)
    settle()
    return page


def canBeClicked(table, row, column):
    window, centre = table.window(), table.visualItemRect(table.item(row, column)).center()
    return window.childAt(table.viewport().mapTo(window, centre)) == table.viewport()


def clickCell(table, row, column):
    table.setCurrentCell(row, column)
    table.cellClicked(row, column)


def pick(panel, key, text, name="vasari"):
    page = tab(panel, name).features if name == "lesions" else tab(panel, name)
    clickCell(page.table, page.keys.index(key), 1)
    assert page.menu.visible  # checked at once: without a window manager, a late change of focus can close it
    action = next(action for action in page.menu.actions() if action.text.startswith(text))
    page.menu.close()
    action.trigger()
    settle()
    return [page.table.item(page.keys.index(key), column).text() for column in (1, 2)]


def chooseStudy(panel, words):
    study = panel.inputsBox.study
    study.activated(next(index for index in range(study.count) if words in study.itemText(index)))
    settle()


def findings(panel):
    return panel.tabs.findings.editor.plainText


def loadRealStudy():
    if not SETUP["study"]:
        raise SkipTest("the real studies are not in ../shared/data")
    nodes = {name: slicer.util.loadVolume(f"{SETUP['study']}/{name}.nii.gz") for name in SEQUENCES}
    settle()
    return nodes


def ballAround(reference, centre, name, radii=None):
    """A segmentation that does not depend on the model: balls with radii in voxels, by default enhancing in oedema."""
    from BTRSuperLib.Scene import Geometry

    grid = Geometry.worldVolume(reference).grid
    indices = np.indices(grid.shape, sparse=True)
    distance = np.sqrt(sum((axis - at) ** 2 for axis, at in zip(indices, grid.to_index(centre), strict=True))).T
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    for tissue, radius in (radii or {"edema": 22, "enhancing": 15}).items():
        node.GetSegmentation().AddEmptySegment(tissue, tissue)
        slicer.util.updateSegmentBinaryLabelmapFromArray((distance < radius).astype(np.uint8), node, tissue, reference)
    return node


def photograph(name):
    """For a person to look at, in the test's folder."""
    settle()
    slicer.util.forceRenderAllViews()
    slicer.util.mainWindow().grab().save(str(FOLDER / f"{name}.png"))


def jobFolders():
    return list(Path(tempfile.gettempdir()).glob("btrsuper-job-*"))


def isRunning(pid):
    if os.name == "nt":
        raise SkipTest("needs POSIX signals")
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
