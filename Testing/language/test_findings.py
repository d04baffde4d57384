import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper import InputError, Result, check_report, draft_findings, override
from btrsuper.findings.phrases import places
from btrsuper.findings.registry import VASARI
from btrsuper.schema.terms import Direction, Side
from phantoms import RING, metastases, result_of

NEVER_MEASURED = r"normal\b|unremarkable|herniation|cistern|haemorrhage|diffusion|oedema|glio|metasta"


def text(result):
    return str(draft_findings(result))


def shifted(result, shift_mm, direction="leftward"):
    midline = result.midline.model_copy(update={"shift_mm": shift_mm, "direction": Direction(direction)})
    return result.model_copy(update={"midline": midline.model_copy(update={"level": "septum pellucidum"})})


def test_one_lesion():
    brain, mass_effect, last = text(result_of(RING)).split("\n\n")
    assert re.match(
        r"BRAIN / ENHANCEMENT:\nThere is a ring-enhancing mass centred in the right frontal lobe, "
        r"measuring 3\.[56] x 2\.[34] x 1\.[78] cm \(AP x TV x CC\)\.",
        brain,
    )
    assert mass_effect.startswith("MASS EFFECT & VENTRICLES:\nThere is no midline shift")
    assert last == "Not assessed: herniation, basal cisterns, sulci, haemorrhage, diffusion."


def test_no_lesion_is_not_a_normal_brain():
    assert "No lesion was segmented" in text(result_of())
    assert "normal" not in text(result_of())


def test_twenty_lesions_stay_readable():
    draft = text(result_of(*metastases(20)))
    assert "The largest of 20 lesions is a ring-enhancing lesion centred in the left frontal lobe" in draft
    assert "The remaining 17 measure up to 1." in draft
    assert len(draft.split()) < 220


def test_a_non_enhancing_tumour():
    draft = text(result_of(replace(RING, rim_mm=0)))
    assert "a non-enhancing mass" in draft
    assert not re.search(r"necro|\brim\b|enhances", draft)


@pytest.mark.parametrize(
    ("shift_mm", "expected"),
    [
        (2.0, "There is no significant midline shift (2.0 mm at the level of the septum pellucidum)."),
        (3.0, "There is 3 mm of leftward midline shift"),
        (4.9, "There is 4.9 mm of leftward midline shift"),
        (5.0, "There is 5 mm of leftward midline shift"),
        (12.5, "There is 13 mm of leftward midline shift"),
    ],
)
def test_exactly_5_mm_is_a_shift(shift_mm, expected):
    assert expected in text(shifted(result_of(RING), shift_mm))


def test_a_clear_shift_is_reported_even_towards_the_lesion():
    assert "4 mm of rightward midline shift" in text(shifted(result_of(RING), 4.0, "rightward"))


def test_estimates_wait_for_the_reader():
    result = result_of(RING)
    assert result.vasari["F12"].status == "estimated" and "margin" not in text(result)
    assert "The enhancing margin is well defined." in text(override(result, {"F12": "well"}))


def test_a_missing_sequence_is_named(synthetic_output):
    last = draft_findings(Result.load(synthetic_output)).not_assessed.text
    assert last.endswith("enhancement and T2/FLAIR signal outside the given mask (no T1c, T2 or FLAIR).")


def test_sentences_know_their_measurements():
    result = shifted(result_of(RING), 6.0)
    [shift] = [sentence for sentence in draft_findings(result).sentences if "midline shift" in sentence.text]
    assert shift.measurements(result)["midline.shift_mm"] == 6.0
    assert draft_findings(result).sentences[0].measurements(result)["lesions.0.size_mm"] == result.lesions[0].size_mm


def test_places():
    parts = [("frontal", Side.LEFT), ("insular", Side.LEFT), ("parietal", Side.LEFT), ("corpus callosum", Side.LEFT)]
    assert places(parts) == "the left frontal and parietal lobes and insula, and the corpus callosum"
    assert places([("thalamus", Side.BILATERAL)]) == "both thalami"
    assert places([("cerebellum", Side.RIGHT)]) == "the right cerebellar hemisphere"


def test_unedited_drafts_say_nothing_that_was_not_measured():
    for masses in ((), (RING,), (replace(RING, rim_mm=0),), metastases(20)):
        assert not re.search(NEVER_MEASURED, text(result_of(*masses)).split("Not assessed:")[0])


any_overrides = st.fixed_dictionaries(
    {},
    optional={one.key: st.floats(1, 200) if one.unit else st.sampled_from(one.values.categories) for one in VASARI},
)


@given(st.sampled_from([(RING,), (replace(RING, rim_mm=0),), metastases(2), metastases(20)]), any_overrides)
def test_any_overrides_give_a_well_formed_draft_that_obeys_them(masses, changes):
    try:
        result = override(result_of(*masses), changes)
    except InputError as error:
        assert "contradicts" in str(error)
        return
    for sentence in draft_findings(result).sentences:
        assert re.fullmatch(r"[A-Z].*[^. ]\.", sentence.text) and not re.search(r"None|  |\ba [aeiou]", sentence.text)
        assert sentence.measurements(result)
    first, draft = draft_findings(result).sentences[0].text, text(result).split("MASS EFFECT")[0]
    if changes.get("F2") in ("left", "right"):
        assert changes["F2"] in first and {"left": "right", "right": "left"}[changes["F2"]] not in first
    if changes.get("F7") == "none":
        assert "necro" not in draft
    if "none" in (changes.get("F4"), changes.get("F5")):
        assert "non-enhancing" in first or "hyperintensity" in first
        assert not re.search(r"\brim\b|enhances|(?<!non-)enhancing (tissue|margin)|Enhancement is", draft)
    if changes.get("F21") == "no":
        assert "internal capsule" not in draft and "deep white" not in draft


def test_a_mass_that_the_reader_sees_enhance_is_not_called_non_enhancing():
    result = result_of(replace(RING, rim_mm=0))
    assert "non-enhancing mass" in text(result)
    edited = override(result, {"F4": "mild"})
    assert "non-enhancing mass" not in text(edited) and "Enhancement is mild" in text(edited)
    assert check_report(edited, text(edited)).supported
    assert "its volume is" in text(override(result_of(RING), {"F4": "mild"}))
