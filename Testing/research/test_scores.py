import json

import pytest

from btrsuper import Server
from btrsuper.apps.cli import main
from btrsuper.research import factuality, scores, similarity
from btrsuper.research.reliability import reliability
from btrsuper.schema.result import NOTICE
from llm_stub import serving

pytest.importorskip("sacrebleu", reason="needs btrsuper[score]")


def test_bleu_and_rouge_by_hand():
    found = similarity.lexical(["a mass left side"], ["a mass right side"])
    expected = {"bleu_1": 3 / 4, "bleu_2": (3 / 4 * 1 / 3) ** 0.5, "rouge_1": 3 / 4, "rouge_2": 1 / 3}
    assert {name: values[0] for name, values in found.items()} == pytest.approx(expected)


def test_facts_by_hand():
    """The draft's six facts: lesion, frontal, left, edema, shift, 5 mm. The reference has the other side, no edema."""
    found = factuality.by_parser(
        "A left frontal mass with edema. 5 mm of shift.", "Right frontal lesion. Shift of 0.55 cm."
    )
    assert found == pytest.approx({"parser_precision": 4 / 6, "parser_recall": 4 / 5, "parser_f1": 8 / 11})


def test_facts_judged_by_a_model():
    replies = [{"findings": ["a", "b"]}, {"answers": ["yes", "partly"]}, {"findings": ["c"]}, {"answers": ["yes"]}]
    with serving(*map(json.dumps, replies)) as stub:
        found = factuality.LlmJudge(Server(stub.url, "m"))("A mass.", "A lesion in Okafor.")
    assert found == pytest.approx({"llm_precision": 0.75, "llm_recall": 1, "llm_f1": 6 / 7})
    assert "Okafor" not in json.dumps(stub.requests)


def test_reliability_counts_only_what_both_state():
    table = reliability(
        [
            ("A left mass. 6 mm of shift.", "Two left lesions. No midline shift."),
            ("A left mass. 4 mm of shift.", "Multiple right lesions. There is midline shift."),
        ]
    )
    assert table["side"] == {"cases": 2, "accuracy": 0.5}
    assert table["midline_shift_mm"] == {"cases": 1, "mae": 6, "sd": 0}
    assert table["number_of_lesions"] == {"cases": 1, "mae": 1, "sd": 0}
    assert table["cortical_involvement"] == {"cases": 0, "accuracy": None}


def test_randomisation_is_the_exact_sign_flip_test_on_few_cases():
    assert scores.p_value([2, 3, 4, 5, 6], [1] * 5) == 2 / 2**5
    assert scores.p_value([1, 2, 3], [1, 2, 3]) == 1


def test_the_command_scores_shared_cases_only(tmp_path, capsys):
    references = tmp_path / "references.json"
    references.write_text(content := json.dumps({"a": "A left frontal mass.", "b": "No edema."}))
    (tmp_path / "theirs.csv").write_text("id,report\na,A right frontal mass.\nc,No edema.\n")
    (tmp_path / "ours" / "a").mkdir(parents=True)
    (tmp_path / "ours/a/findings.txt").write_text(
        f"BTRSuper {NOTICE}. For\nStudy: a\n\nFINDINGS\n\nA left frontal mass.\n"
    )
    arguments = ["score", str(references), str(tmp_path / "ours"), str(tmp_path / "theirs.csv"), "-o"]
    for _ in range(2):
        assert main([*arguments, str(tmp_path / "scores.json")]) == 0
    saved = json.loads((tmp_path / "scores.json").read_text())
    assert (
        saved["cases"] == ["a"] and saved["systems"]["theirs"]["left_out"] == 1 and "1 cases" in capsys.readouterr().out
    )
    assert saved["systems"]["ours"]["mean"] == pytest.approx(dict.fromkeys(saved["systems"]["ours"]["mean"], 1))
    assert saved["systems"]["theirs"]["reliability"]["side"]["accuracy"] == 0
    assert main([*arguments, str(references)]) == 2 and references.read_text() == content
