"""The logic from a script, without a main window."""

import sys
from unittest import SkipTest

import qt
from driving import FOLDER, SETUP, ballAround, isRunning, until

import slicer
from BTRSuperLib import BTRSuperLogic
from BTRSuperLib.Setup import Requirements
from BTRSuperLib.Worker.Errors import Cancelled


def test_one_blocking_call_returns_the_nodes_and_the_result():
    assert not slicer.util.mainWindow()
    logic = BTRSuperLogic()
    case = logic.analyze(**logic.loadSyntheticStudy())
    assert case.result.midline.direction == "leftward" and case.result.provenance.synthetic
    assert all(node.GetScene() for node in (case.segmentation, case.ruler, case.chart, case.vasari, case.findings))
    assert "no haemorrhage" not in case.text and case.override({"F16": "no"}) and "no haemorrhage" in case.text
    assert (logic.export(case, FOLDER / "out") / "report.html").exists() and "torch" not in sys.modules


def test_a_callback_with_a_label_file_loaded_as_a_segmentation():
    if not SETUP["study"]:
        raise SkipTest("the real studies are not in ../shared/data")
    t1, labels = (slicer.util.loadVolume(f"{SETUP['study']}/{name}.nii.gz") for name in ("t1", "seg"))
    mask, outcomes = slicer.util.loadSegmentation(f"{SETUP['study']}/seg.nii.gz"), []
    assert BTRSuperLogic().analyze(t1, mask=mask, onDone=lambda *outcome: outcomes.append(outcome)) is None
    until(lambda: outcomes)
    ((case, error),) = outcomes
    assert not error, error
    assert case.result.volumes_ml.edema == (slicer.util.arrayFromVolume(labels) == 2).sum() / 1000
    assert (case.result.lesions[0].side, case.result.lesions[0].location) == ("left", "frontal")


def test_slicers_own_python_runs_the_worker_and_cancel_reaches_it_through_the_launcher():
    if Requirements.missing(forWorker=True):
        raise SkipTest("Slicer's Python has no PyTorch")
    qt.QSettings().setValue("BTRSuper/python", "")
    logic, t1, outcomes = BTRSuperLogic(), slicer.util.getNode("Synthetic T1"), []
    mask = ballAround(t1, (32, 22, 26), "Drawn")
    assert logic.analyze(t1, mask=mask).result.lesions[0].side == "right"
    pid = logic.worker.pid
    logic.analyze(t1, mask=mask, onDone=lambda *outcome: outcomes.append(outcome), onProgress=lambda _: logic.cancel())
    until(lambda: outcomes)
    assert isinstance(outcomes[0][1], Cancelled) and not isRunning(pid)
