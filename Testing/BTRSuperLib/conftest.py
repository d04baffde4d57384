"""Slicer's real scene and nodes from `slicer-core`, with the worker's jobs run in this process."""

import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest

TESTING = Path(__file__).parent.parent
sys.path.append(str(TESTING.parent / "BTRSuper"))
if find_spec("slicer_core"):
    # slicer-core imports whatever lies in any folder named slicer on the path, which Testing/slicer is.
    with patch.object(sys, "path", [entry for entry in sys.path if Path(entry).resolve() != TESTING.resolve()]):
        slicer = import_module("slicer")


class InlineWorker:
    """A job runs when it is waited for, so that a test can act in between."""

    def __init__(self):
        from btrsuper.apps.worker.messages import Options

        self.options, self.job = Options(device="cpu"), None

    @property
    def busy(self):
        return self.job is not None

    def submit(self, request, onStep, onAnswer):
        self.job = request.model_dump_json(), onStep, onAnswer

    def wait(self):
        from btrsuper.apps.worker.messages import REPLIES, REQUESTS
        from btrsuper.apps.worker.server import answer

        (line, onStep, onAnswer), self.job = self.job, None
        reply = answer(REQUESTS.validate_json(line), lambda progress: onStep(progress.step))
        onAnswer(REPLIES.validate_json(reply.model_dump_json()))

    def cancel(self):
        from BTRSuperLib.Worker.Errors import Cancelled

        job, self.job = self.job, None
        if job:
            job[2](Cancelled("Cancelled."))


@pytest.fixture
def newLogic(monkeypatch, tmp_path):
    """Makes a logic on a new scene. Afterwards no observer may have raised, and no temporary file may be left."""
    from BTRSuperLib.Logic import BTRSuperLogic
    from BTRSuperLib.Scene.Cases import Cases

    swallowed, temporary, keep, made = [], tmp_path / "temporary", [], []
    temporary.mkdir()
    monkeypatch.setattr(sys, "excepthook", lambda *error: swallowed.append(error))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))

    def make():
        scene, application = slicer.vtkMRMLScene(), slicer.vtkMRMLApplicationLogic()
        scene.SetDataIOManager(slicer.vtkDataIOManager())
        scene.GetDataIOManager().SetCacheManager(slicer.vtkCacheManager())
        scene.GetDataIOManager().GetCacheManager().SetRemoteCacheDirectory(str(tmp_path / "cache"))
        application.SetMRMLScene(scene)
        for module in (slicer.vtkSlicerSegmentationsModuleLogic, slicer.vtkSlicerMarkupsLogic):
            keep.append(module())
            keep[-1].SetMRMLApplicationLogic(application)
            keep[-1].SetMRMLScene(scene)
        scene.RegisterNodeClass(slicer.vtkMRMLColorLegendDisplayNode())
        keep.append(application)
        monkeypatch.setattr(slicer, "mrmlScene", scene, raising=False)
        made.append(Cases(scene, lambda function: None))
        return BTRSuperLogic(made[-1], InlineWorker())

    yield make
    for cases in made:
        cases.close()
    assert not swallowed
    assert not list(temporary.glob("btrsuper*"))


@pytest.fixture
def logic(newLogic):
    return newLogic()


@pytest.fixture(scope="session")
def phantom():
    """A right frontal mass that pushes the midline 7 mm to the left: four sequences, and the true mask."""
    from btrsuper.simulation.simulator import simulate
    from btrsuper.workflow.demo import MASS, SHIFT_MM

    return simulate([MASS], SHIFT_MM)
