"""What a doubt does to a result, and what the reader's review undoes."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper import InputError, Result, btreport_features, check_report, override
from btrsuper.findings.doubting import with_quality
from btrsuper.findings.registry import BY_KEY, FINDINGS
from btrsuper.findings.subject import Subject
from btrsuper.language.document import findings_document
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.page import report_html
from btrsuper.research.cohort.features import feature_row
from btrsuper.schema.quality import Aspect, Doubt, Quality
from btrsuper.workflow.corrections import carried_over
from phantoms import RING, result_of


def doubting(*aspects, dice=None):
    result = result_of(RING)
    shifted = result.midline.model_copy(update={"shift_mm": 7.0, "direction": "leftward"})
    doubts = [Doubt(aspect, f"Something about the {aspect} <b>.", (1, 2, 3)) for aspect in aspects]
    result = Result.model_validate(result.model_dump() | {"midline": shifted.model_dump(warnings=False)})
    return with_quality(result, Quality.of(doubts, dice))


def stated(result):
    return {finding.key for finding in FINDINGS if finding.of(Subject.leading(result)).stated is not None}


@pytest.mark.parametrize(
    ("aspect", "lost", "kept"),
    [
        (Aspect.SHIFT, {"shift_mm", "direction"}, {"F5", "ap_mm", "effaced"}),
        (Aspect.OUTLINE, {"F5", "F9", "F23", "F29", "ap_mm", "core_ml", "rano_measurable"}, {"F1", "F2", "shift_mm"}),
        (Aspect.VENTRICLES, {"effaced", "enlarged", "asymmetric"}, {"shift_mm", "F5"}),
    ],
)
def test_only_what_rests_on_a_doubt_becomes_an_estimate(aspect, lost, kept):
    sure, unsure = doubting(), doubting(aspect)
    assert lost <= stated(sure) - stated(unsure) and kept <= stated(unsure)
    row = feature_row("a", unsure)
    assert {BY_KEY[key].name for key in lost} <= set(row["estimated"].split()) and row["review"] == "yes"
    for key in lost:
        assert BY_KEY[key].of(Subject.leading(unsure)).value == BY_KEY[key].of(Subject.leading(sure)).value
    assert "uncertain" in unsure.text and "uncertain" not in sure.text
    assert check_report(unsure, findings_document(unsure)).supported


def test_a_doubtful_shift_is_not_stated_and_bears_out_no_claim():
    result = doubting(Aspect.SHIFT)
    assert "there may be about 7 mm of leftward shift" in result.text and "There is 7 mm" not in result.text
    assert result.midline.status == btreport_features(result)["max_shift"].status == "estimated"
    for claim in ("There is 7 mm of leftward midline shift.", "There is no midline shift."):
        assert check_report(result, claim).statements[0].verdict == "not measurable"
    settled = override(result, {"shift_mm": 7})
    assert "There is 7 mm of leftward" in settled.text and "direction" in stated(settled)


@given(st.sets(st.sampled_from(Aspect)))
def test_reviewing_restores_every_value_and_can_be_undone(aspects):
    unsure = doubting(*aspects)
    reviewed = override(unsure, {"Reviewed": "yes"})
    assert reviewed.model_copy(update={"quality": None}) == doubting().model_copy(update={"quality": None})
    assert reviewed.quality.reasons == unsure.quality.reasons and not reviewed.quality.waiting
    assert override(reviewed, {"reviewed": None}) == unsure


def test_a_review_goes_with_other_edits_and_is_stored():
    result = override(override(doubting(Aspect.OUTLINE), {"F16": "no"}), {"reviewed": True, "ap_mm": 40})
    assert Result.from_json(result.as_json(), "it") == result
    assert result.quality.reviewed and {"F16", "ap_mm", "F5"} <= stated(result)
    assert override(result, {"F16": None, "ap_mm": None}).quality.reviewed


def test_a_review_does_not_cover_a_new_kind_of_doubt():
    reviewed = override(doubting(Aspect.OUTLINE, Aspect.IMAGE), {"reviewed": "yes"})
    assert carried_over(reviewed, doubting(Aspect.IMAGE)).quality.reviewed
    again = carried_over(reviewed, doubting(Aspect.IMAGE, Aspect.SHIFT))
    assert again.quality.waiting and again.midline.status == "estimated"


def test_a_result_without_doubts_on_record_cannot_be_reviewed():
    with pytest.raises(InputError, match="analyse the study again"):
        override(result_of(RING), {"reviewed": "yes"})


def test_the_reasons_head_the_text_and_the_page_with_the_gravest_first():
    result = doubting(Aspect.IMAGE, Aspect.SHIFT, dice=0.91)
    lines, page = findings_document(result).splitlines(), report_html(result, KeySlices())
    assert lines[1:4] == [
        "LOOK FIRST: Something about the shift <b>.",
        "LOOK FIRST: Something about the image <b>.",
        "Expected Dice of the outline: 0.91",
    ]
    assert page.index("about the shift &lt;b&gt;") < page.index("about the image") < page.index("<h2>Findings")


def test_the_worst_sorts_first_and_a_reviewed_one_after_all_that_wait():
    reviewed = override(doubting(Aspect.SHIFT), {"reviewed": "yes"})
    waiting = [doubting(Aspect.SHIFT), doubting(Aspect.OUTLINE, dice=0.4), doubting(Aspect.OUTLINE, dice=0.7)]
    ranked = [*waiting, reviewed, doubting(dice=0.85), doubting(dice=0.93)]
    assert all(one.quality.priority < other.quality.priority for one, other in pairwise(ranked))
