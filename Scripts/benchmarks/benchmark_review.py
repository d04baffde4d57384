"""How long the next case of a reader study takes to open, measured in the real application.

    SLICER_EXECUTABLE=/path/to/Slicer python Scripts/benchmarks/benchmark_review.py STUDY

STUDY is a folder from `btrsuper assemble-review`; a copy of it is read. Each time runs from the click until the views
have been drawn, with the drafts and every overlay shown. Exits 1 if the slowest case misses the target.
"""

import argparse
import json
import os
import runpy
import shutil
import statistics
import subprocess
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

SCRIPT = Path(__file__).resolve()
FOLDER = "BTRSUPER_REVIEW_BENCHMARK"  # the variable in which this script tells itself, inside Slicer, where to work
TARGET_S = 2.0
shared = runpy.run_path(str(SCRIPT.with_name("benchmark_slicer.py")))


def time_cases(study: Path) -> dict[str, list[float]]:
    import slicer
    from btrsuper.research.review.answers import Shift, ShiftKind
    from BTRSuperLib.ReaderStudy.ViewGrid import Arrangement

    def settle() -> None:
        slicer.app.processEvents()
        slicer.util.forceRenderAllViews()

    def next_case() -> None:
        panel.nextButton.click()
        settle()

    slicer.util.mainWindow().resize(1366, 768)
    slicer.util.selectModule("BTRSuperReview")
    entrance = slicer.util.getModuleWidget("BTRSuperReview").entrance
    entrance.folder.currentPath, entrance.reader.text = str(study), "benchmark"
    entrance.open()
    panel = entrance.panel
    assert panel, entrance.message.text
    logic, times = panel.logic, {}
    assert len(logic.cases) > 1, "the study has only one case"
    for case in logic.cases:
        logic.reading.record(case, logic.reading.of(case).changed(blind_shift=Shift(kind=ShiftKind.NONE)))
    for role in ("segmentation", "patientMidline"):
        logic.toggle(role)
    for how in Arrangement:
        panel.openCase(0)
        logic.arrange(how)
        settle()
        times[how.value] = [shared["timed"](next_case) for _ in logic.cases[1:]]
        assert logic.case == logic.cases[-1], panel.message.text
    return times


def inside_slicer() -> None:
    import slicer

    folder = Path(os.environ[FOLDER])
    try:
        (folder / "times.json").write_text(json.dumps(time_cases(folder / "study")), encoding="utf-8")
    except Exception:
        traceback.print_exc()
    slicer.util.exit()


def main() -> int:
    parser = argparse.ArgumentParser(description="Time opening the next case of a reader study, in each layout.")
    parser.add_argument("study", type=Path, metavar="STUDY", help="a folder from `btrsuper assemble-review`")
    study, module = parser.parse_args().study, SCRIPT.parents[2] / "BTRSuper"
    if not (study / "study.json").is_file():
        parser.error(f"{study} is not a reader study")
    if not (command := shared["slicer_command"](SCRIPT, "--additional-module-paths", str(module))):
        parser.error("put Slicer on PATH, or name it in SLICER_EXECUTABLE")
    with TemporaryDirectory() as folder:
        shutil.copytree(study, Path(folder, "study"), ignore=shutil.ignore_patterns("answers"))
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {FOLDER: folder}
        ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if not Path(folder, "times.json").exists():
            sys.exit(f"Slicer did not finish:\n{ran.stdout}{ran.stderr}")
        times = json.loads(Path(folder, "times.json").read_bytes())
    for name, values in times.items():
        verdict = f"target {TARGET_S} s" + ": MISSED" * (max(values) > TARGET_S)
        print(f"{name:10} median {statistics.median(values):.2f} s, slowest {max(values):.2f} s; {verdict}")
    return int(max(map(max, times.values())) > TARGET_S)


if __name__ == "__main__":
    if FOLDER in os.environ:
        import qt

        qt.QTimer.singleShot(0, inside_slicer)
    else:
        sys.exit(main())
