"""Time the whole job from a cold start beside ANTs SyN registration alone, on one study. Run it on an idle machine.

SyN is the step that VASARI-auto needs before it can start: the T1 registered to the template on the usual 1 mm MNI
grid, with antspyx's defaults. Only that call is timed, not starting Python, importing ANTs or reading the files.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from btrsuper.anatomy.atlas import template
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.study import find_sequences
from btrsuper.imaging.volume import Grid
from btrsuper.imaging.writing import write_volume
from btrsuper.vocabulary import Sequence

MNI_GRID = Grid.spanning((-91.5, -126.5, -72.5), (90.5, 91.5, 109.5), 1.0)
SYN = """
import sys, time, ants
fixed, moving = (ants.image_read(path) for path in sys.argv[1:3])
started = time.perf_counter()
ants.registration(fixed, moving, type_of_transform="SyN", outprefix=sys.argv[3])
print(time.perf_counter() - started)
"""


def run(*command: str | Path) -> tuple[float, float, str]:
    """Seconds, peak memory in GB, and what it printed."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[:4]} failed")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("--ants-python", default=sys.executable, help="a Python that has antspyx (default: this one)")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    ours, theirs = [], []
    with TemporaryDirectory() as folder:
        fixed, t1 = Path(folder) / "template.nii", Path(find_sequences(options.study)[Sequence.T1])
        write_volume(resample(template(), MNI_GRID), fixed)
        for repeat in range(options.repeats):
            out = Path(folder) / str(repeat)
            ours.append(
                run(sys.executable, "-m", "btrsuper", "analyze", options.study, "-o", out, "--device", "cpu", "-q")[:2]
            )
            _, memory_gb, printed = run(options.ants_python, "-c", SYN, fixed, t1, out / "syn")
            theirs.append((float(printed.split()[-1]), memory_gb))
    medians = []
    for name, runs in (("btrsuper analyze", ours), ("ANTs SyN alone", theirs)):
        seconds, memory_gb = zip(*runs, strict=True)
        medians.append(statistics.median(seconds))
        print(f"{name:18} {medians[-1]:5.1f} s ({min(seconds):.1f} to {max(seconds):.1f}), {max(memory_gb):.2f} GB")
    print(f"{medians[1] / medians[0]:.1f} times faster on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
