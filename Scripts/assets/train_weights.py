"""Train the tumour weights on the public collections, each with what its masks outline.

    python Scripts/assets/train_weights.py DATA OUT [options of `btrsuper train`]

It links the training studies into OUT/studies, and runs `btrsuper train` on them.
"""

import argparse
import json
import sys
from pathlib import Path

from btrsuper.apps.cli import main as btrsuper
from btrsuper.training.examples import COLLECTION, REPORT

HELD_OUT = ("BTP-03", "BTP-10", "BTP-11", "MS-cross-19", "MS-long-19", "MS-tabriz-105465", "siemens-shading")
SHARE_ALIKE = ("ISLES22-0009",)  # its licence allows no limit to non-commercial use, which the other data needs
COLLECTIONS = {  # the patterns of its studies' folders, and its collection.json
    "prepared": (("train/*",), {"weight": 1.5}),
    "hospital": (("hospital/train/*",), {"drawn": "whole"}),
    "treated": (("followup/BTP-*/*",), {"drawn": "enhancing", "weight": 2}),
    "no-tumour": (("no-tumour/*", "no-tumour/*/*"), {"weight": 2.5}),
}
NORMAL_REPORT = "No mass is seen."


def arrange(data: Path, name: str, root: Path) -> None:
    patterns, collection = COLLECTIONS[name]
    root.mkdir(parents=True, exist_ok=True)
    (root / COLLECTION).write_text(json.dumps(collection), encoding="utf-8")
    for study in sorted(path for pattern in patterns for path in data.glob(pattern)):
        scans = sorted(study.glob("*.nii*"))
        if not scans or set(study.parts) & {*HELD_OUT, *SHARE_ALIKE}:
            continue
        folder = root / (f"{study.parent.name}-{study.name}" if study.name.isdecimal() else study.name)
        folder.mkdir(exist_ok=True)
        for scan in scans:
            (folder / scan.name).unlink(missing_ok=True)
            (folder / scan.name).symlink_to(scan.absolute())
        if name == "no-tumour":
            (folder / REPORT).write_text(NORMAL_REPORT, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    given = parser.parse_args()

    roots = [given.out / "studies" / name for name in COLLECTIONS]
    for root in roots:
        arrange(given.data, root.name, root)
    slices = sorted((given.data / "slices" / "meningioma" / "images").glob("train_*"))
    fixed = ["--hold-out", "0.1", "--pretraining", "0", "--report-labels", "--rounds", "1", "--loss", "report=0"]
    arguments = ["train", *roots, "-o", given.out, *fixed, *given.options, "--meningiomas", *slices]
    return btrsuper(list(map(str, arguments)))


if __name__ == "__main__":
    sys.exit(main())
