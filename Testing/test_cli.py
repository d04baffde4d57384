import json
import os
import subprocess
import sys

import pytest

from btrsuper.apps.cli import main


def test_the_demo_finds_what_it_built(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    printed, progress = capsys.readouterr()
    assert "SYNTHETIC" in printed and "[3/6] Segmenting" in progress
    for name in ("findings.txt", "report.html", "vasari.csv"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "SYNTHETIC" in text and "automatic draft, for research use" in text

    result = json.loads((tmp_path / "result.json").read_bytes())
    [lesion] = result["lesions"]
    assert (result["format"], lesion["side"], lesion["location"]) == (2, "right", "frontal")
    assert lesion["size_mm"] == pytest.approx({"ap": 40, "tv": 32, "cc": 28}, abs=2)
    assert result["volumes_ml"]["whole"] == pytest.approx(62, rel=0.1)
    assert (result["midline"]["shift_mm"], result["midline"]["direction"]) == (pytest.approx(7, abs=0.5), "leftward")


def test_metadata_passes_through_and_a_redraft_keeps_it(synthetic, tmp_path, capsys):
    mask, out = str(synthetic / "synthetic_true_mask.nii.gz"), str(tmp_path / "résultat 1")
    about = ["--name", "Zoë", "--age", "61", "--sex", "F", "--idh", "wild type", "--mgmt", "methylated"]
    assert main(["analyze", str(synthetic), "-o", out, "--mask", mask, "-q", *about]) == 0
    assert capsys.readouterr().err == ""
    assert main(["redraft", out, "F16=no", "shift_mm=9"]) == 0
    findings = (tmp_path / "résultat 1/findings.txt").read_text(encoding="utf-8")
    for expected in ("Patient: Zoë", "Age: 61", "IDH: wild type", "no haemorrhage", "9 mm of leftward"):
        assert expected in findings


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "absent is not a folder"),
        (["{study}", "--mask", "absent.nii"], "absent.nii does not exist"),
        ([], "No images were given"),
        (["--t1", "{study}/synthetic_t1.nii.gz", "--ct", "{study}/synthetic_t2.nii.gz"], "on its own"),
        (["{study}", "--age", "old"], "age cannot be 'old'"),
        (["{study}", "--labels", "1=edema"], "add --mask"),
        (["{study}", "--weights", "{study}/synthetic_t1.nii.gz"], "not a BTRSuper weights file"),
    ],
)
def test_bad_input_exits_2_with_one_sentence_and_no_result(synthetic, tmp_path, capsys, arguments, cause):
    arguments = [argument.format(study=synthetic) for argument in arguments]
    assert main(["analyze", "-q", "-o", str(tmp_path / "out"), *arguments]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message and "; " in message
    assert not (tmp_path / "out").exists()


def test_help_and_redrafting_do_not_import_torch():
    code = "import sys, btrsuper.apps.cli; assert 'numpy' not in sys.modules; "
    code += "import btrsuper.workflow.redraft; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


@pytest.mark.parametrize(("weights", "noted"), [([], True), (["--weights", "nnunet-model"], False)])
def test_mirror_is_said_to_be_idle_unless_the_model_is_an_nnunet(tmp_path, capsys, weights, noted):
    main(["analyze", str(tmp_path), "-o", str(tmp_path / "out"), "--mirror", *weights])
    assert ("--mirror changes nothing" in capsys.readouterr().err) == noted


def test_a_read_only_output_folder_is_refused_before_anything_is_read(tmp_path, capsys):
    (tmp_path / "t1.nii").write_text("would be refused as damaged")
    (out := tmp_path / "out").mkdir(0o500)
    if os.access(out, os.W_OK):
        pytest.skip("this user can write anywhere")
    assert main(["analyze", str(tmp_path), "-o", str(out)]) == 2 and "read-only" in capsys.readouterr().err
