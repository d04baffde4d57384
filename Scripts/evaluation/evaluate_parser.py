"""The report parser on RadGenome: sizes, compartment and speed, on reports that the rules were not tuned on.

A report's true size is its largest "a*b*c", found by a pattern of this script's own. Its true compartment is its
collection's (meningioma or metastasis), which the parser never sees.
"""

import argparse
import hashlib
import re
import time
from itertools import cycle, islice
from pathlib import Path

from btrsuper.language.parsing import Compartment, parse_report, read_reports

COMPARTMENTS = {"MEN": Compartment.EXTRA_AXIAL, "MET": Compartment.INTRA_AXIAL}
# Gliomas that were read, with their findings for single sequences, while the rules were written.
READ = (
    "00012-000",
    "00184-000",
    "00187-000",
    "00430-000",
    "00456-000",
    "00590-000",
    "00683-001",
    "00725-001",
    "00772-000",
)


def for_tuning(case: str) -> bool:
    return hashlib.sha256(case.encode()).digest()[0] % 2 == 0 or case.removeprefix("BraTS-GLI-") in READ


def written_size_mm(text: str) -> list[float] | None:
    boxes = re.findall(r"([\d.]+)\D{1,6}?([\d.]+)\D{1,6}?([\d.]*\d) ?(mm|cm|milli|centi)", text)
    sizes = [[float(side) * (10 if unit[0] == "c" else 1) for side in box] for *box, unit in boxes]
    return max(sizes, key=max, default=None)


def figures(reports: dict[str, str]) -> dict[str, tuple[int, int]]:
    cues = {case: parse_report(text) for case, text in reports.items()}
    sizes = {case: written_size_mm(text) for case, text in reports.items()}
    exact = [cues[case].largest_size_mm == size for case, size in sizes.items() if size]
    unsized = [cues[case].largest_size_mm is None for case, size in sizes.items() if not size]
    pairs = [(cues[case].compartment, true) for case in cues for name, true in COMPARTMENTS.items() if name in case]
    right = [found == true for found, true in pairs if found]
    return {
        "size exact": (sum(exact), len(exact)),
        "no size where none is written": (sum(unsized), len(unsized)),
        "compartment stated": (len(right), len(pairs)),
        "compartment right": (sum(right), len(right)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="RadGenome's global findings, as {id: text}")
    reports = {case: str(text) for case, text in read_reports(parser.parse_args().reports).items()}
    for title, tuning in (("tuning", True), ("held out", False)):
        part = {case: text for case, text in reports.items() if for_tuning(case) == tuning}
        print(f"{title}: {len(part)} reports")
        for name, (count, total) in figures(part).items():
            print(f"  {name:32}{count:4} of {total:<4}{count / max(total, 1):7.1%}")
    start = time.process_time()
    for text in islice(cycle(reports.values()), 1000):
        parse_report(text)
    print(f"1,000 reports: {time.process_time() - start:.2f} s of CPU time")


if __name__ == "__main__":
    main()
