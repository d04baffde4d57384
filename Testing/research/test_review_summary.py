"""The statistics against published and independent values, and the summary of made-up answers with known figures."""

import base64
import csv
import re
import shutil
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from scipy import stats

from btrsuper.apps.cli import main
from btrsuper.research.review import statistics
from btrsuper.research.review.answers import Shift
from btrsuper.research.review.reading import Reading
from btrsuper.research.review.study import PRACTICE
from btrsuper.research.review.summary import ShiftPair
from research.test_review_answers import finished, practice_study

UNITS = st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=4), min_size=2, max_size=12)
SYSTEMS = ("good", "=poor() <i>$x$", "middling")


@pytest.mark.parametrize(("scale", "expected"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)])
def test_alpha_of_krippendorffs_own_example(scale, expected):
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    found = statistics.alpha([list(map(int, unit)) for unit in units], scale)
    assert found.value == pytest.approx(expected, abs=5e-4) and found.n == 11


@given(UNITS, st.sampled_from(["nominal", "ordinal", "interval"]))
def test_alpha_has_krippendorffs_distances_with_readers_missing(units, scale):
    counts = Counter(value for unit in units if len(unit) > 1 for value in unit)
    assume(len(counts) > 1)

    def ordinal(a, b):
        return (sum(counts[v] for v in range(min(a, b), max(a, b) + 1)) - (counts[a] + counts[b]) / 2) ** 2

    distance = {"nominal": lambda a, b: a != b, "ordinal": ordinal, "interval": lambda a, b: (a - b) ** 2}[scale]
    data = [(reader, item, value) for item, unit in enumerate(units) for reader, value in enumerate(unit)]
    assert statistics.alpha(units, scale).value == pytest.approx(AnnotationTask(data, distance).alpha())


@given(st.lists(st.tuples(*[st.integers(1, 4)] * 3), min_size=1, max_size=10))
def test_exact_agreement_equals_nltks(units):
    data = [(reader, item, value) for item, unit in enumerate(units) for reader, value in enumerate(unit)]
    assert statistics.exact_agreement(units).value == pytest.approx(AnnotationTask(data).avg_Ao())


def test_what_is_undefined_is_none():
    assert statistics.alpha([[2, 2], [2, 2]], "ordinal").value is None
    assert statistics.alpha([[1], [2]], "nominal") == statistics.exact_agreement([[1]]) == statistics.mean([])
    assert statistics.mean([[0, 0]] * 9).low is None and statistics.mean([[1], [2]]).low is None
    assert statistics.limits_of_agreement([1.0]) is None


def test_the_interval_is_the_normal_one_and_does_not_narrow_when_readers_only_repeat_each_other():
    values = np.random.default_rng(1).normal(3, 1, 40)
    expected = stats.norm.interval(0.95, values.mean(), values.std() / 40**0.5)
    for readers in (1, 5):
        found = statistics.mean([[value] * readers for value in values])
        assert (found.low, found.high) == pytest.approx(expected, abs=0.02) and found.n == 40 * readers


@pytest.mark.parametrize(
    ("reader", "automatic", "difference", "same"), [(-8, -7, 1, True), (5, -5, -10, False), (0, -3, -3, None)]
)
def test_a_shift_in_the_wrong_direction_is_not_agreement(reader, automatic, difference, same):
    pair = ShiftPair("ann", "case-001", reader, automatic)
    assert (pair.difference_mm, pair.same_direction) == (difference, same)


def answer(folder):
    """Ann finishes all six cases and Bo five. Both always prefer `good`; only Ann faults `middling`, in two cases."""
    key = practice_study(folder, SYSTEMS, shifts=(-7.0, 4.0, 10.0, -2.0, 6.0, None))
    for reader, error_mm in (("ann", 1), ("bo", -0.5)):
        reading = Reading(folder, reader)
        for number, (name, case) in enumerate(key.cases.items()):
            good, poor, middling = case.systems
            choices = {good: {"accuracy": "4"}, poor: {"hallucinations": "major", "missing": "some"}}
            choices[middling] = {"accuracy": "2"} | (
                {"hallucinations": "minor"} if reader == "ann" and number < 2 else {}
            )
            tip = 1 + (case.rightward_mm or 3) + np.sign(case.rightward_mm or 3) * error_mm
            ends = [(1, 5, 20), (tip, 5, 23)][:: 1 if number % 2 else -1]  # drawn from either end, and out of plane
            given = reading.of(name).changed(blind_shift=Shift(kind="ruler", ruler=ends), shift=Shift(kind="no shift"))
            given = finished(given, [good, middling, poor], choices.get)
            if (reader, number) == ("bo", 5):
                given = given.changed(ranking=[poor], comment="=1+1 <script>")
            reading.record(name, given)


def summarize(folder, *answers, out="out"):
    return main(["summarize-review", *(str(folder / name) for name in ("key.json", *answers)), "-o", str(folder / out)])


@pytest.fixture(scope="module")
def summarized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    answer(folder / "study")
    assert summarize(folder, "study") == 0
    return folder


def table(folder, name):
    with (folder / "out" / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_figures_are_those_that_were_built_in(summarized):
    rows = table(summarized, "summary.csv")
    figures = {
        (row["system"].lstrip("'"), row["figure"]): (float(row["value"] or "nan"), int(row["n"])) for row in rows
    }
    good, poor, middling = SYSTEMS
    differences = [1] * 5 + [-0.5] * 5
    expected = {
        (good, "rank.mean"): (1, 11),
        (middling, "rank.mean"): (2, 11),
        (poor, "rank.first"): (0, 11),
        (good, "accuracy.mean"): (4, 11),
        (good, "hallucinations.rate"): (0, 11),
        (poor, "hallucinations.share.major"): (1, 11),
        (middling, "hallucinations.rate"): (2 / 11, 11),
        (middling, "hallucinations.reason.fabricated"): (2 / 11, 11),
        (middling, "hallucinations.exact_agreement"): (3 / 5, 5),
        (poor, "missing.rate"): (1, 11),
        (middling, "missing.rate"): (0, 11),
        ("", "rank.alpha"): (1, 15),
        ("", "shift.bias_mm"): (0.25, 10),
        ("", "shift.mean_absolute_mm"): (0.75, 10),
        ("", "shift.same_direction"): (1, 10),
        ("", "shift.upper_limit_mm"): (stats.norm(0.25, stats.tstd(differences)).ppf(0.975), 10),
    }
    for name, figure in expected.items():
        assert figures[name] == pytest.approx(figure, abs=1e-3), name


def test_the_tables_hold_every_answer_and_no_formula(summarized):
    ratings, cases = table(summarized, "ratings.csv"), table(summarized, "cases.csv")
    assert Counter(row["finished"] for row in ratings) == {"1": 33, "0": 3}
    assert {row["shown_as"] for row in ratings if row["system"] == "good"} == set("ABC")
    assert (cases[0]["blind_rightward_mm"], cases[0]["final_shift"]) == ("-8.0", "no shift")
    assert cases[-1]["comment"] == "'=1+1 <script>" and not any(row["system"].startswith("=") for row in ratings)
    assert all(row["notice"] == PRACTICE for row in ratings + cases + table(summarized, "summary.csv"))


def test_the_page_stands_alone_and_shows_names_and_comments_as_text(summarized):
    page = (summarized / "out/summary.html").read_text(encoding="utf-8")
    assert PRACTICE in page and "&lt;script&gt;" in page and "<script>" not in page and "<i>" not in page
    pictures = re.findall(r'src="([^"]*)"', page)
    assert len(pictures) == 9 and all(one.startswith("data:image/svg+xml") for one in pictures)
    assert "=poor() &lt;i&gt;$x$" in base64.b64decode(pictures[0].partition(",")[2]).decode()


def test_one_reader_who_has_only_begun_gets_a_page_without_figures(tmp_path):
    practice_study(tmp_path / "study", ["only"])
    reading = Reading(tmp_path / "study", "ann")
    reading.record("case-001", reading.of("case-001").changed(blind_shift=Shift(kind="not measurable")))
    assert summarize(tmp_path, "study/answers/reader-ann.json", "study") == 0
    assert "No reader has finished a case" in (tmp_path / "out/summary.html").read_text(encoding="utf-8")
    assert {row["value"] for row in table(tmp_path, "summary.csv")} == {""}


@pytest.mark.parametrize(
    ("answers", "out", "message"),
    [
        (["absent"], "new", "absent does not exist"),
        (["key.json"], "new", "key.json is not a reader's answers"),
        (["out"], "new", "holds no answers"),
        (["study"], "study/summary", "would unblind them"),
        (["study", "older.json"], "new", "different answers by bo"),
        (["foreign.json"], "new", "another study"),
    ],
)
def test_bad_input_is_one_sentence_and_leaves_nothing(summarized, tmp_path, capsys, answers, out, message):
    shutil.copytree(summarized, tmp_path, dirs_exist_ok=True)
    text = (tmp_path / "study/answers/reader-bo.json").read_text(encoding="utf-8")
    (tmp_path / "older.json").write_text(text.replace("1+1", "1"), encoding="utf-8")
    (tmp_path / "foreign.json").write_text(text.replace('"study": "s"', '"study": "t"'), encoding="utf-8")
    assert summarize(tmp_path, *answers, out=out) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1 and not (tmp_path / out).exists()


def test_a_missing_extra_is_named(summarized, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert summarize(summarized, "study", out="new") == 2
    assert "btrsuper[review]" in capsys.readouterr().err
