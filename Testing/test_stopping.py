"""What the command says, in place of a traceback, when the system gets in its way."""

import os
import subprocess
import sys

import pytest

from btrsuper.apps.cli import main


@pytest.mark.parametrize(
    "command",
    [
        "analyze loop -o out",
        "analyze study -o out",
        "analyze --t1 study/t1.nii.gz -o out",
        "cohort loop -o out",
        "cohort study -o loop",
        "assemble-review study -o loop",
        "summarize-review loop loop -o loop",
        "parse-reports loop -o cues.json",
        "survival loop -o out",
    ],
)
def test_a_loop_of_links_is_named(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    for link in (tmp_path / "loop", tmp_path / "study" / "t1.nii.gz"):
        link.symlink_to(link)
    assert main([*command.split()]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert message.startswith("btrsuper: ") and ("loop" in message or "t1.nii.gz" in message)


def test_ctrl_c_gives_one_sentence(monkeypatch, capsys):
    def interrupted(path):
        raise KeyboardInterrupt

    monkeypatch.setattr("btrsuper.language.parsing.read_reports", interrupted)
    assert main(["parse-reports", "reports.csv", "-o", "cues.json"]) == 130
    assert capsys.readouterr().err == "btrsuper: Interrupted; run the command again to finish.\n"


def test_signs_that_a_code_page_lacks_are_spelt_out(tmp_path):
    (tmp_path / "a.txt").write_text("A mass.")
    done = subprocess.run(
        [sys.executable, "-m", "btrsuper", "parse-reports", tmp_path / "a.txt", "-o", tmp_path / "≥5 × 脳.json"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"") and ">=5 × \\u8133.json" in done.stdout.decode("cp1252")
