"""The answers' format and a reader's file. Every answer here is made up."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper import InputError
from btrsuper.research.review.answers import Answer, CaseAnswers, Shift, ShiftKind
from btrsuper.research.review.key import Key, KeyCase
from btrsuper.research.review.questions import HALLUCINATIONS, LIKERT, MISSING, QUESTIONS, USE
from btrsuper.research.review.reading import Reading
from btrsuper.research.review.study import STUDY, ReaderStudy, StudyCase

NO_SHIFT = Shift(kind=ShiftKind.NONE)


def practice_study(folder, systems=("one", "two", "three"), shifts=(-7.0, 4.0)):
    """A study without images, with a case for each automatic shift. Returns its key, which is saved beside it."""
    cases, keys = {}, {}
    for number, shift in enumerate(shifts, 1):
        authors = {f"{number}.{index}": system for index, system in enumerate(systems)}
        drafts = {draft: f"Draft <b>{draft}</b>." for draft in authors}
        windows = {"t1": (0, 100), "flair": (0, 200)}
        cases[f"case-{number:03}"] = StudyCase(windows=windows, detail="full", has_midlines=True, drafts=drafts)
        keys[f"case-{number:03}"] = KeyCase(source=f"id{number}", systems=authors, rightward_mm=shift, ideal_x_mm=1)
    ReaderStudy(study="s", practice=True, cases=cases).save(folder / STUDY)
    key = Key(study="s", practice=True, systems=list(systems), cases=keys)
    key.save(folder.parent / "key.json")
    return key


def finished(answers, ranking=None, choices=lambda draft: {}):
    """Every question gets its first option, or the one that `choices` gives for the draft."""
    for draft in answers.order:
        for key, question in QUESTIONS.items():
            choice = choices(draft).get(key, next(iter(question.options)))
            answers = answers.answered(draft, question, Answer(choice=choice, reasons=["fabricated", "shift"]))
    return answers.changed(blind_shift=answers.blind_shift or NO_SHIFT, ranking=ranking or answers.order)


@pytest.fixture
def study(tmp_path):
    practice_study(tmp_path / "study")
    return tmp_path / "study"


def test_the_questions_have_as_many_options_as_tables_7_and_8():
    assert [len(one.options) for one in (HALLUCINATIONS, MISSING, USE, *LIKERT)] == [3, 3, 4, 4, 4, 4, 4]
    assert [len(one.follow_up.options) for one in QUESTIONS.values() if one.follow_up] == [5, 7]


def test_a_follow_up_is_needed_only_after_a_fault_and_goes_with_it():
    answers = finished(CaseAnswers(order=["a", "b"]))
    assert answers.complete
    answers = answers.answered("a", HALLUCINATIONS, Answer(choice="major"))
    assert answers.unanswered("a") == [HALLUCINATIONS] and not answers.unanswered("b") and not answers.complete
    said = Answer(choice="minor", reasons=["other", "location"], other="a skull")
    answers = answers.answered("a", HALLUCINATIONS, said)
    assert answers.complete and answers.answer("a", HALLUCINATIONS).other == "a skull"
    answers = answers.answered("a", HALLUCINATIONS, said.changed(choice="none"))
    assert answers.answer("a", HALLUCINATIONS) == Answer(choice="none")


def test_a_case_needs_its_shift_and_a_whole_ranking_unless_there_is_one_draft():
    answers = finished(CaseAnswers(order=["a", "b"]))
    assert not answers.changed(ranking=["b"]).complete and not answers.changed(blind_shift=None).complete
    assert finished(CaseAnswers(order=["a"])).changed(ranking=[]).complete


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from(list(QUESTIONS)), st.integers(-1, 2), st.text()), max_size=8
    )
)
def test_any_run_of_answers_is_read_back_as_it_was_given(steps):
    answers, expected = CaseAnswers(order=["a", "b"]), {}
    for draft, key, index, text in steps:
        choice = expected[draft, key] = list(QUESTIONS[key].options)[index] if index >= 0 else None
        answer = choice and Answer(choice=choice, reasons=["other"], other=text)
        answers = answers.answered(draft, QUESTIONS[key], answer).changed(comment=text)
    back = CaseAnswers.model_validate(json.loads(answers.model_dump_json()))
    assert back == answers
    assert {at: getattr(back.answer(at[0], QUESTIONS[at[1]]), "choice", None) for at in expected} == expected


def test_the_order_is_even_across_readers_and_cases_and_the_same_on_return(tmp_path):
    practice_study(tmp_path / "study", shifts=[0.0] * 100)
    readings = [Reading(tmp_path / "study", f"reader {number}") for number in range(6)]
    orders = [["".join(draft[-1] for draft in one.of(case).order) for case in one.study.cases] for one in readings]
    counts = Counter(order for row in orders for order in row)
    assert len(counts) == 6 and all(70 <= count <= 130 for count in counts.values())  # 100, within 3.3 SD
    assert len(set(map(tuple, orders))) == 6
    again = Reading(tmp_path / "study", " READER  0")
    assert [again.of(case) for case in again.study.cases] == [readings[0].of(case) for case in again.study.cases]


def test_each_change_is_on_disk_at_once_in_the_readers_own_file(study):
    ann, bo = Reading(study, "Ann"), Reading(study, "博")
    ann.record("case-002", finished(ann.of("case-002")))
    bo.record("case-001", bo.of("case-001").changed(comment="naïve\n“quoted”"))
    assert Reading(study, "ann").unfinished() == ["case-001"]
    saved = json.loads((study / "answers/reader-博.json").read_bytes())
    assert saved["format"] == 1 and saved["cases"]["case-001"]["comment"] == "naïve\n“quoted”"
    assert sorted(path.name for path in (study / "answers").iterdir()) == ["reader-ann.json", "reader-博.json"]


def test_a_failed_save_leaves_the_last_file_and_is_not_shown_as_saved(study, monkeypatch):
    reading = Reading(study, "ann")
    reading.record("case-001", reading.of("case-001").changed(comment="kept"))

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"reader-ann\.json was not saved: No space"):
        reading.record("case-001", reading.of("case-001").changed(comment="lost"))
    assert reading.of("case-001").comment == Reading(study, "ann").of("case-001").comment == "kept"


def test_a_second_window_cannot_overwrite_the_firsts_answers(study):
    first, second = Reading(study, "ann"), Reading(study, "ann")
    first.record("case-001", finished(first.of("case-001")))
    with pytest.raises(InputError, match="changed by another"):
        second.record("case-002", finished(second.of("case-002")))
    assert Reading(study, "ann").unfinished() == ["case-002"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer BTRSuper"),
        ('"study": "s"', '"study": "t"', "another study"),
        ('"1.0"', '"9.9"', "another study"),
        ('"first_draft"', '"sometimes"', "damaged"),
        ('"cases": {', '"cases": ', "damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_left_alone(study, old, new, message):
    reading = Reading(study, "ann")
    reading.record("case-001", finished(reading.of("case-001")))
    reading.path.write_text(spoilt := reading.path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Reading(study, "ann")
    assert reading.path.read_text() == spoilt


@pytest.mark.parametrize("name", ["", "  ", "a/b", "..", "a" * 41, "who?"])
def test_a_name_that_cannot_name_a_file_is_refused(study, name):
    with pytest.raises(InputError, match="reader's name"):
        Reading(study, name)


def test_reading_and_the_command_line_import_nothing_heavy():
    code = "import sys, btrsuper.apps.cli, btrsuper.research.review.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "scipy", "matplotlib"} & set(loaded)
