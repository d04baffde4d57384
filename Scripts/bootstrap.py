"""Set up .venv in the checkout, then run the demo or every check. It needs nothing but Python 3.11 or later."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
TESTED_TORCH = "torch==2.13.0; sys_platform != 'darwin' or platform_machine != 'x86_64'"
# The tests compare with these. Their own requirements bring a torchvision that a CPU build of torch cannot load.
NNUNET = ("nnunetv2==2.8.1", "dynamic-network-architectures==0.4.4")
CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))


def run(program: str, *arguments: str, folder: Path | None = ROOT) -> None:
    if status := subprocess.run([PROGRAMS / program, *arguments], cwd=folder).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["demo", "test"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to `btrsuper demo` or pytest")
    options = parser.parse_args()

    if not any(PROGRAMS.glob("pip*")):
        venv.create(PROGRAMS.parent, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing into {PROGRAMS.parent}", flush=True)
    run("python", "-m", "pip", "install", "--quiet", TESTED_TORCH, "-e", ".[dev]" if options.job == "test" else ".")
    if options.job == "demo":
        run("btrsuper", "demo", *options.arguments, folder=None)
    else:
        run("python", "-m", "pip", "install", "--quiet", "--no-deps", *NNUNET)
        for check in CHECKS:
            run(*check)
        run("python", "-m", "compileall", "-q", "BTRSuper")  # once, for the many processes that the tests start
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test files share the cores instead
        run(
            "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", "-m", "not slow", *options.arguments
        )


if __name__ == "__main__":
    main()
