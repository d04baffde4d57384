"""What the Slicer module costs on top of the engine, measured in the real application.

    SLICER_EXECUTABLE=/path/to/Slicer python Scripts/benchmarks/benchmark_slicer.py STUDY

STUDY is a folder of four sequences. This Python is the worker's, and also times the engine alone. Each time in
Slicer runs from the click until the views have been drawn. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

SETUP = "BTRSUPER_BENCHMARK"  # the variable in which this script tells itself, inside Slicer, what to do
TARGETS_S = {"click over the engine": 1.0, "update after a mask edit": 2.0, "redraft": 0.1, "loading the module": 0.1}


def slicer_command(script: Path, *options: str) -> list[str] | None:
    """How to run a script in the application with throw-away settings; None if there is no application."""
    executable = shutil.which(os.environ.get("SLICER_EXECUTABLE") or "Slicer")
    if not executable:
        return None
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24"] if headless else []
    plain = ["--no-splash", "--disable-settings", "--ignore-slicerrc"]
    return [*screen, executable, *plain, *options, "--python-script", str(script)]


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_engine(study: Path, repeats: int) -> tuple[dict[str, str], list[float]]:
    """Warm, on images that are already in memory, and writing nothing: the least that a click could take."""
    from btrsuper import runtime
    from btrsuper.formats.study import find_sequences, read_study
    from btrsuper.workflow.examination import Examination

    runtime.tune_process()
    paths = find_sequences(study)
    images = read_study(paths)
    times = [timed(lambda: Examination(images).analysis()) for _ in range(repeats + 1)]
    return {name.value: str(Path(path).resolve()) for name, path in paths.items()}, times[1:]


def time_slicer(setup: dict[str, Any]) -> dict[str, list[float]]:
    import qt

    import slicer

    def load() -> None:
        factory = slicer.app.moduleManager().factoryManager()
        factory.registerModule(qt.QFileInfo(setup["module"]))
        assert factory.loadModules(["BTRSuper"])
        slicer.modules.BTRSuperInstance._registerSampleData()

    def settle() -> None:
        slicer.app.processEvents()
        slicer.util.forceRenderAllViews()

    def click() -> None:
        panel.mainButton.click()
        while panel.logic.worker.busy:
            panel.logic.worker.wait()
        settle()
        assert panel.case.result and not panel.case.outOfDate, panel.message.text

    def edit() -> None:
        arguments = panel.case.segmentation, "edema", panel.case.inputs.reference
        array = slicer.util.arrayFromSegmentBinaryLabelmap(*arguments)
        array[array.any(axis=(1, 2)).argmax()] = 0
        slicer.util.updateSegmentBinaryLabelmapFromArray(array, *arguments)
        settle()
        assert panel.case.outOfDate

    def override(value: str) -> None:
        panel.tabs.override({"F16": value})
        slicer.app.processEvents()
        assert ("no haemorrhage" in panel.tabs.findings.editor.plainText) == (value == "no")

    slicer.util.mainWindow().resize(1366, 768)
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    settle()
    times: dict[str, list[float]] = {"loading the module": [timed(load)]}
    qt.QSettings().setValue("BTRSuper/python", setup["python"])
    times["opening the panel"] = [timed(lambda: slicer.util.selectModule("BTRSuper"))]
    panel = slicer.util.getModuleWidget("BTRSuper").shell.panel
    for index in range(setup["repeats"] + 1):
        slicer.mrmlScene.Clear()
        for path in setup["paths"].values():
            slicer.util.loadVolume(path)
        settle()
        times.setdefault("click" if index else "first click", []).append(timed(click))
    for index in range(setup["repeats"]):
        edit()
        times.setdefault("update after a mask edit", []).append(timed(click))
        settle()
        times.setdefault("redraft", []).append(timed(lambda: override(("no", "yes")[index % 2])))  # noqa: B023
    return times


def inside_slicer() -> None:
    import slicer

    try:
        setup = json.loads(os.environ[SETUP])
        Path(setup["out"]).write_text(json.dumps(time_slicer(setup)), encoding="utf-8")
    except Exception:
        traceback.print_exc()
    slicer.util.exit()


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the Slicer module against the engine.")
    parser.add_argument("study", type=Path, metavar="STUDY", help="folder of four NIfTI sequences")
    parser.add_argument("--repeats", type=int, default=5)
    options, script = parser.parse_args(), Path(__file__).resolve()
    module = script.parents[2] / "BTRSuper"
    if not (command := slicer_command(script)):
        parser.error("put Slicer on PATH, or name it in SLICER_EXECUTABLE")
    sys.path.insert(0, str(module))
    paths, engine = time_engine(options.study, options.repeats)
    with TemporaryDirectory() as folder:
        out = Path(folder) / "times.json"
        setup = {"module": str(module / "BTRSuper.py"), "python": sys.executable, "out": str(out), "paths": paths}
        variables = {**os.environ, SETUP: json.dumps(setup | {"repeats": options.repeats})}
        ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if not out.exists():
            sys.exit(f"Slicer did not finish:\n{ran.stdout}{ran.stderr}")
        times = {"engine alone": engine, **json.loads(out.read_bytes())}
    times["click over the engine"] = [statistics.median(times["click"]) - statistics.median(engine)]
    missed = [name for name, target in TARGETS_S.items() if statistics.median(times[name]) > target]
    for name, values in times.items():
        spread = f"({min(values):.3f} to {max(values):.3f})" if len(values) > 1 else ""
        target = f"target {TARGETS_S[name]} s{': MISSED' * (name in missed)}" if name in TARGETS_S else ""
        print(f"{name:26}{statistics.median(values):7.3f} s  {spread:20}{target}".rstrip())
    return 1 if missed else 0


if __name__ == "__main__":
    if SETUP in os.environ:
        import qt

        qt.QTimer.singleShot(0, inside_slicer)
    else:
        sys.exit(main())
