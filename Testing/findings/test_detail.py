"""What a missing sequence or a binary mask cannot show is not assessed, and is never worded as absent."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from btrsuper import InputError, Result, btreport_features, check_report, draft_findings, override
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.page import report_html
from btrsuper.schema.terms import Detail, Modality, Sequence
from btrsuper.segmentation.detail import as_far_as_shown
from phantoms import RING, healthy, mask_of, measured, result_of

SUBSETS = [names for count in (1, 2, 3) for names in combinations(Sequence, count)]


def with_only(names):
    head = healthy()[0]
    images = {name: head.images[name] for name in names}
    return replace(head, images=images, reference_sequence=names[0])


def as_model(names):
    mask = as_far_as_shown(mask_of(RING), with_only(names))
    return measured(mask, with_only(names), segmentation="model", detail=mask.detail)


def body(result):
    assert check_report(result, str(draft_findings(result))).supported
    return " ".join(sentence.text for sentence in draft_findings(result).sentences[:-1])


@pytest.mark.parametrize("names", SUBSETS, ids="+".join)
def test_labels_are_kept_only_where_a_scan_shows_them(names):
    labels = set(np.unique(as_far_as_shown(mask_of(RING).tight(), with_only(names)).array)) - {0}
    assert labels == ({2} if "t1c" not in names else {1, 2, 3} if {"t2", "flair"} & set(names) else {1, 3})


@pytest.mark.parametrize("names", [(Sequence.T1,), (Sequence.T1, Sequence.FLAIR)], ids="+".join)
def test_no_t1c_never_reads_as_no_enhancement(names):
    result, full = as_model(names), result_of(RING)
    assert result.volumes_ml.model_dump(exclude_none=True) == {"whole": full.volumes_ml.whole}
    assert (result.dominant.side, result.dominant.location, result.dominant.rano_measurable) == (
        "right",
        "frontal",
        None,
    )
    for key in ("F4", "F5", "F6", "F7", "F11", "F12", "F14", "F23"):
        assert (result.vasari[key].value, result.vasari[key].reason) == (None, "no T1c")
    assert not re.search("enhanc|necro|surrounding", body(result) + body(override(result, {"F16": "no"})))
    assert "non-enhancing" not in body(override(result, {"F7": "<5%"}))
    assert ("T2/FLAIR" in body(result)) == ("flair" in names)
    assert re.search(r"enhancement.*\(no T1c\)", draft_findings(result).not_assessed.text)
    assert "not measurable" not in report_html(result, KeySlices())


def test_no_t2_or_flair_never_reads_as_no_oedema():
    result, full = as_model((Sequence.T1, Sequence.T1C)), result_of(RING)
    assert (result.volumes_ml.whole, result.volumes_ml.edema, result.volumes_ml.core) == (
        None,
        None,
        full.volumes_ml.core,
    )
    assert result.dominant.size_mm == full.dominant.size_mm
    assert {result.vasari[key].status for key in ("F5", "F14", "F15", "F29")} == {"not assessed"}
    assert "ring-enhancing" in body(result) and not re.search("FLAIR|oedema|does not cross", body(result))
    assert btreport_features(result)["total_volume_ml"].reason == "no FLAIR or T2"


@pytest.mark.parametrize("name", [Sequence.T2, Sequence.FLAIR])
def test_without_any_t1_the_lesion_is_placed_and_the_ventricles_are_measured(name):
    result, full = as_model((name,)), as_model(tuple(Sequence))
    assert (result.dominant.side, result.midline.direction) == ("right", "none")
    assert result.ventricles.left_ml == pytest.approx(full.ventricles.left_ml, rel=0.3)
    assert "midline shift" not in draft_findings(result).not_assessed.text


def test_a_t1c_that_misses_the_lesion_counts_as_missing():
    head = healthy()[0]
    low = head.images["t1c"].array * (head.brain.grid.axis_mm(2) < 10)
    head = replace(head, images=head.images | {Sequence.T1C: head.brain.with_array(low)})
    assert as_far_as_shown(mask_of(RING), head).detail is Detail.WHOLE


def test_a_binary_mask_gives_place_size_and_volume_and_no_tissue():
    core = mask_of(RING).with_array(np.isin(mask_of(RING).array, (1, 3)) * np.uint8(2))
    result, full = measured(core, detail=Detail.WHOLE), result_of(RING)
    assert (result.volumes_ml.whole, result.dominant.size_mm) == (full.volumes_ml.core, full.dominant.size_mm)
    assert "right frontal lobe" in body(result) and not re.search("enhanc|necro|FLAIR", body(result))
    assert result.vasari["F20"].status == "estimated"


def test_where_no_lesion_was_looked_for_none_is_denied():
    result = measured(mask_of(), detail=Detail.NONE, segmentation="model", reference=Modality.CT)
    again = override(Result.model_validate_json(result.as_json()), {"F16": "no"})
    assert again.lesions is None and again.volumes_ml.whole is None
    assert btreport_features(again)["number_of_lesions"].value is None
    assert "lesion was segmented" not in report_html(again, KeySlices()).lower()
    with pytest.raises(InputError, match="describes a lesion"):
        override(result, {"F2": "left"})
