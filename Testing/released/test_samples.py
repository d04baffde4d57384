"""The small files that the release stored, opened by today's code. write_samples.py says how each was made."""

import html
import json
import shutil

import pytest

import btrsuper
from btrsuper.apps.cli import main
from btrsuper.language.parsing import read_cues
from btrsuper.outputs.folder import open_folder
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.research.cohort.features import feature_row
from btrsuper.research.cohort.record import CaseRecord, Marker
from btrsuper.research.review.answers import Answers
from btrsuper.research.review.key import Key
from btrsuper.research.review.reading import Reading
from btrsuper.research.review.study import ReaderStudy
from cohort_files import rows_of
from released_code import SAMPLES

RESULTS = sorted(path.name for path in (SAMPLES / "results").iterdir())
TYPED = "Seen by Dr <i>Müller</i> & team: ≥ 2 cm of it is cystic."
# What the release left standing beside an edit that contradicts it: fields of the result, and rows of its tables.
_OLD_SHIFT = ("midline.maximum", "midline.mean_mm", "midline.median_mm", "midline.p95_mm", "midline.profile")
_OLD_PLACE = ("lesions.0.lobes", "vasari.F1.measurements", "vasari.F3.")
VOID_FIELDS = {
    "overrides": (*_OLD_PLACE, "vasari.F29.measurements"),
    "several": _OLD_PLACE,
    "ruler": _OLD_SHIFT,
    "shift": _OLD_SHIFT,
}
VOID_ROWS = {
    "several": {"F3", "eloquent_brain"},
    "ruler": {"level_of_max_shift", "max_shift"},
    "shift": {"level_of_max_shift", "max_shift"},
}
RECORDS = {
    "results/plain/key_slices.json": KeySlices,
    "cohort/cohort.json": Marker,
    "review/study/study.json": ReaderStudy,
    "review/study-key.json": Key,
    "review/study/answers/reader-first.json": Answers,
}


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


def text_of(path):
    return path.read_text(encoding="utf-8")


def findings_of(document):
    return document.partition("\nFINDINGS\n")[2].strip()


def lost(stored, opened, place=""):
    """The places at which what was opened lacks a stored value, or has another."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        parts = [(key, value, opened.get(key, "absent")) for key, value in stored.items() if key != "format"]
    elif isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        parts = [(index, value, opened[index]) for index, value in enumerate(stored)]
    else:
        return [] if stored == opened else [place]
    return [found for key, before, now in parts for found in lost(before, now, f"{place}.{key}".lstrip("."))]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_opens_with_every_value_and_edit(name):
    path = SAMPLES / "results" / name / "result.json"
    places = lost(json.loads(path.read_bytes()), btrsuper.Result.load(path).model_dump(mode="json"))
    assert [place for place in places if not place.startswith(VOID_FIELDS.get(name, ()))] == []


@pytest.mark.parametrize(("name", "record"), RECORDS.items())
def test_a_record_opens_with_every_value(name, record):
    assert lost(json.loads((SAMPLES / name).read_bytes()), record.load(SAMPLES / name).model_dump(mode="json")) == []


@pytest.mark.parametrize("name", ["plain", "overrides", "ruler", "several", "shift", "undivided"])
def test_a_result_gives_the_releases_text_and_tables(samples, name):
    folder, released = samples / "results" / name, SAMPLES / "results" / name
    assert main(["redraft", str(folder)]) == 0
    assert text_of(folder / "findings.txt") == text_of(released / "findings.txt")
    for table in ("vasari.csv", "features.csv"):
        for now, before in zip(rows_of(folder / table), rows_of(released / table), strict=True):
            if now["feature"] in VOID_ROWS.get(name, ()):
                assert (now["value"], now["status"]) == ("", "not assessed")
            elif now["status"] == "edited":  # the numbers behind the automatic value do not support it
                assert now | {"measurements": ""} == before | {"measurements": ""}
            else:
                assert now == before


@pytest.mark.parametrize("name", ["overrides", "ruler", "shift"])
def test_each_override_can_still_be_undone(samples, name):
    folder = samples / "results" / name
    btrsuper.redraft(folder, dict.fromkeys(json.loads((folder / "result.json").read_bytes())["overrides"]))
    assert text_of(folder / "findings.txt") == text_of(SAMPLES / "results/plain/findings.txt")


@pytest.mark.parametrize("name", ["typed", "slicer"])
def test_typed_text_is_kept_and_its_drafted_sentences_follow_an_override(samples, name):
    folder, released = samples / "results" / name, text_of(SAMPLES / "results" / name / "findings.txt")
    assert main(["redraft", str(folder)]) == 0
    assert findings_of(text_of(folder / "findings.txt")) == findings_of(released)
    assert btrsuper.Result.load(folder).wording.author == "reader"

    assert main(["redraft", str(folder), "shift_mm=9"]) == 0
    assert findings_of(text_of(folder / "findings.txt")) == findings_of(released).replace("7 mm of", "9 mm of")
    assert TYPED in html.unescape(text_of(folder / "report.html"))
    assert not list(folder.glob("*.kept-*"))


def test_a_language_models_wording_opens_as_its_own():
    wording = open_folder(SAMPLES / "results/llm").result.wording
    assert (wording.author, wording.model) == ("llm", "stub-model")
    assert wording.text == findings_of(text_of(SAMPLES / "results/llm/findings.txt"))


def test_a_cases_record_gives_its_inputs_and_the_digest_of_its_mask():
    stored, record = json.loads(text_of(SAMPLES / "cohort/one/case.json")), CaseRecord.load(SAMPLES / "cohort/one")
    assert (record.case, record.files, record.mask) == (stored["case"], stored["files"], stored["mask"])
    assert record.segmentation_digest == stored["written"]["segmentation.nii.gz"]


def test_a_cohorts_columns_keep_their_order_and_values():
    released = rows_of(SAMPLES / "cohort/features.csv")[0]
    row = feature_row("one", btrsuper.Result.load(SAMPLES / "results/plain"))
    assert list(row)[: list(released).index("age")] == list(released)[: list(released).index("age")]
    assert float(released.pop("necrosis_ml")) == pytest.approx(row["necrosis_ml"] + row["non_enhancing_ml"], abs=0.002)
    assert {name: "" if row[name] is None else str(row[name]) for name in released} == released


def test_cues_open_with_every_value():
    opened = {case: cues.model_dump(mode="json") for case, cues in read_cues(SAMPLES / "cues.json").items()}
    assert lost(json.loads((SAMPLES / "cues.json").read_bytes()), opened) == []


def test_scores_are_known_for_ours_and_are_the_same_today(samples):
    for case, sample in {"one": "plain", "several": "several"}.items():
        shutil.copytree(samples / "results" / sample, samples / "cohort" / case, dirs_exist_ok=True)
    btrsuper.redraft(samples / "cohort/several", {"F1": None, "F2": None})
    (samples / "scores.json").write_bytes((SAMPLES / "scores.json").read_bytes() + b" ")
    assert (
        main(["score", *(str(samples / name) for name in ("reports.json", "cohort")), f"-o{samples}/scores.json"]) == 0
    )
    before, now = (text_of(folder / "scores.json") for folder in (SAMPLES, samples))
    assert not now.endswith(" ")
    assert json.loads(now)["systems"]["cohort"]["mean"] == pytest.approx(
        json.loads(before)["systems"]["cohort"]["mean"]
    )


def test_a_reader_study_goes_on_and_is_unblinded_to_the_same_ratings(samples):
    study = samples / "review/study"
    reading = Reading(study, "First")
    assert reading.unfinished() == [] and reading.of("case-001").comment == TYPED
    reading.record("case-001", reading.of("case-001").changed(comment="Looked again."))
    assert Reading(study, "first").of("case-002").blind_shift.size_mm == 6
    assert main(["summarize-review", f"{study}-key.json", str(study), "-o", str(samples / "today")]) == 0
    assert rows_of(samples / "today/ratings.csv") == rows_of(SAMPLES / "review/summary/ratings.csv")


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("results/plain/result.json", btrsuper.Result.load),
        ("results/plain/result.json", lambda path: btrsuper.redraft(path.parent, {})),
        ("results/plain/key_slices.json", lambda path: btrsuper.redraft(path.parent, {})),
        ("cues.json", read_cues),
        ("cohort/one/case.json", CaseRecord.load),
        *((name, record.load) for name, record in RECORDS.items()),
    ],
)
def test_a_newer_format_is_refused_in_one_sentence_and_left_alone(samples, name, load):
    newer = text_of(samples / name).replace('"format": 1', '"format": 99').replace('"format":1', '"format":99')
    (samples / name).write_text(newer, encoding="utf-8")
    with pytest.raises(
        btrsuper.InputError, match=rf"{(samples / name).name} was written by a newer BTRSuper; [^.]+\.$"
    ):
        load(samples / name)
    assert text_of(samples / name) == newer
