import subprocess
import sys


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
