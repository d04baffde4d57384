"""Set results beside radiologists' statements and BTReport's published shifts.

RESULTS holds one output folder per case. DATA holds cases.csv, reports/ and tables/btreport_features.csv.
"""

import argparse
import csv
import json
import re
from pathlib import Path

import numpy as np

from btrsuper.schema.result import Result
from btrsuper.schema.terms import Direction, Side


def table(path: Path, key: str) -> dict[str, dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()

    cases, peer = table(options.data / "cases.csv", "case"), table(options.data / "tables/btreport_features.csv", "id")
    reports = json.loads((options.data / "reports/radgenome.json").read_bytes())
    results = {path.parent.name: Result.load(path) for path in sorted(options.results.glob("*/result.json"))}
    differences, away = [], []
    for name, result in results.items():
        midline, ids = result.midline, cases[name]
        theirs = abs(float(peer[ids["brats2023_id"]]["max_midline_shift_mm"])) if ids["brats2023_id"] in peer else None
        said = re.findall(r"[^.,]*midline(?! along)[^.,]*", reports.get(ids["radgenome_id"], ""))
        if midline.maximum and theirs is not None:
            differences.append(abs(midline.maximum.shift_mm - theirs))
        if midline.shift_mm and midline.shift_mm >= 3 and result.dominant.side in (Side.LEFT, Side.RIGHT):
            away.append((midline.direction is Direction.RIGHTWARD) == (result.dominant.side is Side.LEFT))
        if theirs is not None or said:
            peak = midline.maximum and midline.maximum.shift_mm
            print(
                f"{name:22} {midline.shift_mm!s:>5} {midline.direction!s:10} 3D {peak!s:>5}  BTReport {theirs!s:>5}",
                *said,
            )
    print(f"{len(results)} results; shift not assessed in {sum(r.midline.shift_mm is None for r in results.values())}")
    print(
        f"3D maximum against BTReport's: median difference {np.median(differences):.1f} mm in {len(differences)} cases"
    )
    print(f"Shifts of 3 mm or more point away from a one-sided dominant lesion in {sum(away)} of {len(away)}")


if __name__ == "__main__":
    main()
