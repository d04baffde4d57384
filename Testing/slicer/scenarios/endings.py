"""Slicer ends while the worker holds a patient's images."""

import os
import signal

import numpy as np
import qt
from driving import FOLDER, jobFolders, until

import slicer
from BTRSuperLib import BTRSuperLogic
from BTRSuperLib.Setup import Requirements


def startJob():
    if not Requirements.missing(forWorker=True):
        qt.QSettings().setValue("BTRSuper/python", "")  # behind Slicer's launcher, the harder case
    logic = BTRSuperLogic()
    t1, mask = (slicer.util.addVolumeFromArray(np.ones((9, 9, 9), np.int16)) for _ in range(2))
    logic.analyze(t1, mask=mask, onDone=lambda *outcome: None)
    until(lambda: logic.worker.pid)
    assert jobFolders() and logic.worker.busy
    (FOLDER / "worker.pid").write_text(str(logic.worker.pid))


def test_quit():
    startJob()


def test_crash():
    startJob()
    os.kill(os.getpid(), signal.SIGKILL)
