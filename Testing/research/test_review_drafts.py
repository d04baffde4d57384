"""Finding each system's drafts, and taking out what would unblind a reader or identify a patient."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from btrsuper import InputError
from btrsuper.research.review.blinding import giveaway, plain, without_identifiers
from btrsuper.research.review.systems import read_aliases, read_systems

CLINICAL = (
    "White matter is involved. T1/T2/FLAIR and T2* show 1/3 of a 2.1 x 3.4 x 10.2 cm mass"
    " (12000 mm3, <5 %, 10/12/14 mm)"
    " that may 2 cm away.\nNote: a WHO grade I meningioma is possible."
)


def test_three_systems_wrappings_of_one_report_come_out_the_same():
    drafts = [
        "**FINDINGS**\n\n**MASS EFFECT:**  \nA 4\u202fmm left\u2011to\u2011right shift.\n\n* A *solid* 2 × 3 cm mass.",
        "Here's my draft of the findings:\n\nFINDINGS:\n\nMASS EFFECT: A 4 mm left-to-right shift.\n\n"
        "- A solid 2 x 3 cm mass.\n\nNote: I kept this short.",
        "```text\r\n## Findings\r\nMASS EFFECT:\r\nA 4 mm left-to-right\u200b shift.\r\n\r\n\r\n"
        "• A solid 2 x 3 cm mass.\n```",
    ]
    assert set(map(plain, drafts)) == {"MASS EFFECT:\nA 4 mm left-to-right shift.\n\n- A solid 2 x 3 cm mass."}


def test_clinical_words_and_numbers_are_left_alone():
    assert without_identifiers(plain(CLINICAL), ["2", "12", "flair", "away"], "Mass White (3)") == CLINICAL


@pytest.mark.parametrize(
    "identifier",
    [
        *("2021-03-04", "4/3/2021", "04.03.2021", "3/4/21", "20210304", "4 March 2021", "Mar. 4th, 2021"),
        *("1.2.840.113619.2.55", "/data/smith/scan", r"C:\scans\smith", "t1c.nii.gz"),
        *("sub-0042", "SUB-0042", "Okonkwo", "ADAEZE", "778812", "White", "Smith"),
    ],
)
def test_identifiers_are_removed(identifier):
    text = without_identifiers(
        f"As on {identifier} there is a mass.", ["sub-0042", "smith"], "Okonkwo Adaeze White (778812)"
    )
    assert text == "As on [removed] there is a mass."


@given(st.lists(st.sampled_from(["**", "*", "\n", " ", "# ", "BRAIN:", "a mass", "3.5", "12", "-", "\u00a0", "\0"])))
def test_no_digit_is_lost_with_the_markup(pieces):
    text = "".join(pieces)
    assert re.findall(r"\d", plain(text)) == re.findall(r"\d", text) and "\0" not in plain(text)


def test_a_draft_that_names_its_author_is_noticed():
    assert giveaway("As Llama3, I see a mass.", "BTReport llama3:70b") == "llama3"
    assert giveaway("An automatic draft, for research use.", "theirs")
    assert not giveaway("A mass of four hours.", "ours") and not giveaway("A mass.", "A")


def test_btreports_drafts_lose_their_wrapping_and_none_of_their_findings(real_data):
    if not (path := real_data / "reports/btreport_drafts.json").is_file():
        pytest.skip(f"needs {path}")
    systems = read_systems([f"BTReport={path}"])
    assert {system.name for system in systems} == {"BTReport gpt-oss:120b", "BTReport llama3:70b"}
    for case, text in (item for system in systems for item in system.drafts.items()):
        shown = without_identifiers(plain(text), [case], "")
        assert not re.search(r"\*|FINDINGS|\bI\b|prioriti|\[removed", shown), case
        assert re.findall(r"[\d.]+ ?[cm]m", shown) == re.findall(r"[\d.]+ ?[cm]m", text), case


def test_drafts_are_found_by_name_or_by_their_other_id(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"x1": "First.", "b": "Second.", "c": "One.", "x3": "Other."}))
    (tmp_path / "ids.csv").write_text("case,split,id\na,test,x1\nb,test,\nc,test,x3\n")
    (system,), aliases = read_systems([tmp_path / "model.json"]), read_aliases(tmp_path / "ids.csv", "id")
    assert system.name == "model"
    assert [system.draft_of(case, aliases.get(case)) for case in "abd"] == ["First.", "Second.", ""]
    with pytest.raises(InputError, match="both c and its other id"):
        system.draft_of("c", aliases["c"])
    for column, message in (("split", "one to one"), ("name", "lacks a column")):
        with pytest.raises(InputError, match=message):
            read_aliases(tmp_path / "ids.csv", column)
