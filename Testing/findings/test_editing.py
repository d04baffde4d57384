import json
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from btrsuper import InputError, Result, draft_findings, override, redraft
from btrsuper.errors import Code
from btrsuper.findings.edit_keys import EditKey
from btrsuper.findings.registry import FINDINGS, OF_A_LESION
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import Number
from phantoms import RING, metastases, result_of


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


def any_value(finding):
    values = finding.values
    if isinstance(values, Number):
        return st.integers(0, 40)
    return st.sampled_from(values.categories)


any_edit = st.sampled_from(FINDINGS).flatmap(
    lambda finding: st.tuples(
        st.sampled_from([finding.key, *(f"lesion{id}.{finding.key}" for id in (1, 2, 5) if finding in OF_A_LESION)]),
        any_value(finding),
    )
)


@settings(max_examples=150)
@given(st.lists(any_edit, max_size=8))
def test_any_edit_of_any_lesion_is_refused_or_holds_and_can_be_stored_and_undone(edits):
    result = automatic = result_of(*metastases(6))
    for key, value in edits:
        try:
            result = override(result, {key: value})
        except InputError as error:
            assert error.code is Code.BAD_EDIT
            continue
        edit = EditKey.parse(key)
        given = edit.finding.of(Subject(result, (edit.lesion or 1) - 1)).value
        assert given == edit.checked(value) or edit.finding.pool, key
    for volumes in (result.volumes_ml, *(lesion.volumes_ml for lesion in result.lesions)):
        parts = volumes.enhancing, volumes.non_enhancing, volumes.enclosed_necrosis
        assert None in parts or sum(parts) == pytest.approx(volumes.core, abs=0.02)
        assert volumes.edema is None or volumes.core + volumes.edema == pytest.approx(volumes.whole, abs=0.02)
    assert not re.search(r"None|  |\ba [aeiou]", result.text)
    assert Result.from_json(result.as_json(), "it") == result
    assert override(result, dict.fromkeys(result.overrides)) == automatic


def test_an_edit_of_one_of_several_lesions_is_not_said_of_another():
    text = override(result_of(*metastases(2)), {"lesion2.F23": "yes", "lesion2.F16": "no"}).text
    first, second = text.split("The second lesion")
    assert "In another lesion, enhancing tissue crosses the midline." in first and "haemorrhage" not in first
    assert "There is no haemorrhage." in second and "haemorrhage in the other lesions" in second


def test_a_key_for_a_lesion_that_is_not_there_or_for_the_study_is_refused():
    for key, cause in (("lesion4.F2", "no lesion 4; choose from 1"), ("lesion1.shift_mm", "describes the study")):
        with pytest.raises(InputError, match=cause):
            override(result_of(RING), {key: "left" if "F2" in key else 3})


def test_confirming_a_value_changes_nothing_else():
    automatic = result_of(RING)
    edited = override(automatic, {key: automatic.vasari[key].value for key in ("F1", "F2", "F5", "F7", "F11", "F14")})
    assert (edited.volumes_ml, edited.dominant.lobes, edited.dominant.rano) == (
        automatic.volumes_ml,
        automatic.dominant.lobes,
        automatic.dominant.rano,
    )
    assert override(automatic, {"shift_mm": automatic.midline.shift_mm}).midline.profile == automatic.midline.profile
