"""Runs scenarios/review.py in the real Slicer, on real cases with our drafts and BTReport's. The answers are made up.

Keys and clicks are the X server's own, through xdotool, on a screen that is made for the run. BTRSUPER_COHORT may name
the output of `btrsuper cohort` on the validation cases; otherwise three of them are analysed here.
"""

import csv
import json
import os
import runpy
import shutil
from pathlib import Path

import pytest

from btrsuper.apps.cli import main
from btrsuper.research.cohort.record import CaseRecord
from btrsuper.research.review.key import Key
from btrsuper.schema.terms import Sequence

application = runpy.run_path(str(Path(__file__).with_name("test_application.py")))
CASES = ("BraTS-GLI-00000-000", "BraTS-GLI-00300-000", "BraTS2021_01476")
ENDINGS = ("test_killed", "test_restarted")
SCENARIOS = [name for name in application["scenarios"]("review") if name not in ENDINGS]

needs_input = pytest.mark.skipif(not all(map(shutil.which, ("xdotool", "xvfb-run"))), reason="needs xdotool and Xvfb")
pytestmark = [application["pytestmark"], needs_input]


@pytest.fixture(scope="module")
def study(real_data, real_output, tmp_path_factory):
    folder, drafts = tmp_path_factory.mktemp("review"), real_data / "reports/btreport_drafts.json"
    if not drafts.is_file():
        pytest.skip(f"needs {drafts}")
    if not (cohort := os.environ.get("BTRSUPER_COHORT")):
        cohort = folder / "cohort"
        for case in CASES:
            files = {name: str(real_data / "validation" / case / f"{name}.nii.gz") for name in Sequence}
            CaseRecord(case=case, files=files).save(shutil.copytree(real_output(case), cohort / case))
    options = ["--ids", real_data / "cases.csv", "--id-column", "brats2023_id", "--practice", "-o", folder / "étude"]
    assert main(["assemble-review", *map(str, (cohort, drafts, *options))]) == 0
    return folder / "étude"


def run(study, scenarios):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("DISPLAY", raising=False)  # so that no key reaches a window of the user's
        return application["Run"](
            study.parent, "review", *application["FROM_SOURCE"], only=scenarios, review=str(study)
        )


@pytest.fixture(scope="module")
def session(study):
    return run(study, SCENARIOS)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_review(session, scenario):
    session.check(scenario)


def test_slicer_exits_cleanly(session):
    assert session.code == 0 and "Traceback" not in session.log, session.log[-1500:]


def test_killing_slicer_loses_nothing(study):
    killed = run(study, ENDINGS[:1])
    assert killed.code != 0 and not killed.outcomes, killed.outcomes
    run(study, ENDINGS[1:]).check(ENDINGS[1])


def test_the_summary_gives_each_answer_to_the_system_whose_text_was_on_screen(session, study, real_data):
    session.check("test_a_case_from_the_keyboard")
    key, out = study.with_name("étude-key.json"), study.parent / "summary"
    assert main(["summarize-review", str(key), str(study / "answers/reader-keyboard.json"), "-o", str(out)]) == 0
    with (out / "ratings.csv").open(encoding="utf-8") as file:
        rows = {row["shown_as"]: row for row in csv.DictReader(file) if row["case"] == "case-001"}
    assert [(row["accuracy"], row["rank"]) for row in rows.values()] == [("1", "2"), ("2", "3"), ("3", "1")]
    source = Key.load(key).cases["case-001"].source
    with (real_data / "cases.csv").open(encoding="utf-8") as file:
        alias = next(row["brats2023_id"] for row in csv.DictReader(file) if row["case"] == source)
    published = json.loads((real_data / "reports/btreport_drafts.json").read_bytes())[alias]
    for row, shown in zip(rows.values(), json.loads((study.parent / "shown.json").read_bytes()), strict=True):
        author = [name for name, text in published.items() if shown.splitlines()[1] in text]
        assert (author or ["BTRSuper"]) == [row["system"]] and ("Not assessed:" in shown) == (not author)
