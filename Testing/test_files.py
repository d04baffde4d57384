import subprocess
import sys

import pytest

from btrsuper.files import finish_moving


def test_a_kill_while_writing_leaves_the_earlier_files_whole(tmp_path):
    (tmp_path / "result.json").write_text("earlier")
    code = """
import sys, pathlib
from btrsuper.files import staged
with staged(pathlib.Path(sys.argv[1])) as scratch:
    (scratch / "result.json").write_text("lat")
    (scratch / "findings.txt").write_text("half")
    print(flush=True)
    input()
"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        run.kill()
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {"result.json": "earlier"}


@pytest.mark.parametrize("moves", range(9))
def test_a_kill_between_any_two_moves_never_mixes_two_results(tmp_path, moves):
    for name in ("result.json", "findings.txt", "vasari.csv", "midline.nii.gz"):
        (tmp_path / name).write_text("earlier")
    code = """
import itertools, os, pathlib, sys
from btrsuper.files import staged
count = itertools.count()
def watch(event, arguments):
    if event in ("os.rename", "os.remove") and next(count) == int(sys.argv[2]):
        os._exit(9)
with staged(pathlib.Path(sys.argv[1]), ["midline.nii.gz"]) as scratch:
    for name in ("result.json", "findings.txt", "vasari.csv"):
        (scratch / name).write_text("later")
    sys.addaudithook(watch)
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path, str(moves)]).returncode == 9

    def found():
        return sorted(path.read_text() for path in tmp_path.iterdir() if path.is_file())

    whole = ["later"] * 3 if moves else ["earlier"] * 4
    assert len(set(found())) <= 1
    assert not (tmp_path / "result.json").exists() or found() in (whole, ["earlier"] * 4)
    finish_moving(tmp_path)
    assert found() == whole
