"""Slicer's end of test_application.py: runs scenarios in order, and writes down how each went."""

import json
import logging
import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path
from unittest import SkipTest

import qt

import slicer

sys.path.insert(0, str(Path(__file__).parent))
sys.path.append(str(Path(__file__).parents[2]))  # for the helpers that all tests share


PATIENCE_MS = 15000


def dismissDialogs(faults):
    """A dialog that no scenario answers would stop all the rest."""
    timer, waiting = qt.QTimer(), [None]

    def look():
        dialog = qt.QApplication.activeModalWidget()
        if dialog and dialog is waiting[0] and not dialog.inherits("QProgressDialog"):
            faults.append(f"Nobody answered: {getattr(dialog, 'text', dialog.windowTitle)}")
            dialog.reject()
        waiting[0] = dialog

    timer.connect("timeout()", look)
    timer.start(PATIENCE_MS)
    return timer


def run():
    setup, outcomes, swallowed = json.loads(os.environ["BTRSUPER_TEST"]), {}, []
    # Exceptions in observers and slots are printed and swallowed; they must fail the scenario.
    sys.excepthook = lambda *error: swallowed.append("".join(traceback.format_exception(*error)))
    tempfile.tempdir = setup["temporary"]
    qt.QSettings().setValue("BTRSuper/python", setup["python"])
    if slicer.util.mainWindow():
        slicer.util.mainWindow().resize(1366, 768)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    watch = dismissDialogs(swallowed)
    for name in setup["scenarios"]:
        logging.info("Scenario %s", name)
        try:
            getattr(import_module(setup["file"]), name)()
            slicer.app.processEvents()
            outcomes[name] = "\n".join(swallowed) or None
        except SkipTest as reason:
            outcomes[name] = f"skip: {reason}"
        except Exception:
            outcomes[name] = "\n".join([*swallowed, traceback.format_exc()])
        swallowed.clear()
        Path(setup["out"]).write_text(json.dumps(outcomes), encoding="utf-8")
    watch.stop()
    sys.excepthook = sys.__excepthook__
    slicer.util.exit()


qt.QTimer.singleShot(0, run)
