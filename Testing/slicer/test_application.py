"""Runs the scenarios in scenarios/ inside the real Slicer: one on PATH, or the one that SLICER_EXECUTABLE names.

Slicer runs with throw-away settings, and this Python is its worker's. Slicer's own Python must already have the
panel's packages: open the module once and press Install.
"""

import ast
import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
DATA = Path(os.environ.get("BTRSUPER_DATA", ROOT.parent / "shared/data"))
REAL_STUDY = DATA / "validation/BraTS-GLI-00000-000"
KEY = "sk-made-up-for-the-tests"
FROM_SOURCE = ("--additional-module-paths", str(ROOT / "BTRSuper"))
slicer_command = runpy.run_path(str(ROOT / "Scripts/benchmarks/benchmark_slicer.py"))["slicer_command"]

pytestmark = pytest.mark.skipif(not slicer_command(HERE), reason="no Slicer on PATH or in SLICER_EXECUTABLE")


def scenarios(name):
    functions = ast.parse((HERE / "scenarios" / f"{name}.py").read_text(encoding="utf-8")).body
    return [node.name for node in functions if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")]


class Run:
    """One life of the application. `outcomes` has, for each scenario, None, a traceback or a reason to skip."""

    def __init__(self, folder, name, *options, only=None, **setup):
        self.folder, self.temporary = folder, folder / "tëmp 临时"
        self.temporary.mkdir(exist_ok=True)
        out = folder / "outcomes.json"
        out.unlink(missing_ok=True)
        setup |= {"file": name, "scenarios": only or scenarios(name), "out": str(out), "folder": str(folder)}
        setup |= {"temporary": str(self.temporary), "clinical": str(DATA / "clinical")}
        setup |= {"python": sys.executable, "study": str(REAL_STUDY) if REAL_STUDY.is_dir() else None}
        variables = {**os.environ, "BTRSUPER_TEST": json.dumps(setup), "BTRSUPER_LLM_KEY": KEY}
        variables["XDG_CONFIG_HOME"] = str(folder / "settings")  # or two Slicers at once would clear each other's
        variables.pop("PYTHONPATH", None)
        command = slicer_command(HERE / "scenarios/runner.py", *options)
        ran = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900)
        self.code, self.log = ran.returncode, ran.stdout.decode(errors="replace")
        self.outcomes = json.loads(out.read_bytes()) if out.exists() else {}

    def check(self, scenario):
        assert scenario in self.outcomes, f"Slicer ended before it:\n{self.log[-1500:]}"
        outcome = self.outcomes[scenario]
        if outcome and outcome.startswith("skip: "):
            pytest.skip(outcome.removeprefix("skip: "))
        if outcome:
            pytest.fail(outcome, pytrace=False)


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("window"), "panel", *FROM_SOURCE)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("console"), "console", "--no-main-window", *FROM_SOURCE)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("hospital"), "hospital", *FROM_SOURCE)


@pytest.fixture(scope="module")
def wording(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("wording"), "wording", *FROM_SOURCE)


@pytest.fixture(scope="module")
def lesions(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("lesions"), "lesions", *FROM_SOURCE)


@pytest.fixture(scope="module")
def doubts(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("doubts"), "doubts", *FROM_SOURCE)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory, release, synthetic):
    folder, modules = tmp_path_factory.mktemp("scenes"), ("--additional-module-paths", str(release.modules))
    Run(folder, "scenes", *modules, only=["saveInTheRelease"], synthetic=str(synthetic)).check("saveInTheRelease")
    return Run(folder, "scenes", *FROM_SOURCE)


@pytest.mark.parametrize("scenario", scenarios("panel"))
def test_panel(window, scenario):
    window.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("console"))
def test_console(console, scenario):
    console.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("hospital"))
def test_hospital(hospital, scenario):
    hospital.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("wording"))
def test_wording(wording, scenario):
    wording.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("lesions"))
def test_lesions(lesions, scenario):
    lesions.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("doubts"))
def test_doubts(doubts, scenario):
    doubts.check(scenario)


@pytest.mark.parametrize("scenario", scenarios("scenes"))
def test_scenes(scenes, scenario):
    scenes.check(scenario)


def test_no_key_is_printed(wording):
    assert wording.outcomes and KEY not in wording.log


@pytest.mark.parametrize("run", ["window", "console", "hospital", "wording", "lesions", "doubts", "scenes"])
def test_slicer_exits_cleanly_and_leaves_no_data(request, run):
    ran = request.getfixturevalue(run)
    assert ran.code == 0 and "Traceback" not in ran.log, ran.log[-1500:]
    assert not list(ran.temporary.rglob("btrsuper-*"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["test_quit", "test_crash"])
def test_no_worker_and_no_data_outlive_slicer(tmp_path, ending):
    ran = Run(tmp_path, "endings", "--no-main-window", *FROM_SOURCE, only=[ending])
    command = Path("/proc", (tmp_path / "worker.pid").read_text(), "cmdline")
    deadline = time.monotonic() + 5
    while (alive := command.exists() and command.read_bytes()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive and not list(ran.temporary.rglob("btrsuper-*"))


def test_the_archive_installs_and_works_after_a_restart(tmp_path):
    archive = runpy.run_path(str(ROOT / "Scripts/package_extension.py"))["package"](tmp_path)
    Run(tmp_path, "archive", "--no-main-window", only=["test_install"], archive=str(archive)).check("test_install")
    installed = (tmp_path / "modules.txt").read_text(encoding="utf-8")
    Run(tmp_path, "archive", "--additional-module-paths", installed, only=["test_click"]).check("test_click")
