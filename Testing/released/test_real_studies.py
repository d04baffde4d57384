"""Today's text and tables beside the release's, for real studies. BTRSUPER_COMPARED says for how many."""

import os
import subprocess
import sys

from released_code import ROOT


def test_the_text_and_tables_of_validation_studies_are_the_releases(real_data, release, tmp_path):
    studies = sorted((real_data / "validation").iterdir())[: int(os.environ.get("BTRSUPER_COMPARED", "1"))]
    command = [sys.executable, ROOT / "Scripts/evaluation/compare_release.py", release.root, *studies, "-o", tmp_path]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.count("the same") == len(studies) > 0
