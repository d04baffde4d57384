import json
import shutil

import pytest

from btrsuper import InputError, Result, draft_findings, override, redraft
from phantoms import RING, result_of


def test_overrides_are_marked_saved_whole_and_undone(tmp_path):
    automatic = result_of(RING)
    edited = override(override(automatic, {"f2": " Left "}), {"F16": True, "F3": "vision, motor", "F29": "52 mm"})
    assert [edited.vasari[key].value for key in ("F2", "F3", "F16", "F29")] == ["left", ["motor", "vision"], "yes", 52]
    assert (edited.vasari["F2"].status, edited.lesions[0].side, edited.automatic) == ("edited", "left", automatic)
    findings = draft_findings(edited)
    assert "There is haemorrhage." in str(findings) and "haemorrhage" not in findings.not_assessed.text

    edited.save(tmp_path / "result.json")
    assert Result.load(tmp_path) == edited
    assert override(Result.load(tmp_path), dict.fromkeys(edited.overrides)) == automatic


@pytest.mark.parametrize("order", [1, -1])
def test_a_ruler_sets_shift_and_direction_whichever_end_comes_first(order):
    midline = override(result_of(RING), {"ruler": [(0, 4, 12), (6, 4, 12)][::order]}).midline
    assert (midline.shift_mm, midline.direction, midline.status) == (6, "rightward", "edited")


def test_a_typed_shift_replaces_the_ruler():
    ruled = override(result_of(RING), {"ruler": [(0, 4, 12), (6, 4, 12)]})
    typed = override(ruled, {"shift_mm": 2, "direction": "leftward"})
    assert typed.midline.ruler is None
    assert "There is 2 mm of leftward midline shift" in str(draft_findings(typed))


def test_ventricles():
    edited = override(result_of(RING), {"effaced": "right frontal horn, fourth ventricle", "enlarged": "yes"})
    draft = str(draft_findings(edited))
    assert "effacement of the frontal horn of the right lateral ventricle and of the fourth ventricle" in draft
    assert "The lateral ventricles are enlarged" in draft


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"F31": "yes"}, "cannot be overridden"),
        ({"F2": "top"}, "choose from right"),
        ({"F3": "none, motor"}, "one or the other"),
        ({"F29": "nan"}, "millimetres"),
        ({"shift_mm": -3}, "millimetres"),
        ({"shift_mm": 6}, "has a direction"),
        ({"ruler": [1, 2]}, "two points"),
        ({"F5": "none", "F4": "marked"}, "contradicts"),
    ],
)
def test_bad_overrides(changes, cause):
    with pytest.raises(InputError, match=cause):
        override(result_of(RING), changes)


def test_redrafting_rewrites_every_document(synthetic_output, tmp_path):
    out = shutil.copytree(synthetic_output, tmp_path / "out")
    redraft(out, {"F1": "parietal"})
    for name in ("findings.txt", "report.html", "vasari.csv", "features.csv", "result.json"):
        assert "parietal" in (out / name).read_text(encoding="utf-8")
    redraft(out, {"F1": None})
    assert all((out / path.name).read_bytes() == path.read_bytes() for path in synthetic_output.iterdir())


def test_other_files_are_not_results(tmp_path):
    for content, cause in (
        ("{", "not a BTRSuper result"),
        ("[]", "not a BTRSuper"),
        (json.dumps({"format": 3}), "newer"),
    ):
        (tmp_path / "result.json").write_text(content)
        with pytest.raises(InputError, match=cause):
            Result.load(tmp_path)
