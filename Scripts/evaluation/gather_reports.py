"""The published reports of the development studies, under their folder names, for `--reports`."""

import argparse
import csv
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with cases.csv, reports/radgenome.json and textbrats.json")
    data = parser.parse_args().data
    sources = {
        name: json.loads((data / "reports" / f"{name}.json").read_bytes()) for name in ("textbrats", "radgenome")
    }
    with (data / "cases.csv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file))
    # RadGenome comes last and so wins: only it has sizes.
    reports = {
        case["case"]: texts[key] for name, texts in sources.items() for case in cases if (key := case[f"{name}_id"])
    }
    print(json.dumps(reports, indent=1))


if __name__ == "__main__":
    main()
