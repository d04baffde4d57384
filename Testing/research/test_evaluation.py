import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import btrsuper
from btrsuper.apps.cli import main
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.reading import read_image
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.research.evaluation import run
from btrsuper.research.evaluation.records import CaseScore, Model
from btrsuper.research.evaluation.summary import summarise
from btrsuper.research.evaluation.truth import drawn_regions
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.models import Segmenter
from btrsuper.segmentation.outcome import Prediction
from btrsuper.workflow import examination
from btrsuper.workflow.inputs import Inputs
from remembering import remembered

SPECK = np.s_[40:50, 80:90, 60:70]  # on the head's grid: 1 mL in the hemisphere that has no tumour


@pytest.fixture(scope="module")
def truth(synthetic):
    return read_image(synthetic / "synthetic_true_mask.nii.gz").volume


@pytest.fixture(scope="module", autouse=True)
def one_head():
    """Every study here has the same scans, so each choice among them is prepared once."""
    with pytest.MonkeyPatch.context() as patched:
        prepare = remembered(examination.prepare_head, lambda study: list(map(str, study.images)))
        patched.setattr(examination, "prepare_head", prepare)
        patched.setattr(examination, "find_outlines", remembered(examination.find_outlines, lambda head, on: 0))
        yield


@pytest.fixture
def known_models(truth, tmp_path, monkeypatch):
    """The paths of a model that draws the truth, and of one that adds an enhancing speck."""

    def load(path, mirror):
        def predict(head, device):
            labels = resample_labels(truth.moved(head.alignment.world_to_head), head.brain.grid).array.astype(np.uint8)
            if path.name == "speck":
                labels[SPECK] = 3
            return Prediction(Segmentation(labels, head.brain.affine, LabelScheme()), [])

        return Segmenter(predict, tuple(Sequence), LabelScheme(), path.name)

    monkeypatch.setattr(run, "load_segmenter", load)
    paths = [tmp_path / name for name in ("exact", "speck")]
    for path in paths:
        path.touch()
    return paths


def add_study(folder, synthetic, mask=None, scans=("t1c", "flair")):
    folder.mkdir(parents=True)
    for name in scans:
        shutil.copy(synthetic / f"synthetic_{name}.nii.gz", folder / f"{name}.nii.gz")
    if mask is not None:
        write_volume(mask.with_array(mask.array.astype(np.uint8)), folder / "mask.nii.gz")


def test_two_models_side_by_side_on_every_kind_of_mask(synthetic, truth, known_models, tmp_path, capsys):
    root, out = tmp_path / "studies", tmp_path / "out"
    add_study(root / "a" / "1", synthetic, truth.tight())  # stored cropped, which must not hide the speck
    add_study(root / "a" / "2", synthetic, truth.with_array(truth.array > 0))
    add_study(root / "b" / "1", synthetic, truth.with_array(truth.array * 0))
    add_study(root / "b" / "2", synthetic)
    far = np.eye(4)
    far[0, 3] = 150
    add_study(root / "other", synthetic, truth.tight().moved(far))
    weights = [argument for path in known_models for argument in ("--weights", str(path))]
    assert main(["evaluate", str(root), "-o", str(out), *weights, "-q"]) == 1
    printed, progress = capsys.readouterr()
    assert "3 scored, 2 refused" in printed and "speck minus exact" in printed and not progress

    stored = json.loads((out / "evaluation.json").read_bytes())
    rows = {(row["case"], row["weights"], row["region"]): row for row in stored["cases"]}
    assert {region for case, _, region in rows if case == "a_2"} == {"whole"}
    for region, labels in {"whole": (1, 2, 3), "core": (1, 3), "enhancing": (3,)}.items():
        true_ml = np.isin(truth.array, labels).sum() * truth.grid.voxel_ml
        exact, speck, healthy = rows["a_1", "exact", region], rows["a_1", "speck", region], rows["b_1", "speck", region]
        assert (exact["dice"], exact["hd95_mm"], exact["false_finds"]) == (1, 0, 0)
        assert exact["true_ml"] == exact["found_ml"] == pytest.approx(true_ml, abs=1e-3)
        assert speck["dice"] == pytest.approx(2 * true_ml / (2 * true_ml + 1), abs=1e-3)
        assert (speck["lesion_dice"], speck["false_finds"], speck["false_finds_ml"]) == (0.5, 1, 1)
        assert (healthy["dice"], healthy["lesions"], healthy["false_finds"]) == (0, 0, 2)
    reasons = {row["case"]: row["reason"] for row in stored["refused"]}
    assert "has no mask" in reasons["b_2"] and "outside the brain" in reasons["other"]
    for name in ("cases", "lesions", "means", "sensitivity", "differences", "refused"):
        with (out / f"{name}.csv").open(encoding="utf-8") as file:
            assert len(list(csv.DictReader(file))) == len(stored[name]) > 0
    page = (out / "evaluation.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/jpeg') == 9 and page.index("b_1: ") < page.index("a_1: ")


def test_only_what_both_the_mask_and_the_scans_show_is_scored(synthetic, truth, known_models, tmp_path):
    root = tmp_path / "studies"
    add_study(root / "patient" / "visit", synthetic, truth.with_array(truth.array == 3))
    with pytest.raises(btrsuper.InputError, match=r"only the region whole, .* on T1c; .* --labels 1=enhancing"):
        btrsuper.evaluate(root, known_models[0], sequences="t1c")
    (root / "dataset.json").write_text(json.dumps({"labels": {"background": 0, "enhancing tumour": 1}}))
    [score] = btrsuper.evaluate(root, known_models[0], sequences=["T1c"]).cases
    assert (score.region, score.sequences, score.dice) == ("enhancing", "t1c", 1)


@pytest.mark.parametrize(
    ("labels", "regions"),
    [
        ("1=enhancing", "enhancing"),
        ("1=whole,2=cavity", "whole cavity"),
        ("1=necrosis,2=enhancing", "core enhancing"),
        ("1=necrosis,2=edema,3=enhancing,4=cavity", "whole core enhancing cavity"),
    ],
)
def test_a_region_is_drawn_if_each_of_its_parts_has_a_label(labels, regions):
    assert drawn_regions(parse_label_map(labels), "--labels") == regions.split()


def test_the_bundled_weights_are_scored_on_the_segmentation_that_analyze_measures(synthetic, tmp_path):
    add_study(tmp_path / "one", synthetic)
    own = Inputs(tmp_path / "one").examination()
    write_volume(own.segmentation.moved(own.head.alignment.head_to_world), tmp_path / "one" / "seg.nii.gz")
    scores = btrsuper.evaluate(tmp_path, "bundled").cases
    assert {"whole", "core", "enhancing"} <= {score.region for score in scores if score.true_ml > 1}
    assert {score.dice for score in scores} == {1}


def test_verdicts_are_paired_by_case_and_know_which_way_is_better():
    blank = CaseScore("", "old", Region.WHOLE, "flair", 0, 0, 0, 0, 0, 0, 1, 0, 0, 0)
    old = [replace(blank, case=str(case), dice=case / 10, hd95_mm=case) for case in range(8)]
    new = [replace(one, weights="new", dice=one.dice + 0.01, hd95_mm=one.hd95_mm + 1) for one in reversed(old[1:])]
    differences = summarise([Model("old", ""), Model("new", "")], old + new, [], []).differences
    found = {one.metric: (one.cases, round(one.difference, 6), one.verdict) for one in differences}
    assert found["dice"] == (7, 0.01, "better") and found["hd95_mm"] == (7, 1, "worse")
    assert found["false_finds"] == (7, 0, "no clear difference")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--weights", "absent"], "absent does not exist"),
        (["--weights", "bundled", "--weights", "bundled"], "given twice"),
        (["--sequences", "t1c,dwi"], "not a list of sequences"),
        (["--labels", "1=edema"], "make up no whole tumour"),
        ([], "Every study was refused, beginning with one"),
    ],
)
def test_bad_input_exits_2_with_one_sentence_and_no_result(synthetic, tmp_path, capsys, arguments, cause):
    add_study(tmp_path / "studies" / "one", synthetic)
    assert main(["evaluate", str(tmp_path / "studies"), "-o", str(tmp_path / "out"), "-q", *arguments]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message and "; " in message
    assert not (tmp_path / "out").exists()


def test_a_table_of_the_users_is_not_overwritten(synthetic, tmp_path):
    add_study(tmp_path / "one", synthetic)
    (tmp_path / "cases.csv").write_text("case,study\none,one\n")
    with pytest.raises(btrsuper.InputError, match=r"cases\.csv is an input"):
        btrsuper.evaluate(tmp_path / "cases.csv", out=tmp_path)
    with pytest.raises(btrsuper.InputError, match=r"cases\.csv was not written by BTRSuper"):
        btrsuper.evaluate(tmp_path, out=tmp_path)
