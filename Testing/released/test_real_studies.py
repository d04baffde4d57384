"""Today's result on the release's weights beside the release's own, for a real study in which it had no fault."""

import pytest

from btrsuper import Result, analyze

CASE = "BraTS2021_01476"


def test_a_plain_study_reads_as_it_did_in_the_release(real_data, release, tmp_path):
    release.btrsuper("analyze", real_data / "validation" / CASE, "-o", tmp_path)
    its_weights = release.modules / "btrsuper/data/weights/btrsuper.safetensors"
    then, now = Result.load(tmp_path), analyze(real_data / "validation" / CASE, weights=its_weights)
    assert now.volumes_ml.whole == pytest.approx(then.volumes_ml.whole, rel=1e-3)
    assert {key: row.value for key, row in now.vasari.items()} == {key: row.value for key, row in then.vasari.items()}
    assert now.dominant.size_mm == then.dominant.size_mm and now.midline.direction == then.midline.direction
    assert now.midline.shift_mm == pytest.approx(then.midline.shift_mm, abs=0.5)
