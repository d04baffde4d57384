import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from btrsuper import Result

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_package_runs_the_main_job(source, synthetic, tmp_path):
    def run(*arguments, **options):
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True, stdout=subprocess.PIPE, **options)

    if source == "wheel":
        run("-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT)
        [package] = tmp_path.glob("btrsuper-*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a checkout")
    run("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", package)

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path).encode() in run("-c", "import btrsuper; print(btrsuper.__file__)", env=environment).stdout
    run("-m", "btrsuper", "analyze", synthetic, "-o", "out", env=environment)
    assert Result.load(tmp_path / "out").lesions[0].side == "right"
    assert len(list((tmp_path / "site").glob("btrsuper/data/*/NOTICE.txt"))) == 5
