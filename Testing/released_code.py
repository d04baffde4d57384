"""The release, taken from the repository's history, so that tests can have it write what users have stored."""

import io
import os
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

COMMIT = "2d6fca3"
ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "Testing" / "released" / "samples"


@dataclass(frozen=True)
class Release:
    """The release's files. Its code runs in another process, since it has the same package names as today's."""

    root: Path

    @property
    def modules(self):
        """The folder of `btrsuper`, `BTRSuperLib` and the Slicer modules."""
        return self.root / "BTRSuper"

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.modules)}

    def python(self, *arguments):
        """What Python prints, with the release in place of today's code."""
        command = [sys.executable, *map(str, arguments)]
        ran = subprocess.run(command, env=self.environment, cwd=self.root, capture_output=True, encoding="utf-8")
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def btrsuper(self, *arguments):
        return self.python("-m", "btrsuper", *arguments)


def unpacked(folder):
    """The release, written into that folder. The test is skipped in a clone that lacks the commit."""
    try:
        archive = subprocess.run(["git", "archive", "--format=zip", "-0", COMMIT], cwd=ROOT, capture_output=True)
    except FileNotFoundError:
        pytest.skip("needs git, to take the release from the history")
    if archive.returncode != 0:
        pytest.skip(f"needs the release, commit {COMMIT}, in the clone's history")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    return Release(Path(folder))
