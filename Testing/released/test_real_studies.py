"""Today's text and tables beside the release's, for real studies. BTRSUPER_COMPARED says for how many."""

import os
import subprocess
import sys

import pytest

from released_code import ROOT

# In the other validation studies the release let a few voxels decide F6 and F22, or called satellites multifocal.
WITHOUT_A_FAULT = (
    "BraTS-GLI-01245-000",
    "BraTS-SSA-00046-000",
    "BraTS-SSA-00120-000",
    "BraTS2021_01476",
    "Brats18_TCIA02_370_1",
)


def test_the_text_and_tables_of_validation_studies_are_the_releases(real_data, release, tmp_path):
    present = [study for name in WITHOUT_A_FAULT if (study := real_data / "validation" / name).is_dir()]
    if not (studies := present[: int(os.environ.get("BTRSUPER_COMPARED", "1"))]):
        pytest.skip(f"needs one of {', '.join(WITHOUT_A_FAULT)} in {real_data / 'validation'}")
    command = [sys.executable, ROOT / "Scripts/evaluation/compare_release.py", release.root, *studies, "-o", tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.count("the same") == len(studies)
