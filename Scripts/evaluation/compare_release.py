"""Analyse studies with an earlier release and with today's code, and print where their text and tables differ.

    git worktree add /tmp/release COMMIT
    python Scripts/evaluation/compare_release.py /tmp/release VALIDATION/* -o OUT [--masks]

What the release wrote into OUT is kept for the next comparison. Exits 1 if anything differs.
"""

import argparse
import difflib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from btrsuper.formats.recognition import MASK, find_image

TODAY = Path(__file__).resolve().parents[2]
COMPARED = ("findings.txt", "vasari.csv", "features.csv")


def analyse(checkout: Path, study: Path, mask: Path | None, out: Path) -> None:
    """On one thread, since another number of them rounds otherwise."""
    command = [sys.executable, "-m", "btrsuper", "analyze", str(study), "-o", str(out), "--quiet", "--device", "cpu"]
    if mask:
        command += ["--mask", str(mask)]
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve() / "BTRSuper"), "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)


def differences(earlier: Path, now: Path) -> Iterator[str]:
    for name in COMPARED:
        before, after = ((folder / name).read_text(encoding="utf-8").splitlines() for folder in (earlier, now))
        yield from difflib.unified_diff(before, after, f"release/{name}", f"today/{name}", n=0, lineterm="")


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare the text and tables of a release with today's.")
    parser.add_argument("release", type=Path, metavar="RELEASE", help="a checkout of the release")
    parser.add_argument("studies", type=Path, nargs="+", metavar="STUDY")
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder for both versions' outputs")
    parser.add_argument("--masks", action="store_true", help="measure each study's mask instead of running the model")
    options = parser.parse_args()
    if not (options.release / "BTRSuper" / "btrsuper").is_dir():
        parser.error(f"{options.release} is not a checkout of BTRSuper")

    differing = 0
    for study in options.studies:
        mask = find_image(study, MASK) if options.masks else None
        if options.masks and not mask:
            parser.error(f"{study} has no mask")
        earlier, now = (options.out / age / ("mask" if mask else "model") / study.name for age in ("release", "today"))
        if not (earlier / "result.json").exists():
            analyse(options.release, study, mask, earlier)
        analyse(TODAY, study, mask, now)
        lines = list(differences(earlier, now))
        print(f"{study.name}: {'differs' if lines else 'the same'}", *lines, sep="\n", flush=True)
        differing += bool(lines)
    print(f"{differing} of {len(options.studies)} studies differ")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
