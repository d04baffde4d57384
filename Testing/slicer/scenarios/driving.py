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


def loadRealStudy():
    if not SETUP["study"]:
        raise SkipTest("the real studies are not in ../shared/data")
    nodes = {name: slicer.util.loadVolume(f"{SETUP['study']}/{name}.nii.gz") for name in SEQUENCES}
    settle()
    return nodes


def ballAround(reference, centre, name):
    """A segmentation that does not depend on the model: an enhancing ball inside one of oedema."""
    from BTRSuperLib import Geometry

    grid = Geometry.worldVolume(reference).grid
    indices = np.indices(grid.shape, sparse=True)
    distance = np.sqrt(sum((axis - at) ** 2 for axis, at in zip(indices, grid.to_index(centre), strict=True))).T
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    for tissue, radius in (("edema", 22), ("enhancing", 15)):
        node.GetSegmentation().AddEmptySegment(tissue, tissue)
        slicer.util.updateSegmentBinaryLabelmapFromArray((distance < radius).astype(np.uint8), node, tissue, reference)
    return node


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
