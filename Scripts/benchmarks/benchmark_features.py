"""Time each feature on each study, as a command and in warm Python. Run it on an idle machine."""

import argparse
import csv
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import BTRSUPER, run

import btrsuper
from btrsuper.outputs import folder as documents

COHORT_CASES = 4


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def features(study: Path, folder: Path) -> dict[str, float]:
    out, listed = folder / "out", folder / "cases.csv"
    mask, findings = out / documents.SEGMENTATION, out / documents.FINDINGS
    with listed.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "study"), *((case, study.absolute()) for case in range(COHORT_CASES))])
    taken, memory_gb, _ = run(*BTRSUPER, "analyze", study, "-o", out, "-q")
    return {
        "`analyze`": taken,
        "its peak memory, GB": memory_gb,
        "`analyze --mask`": run(*BTRSUPER, "analyze", study, "-o", folder / "masked", "--mask", mask, "-q")[0],
        "`redraft`": run(*BTRSUPER, "redraft", out, "F16=no")[0],
        "`check-report`": run(*BTRSUPER, "check-report", out, findings)[0],
        "`cohort` of four, a case": run(*BTRSUPER, "cohort", listed, "-o", folder / "cohort", "-q")[0] / COHORT_CASES,
        "`analyze()`": seconds(lambda: btrsuper.analyze(study, folder / "python")),
        "`redraft()`": seconds(lambda: btrsuper.redraft(out, {"F16": "yes"})),
        "`check_report()`": seconds(
            lambda: btrsuper.check_report(btrsuper.Result.load(out), findings.read_text(encoding="utf-8"))
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, nargs="+")
    studies, columns = parser.parse_args().studies, []
    btrsuper.check_report(btrsuper.analyze(studies[0]), "No mass.")  # warms this process
    for study in studies:
        with TemporaryDirectory() as folder:
            columns.append(features(study, Path(folder)))
    print("| Seconds |", *(f"{study.name} |" for study in studies))
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name]:.2f} |" for column in columns))


if __name__ == "__main__":
    main()
