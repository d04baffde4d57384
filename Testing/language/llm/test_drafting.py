import json
import shutil
import time

import pytest

from btrsuper import InputError, Result, Server, check_report, draft_findings, draft_with_llm
from btrsuper.apps.cli import main
from btrsuper.schema.result import Patient
from llm_stub import completion, serving

RIGHT = """**BRAIN / ENHANCEMENT:**
A solitary rim-enhancing mass in the right frontal lobe measures 3.5 x 2.3 x 1.7 cm, with surrounding edema.

**MASS EFFECT & VENTRICLES:**
The midline is shifted 7 mm to the left. The right frontal horn is compressed."""
WRONG = RIGHT.replace("to the left", "to the right") + " The basal cisterns are patent."


def drafted(result, *replies, examples=(), kind="long", **options):
    with serving(*replies) as stub:
        return draft_with_llm(result, Server(stub.url, "stub", **options), examples, kind), stub.requests


@pytest.mark.parametrize("kind", ["long", "short"])
@pytest.mark.parametrize("reply", [RIGHT, f"<think>Is it left?</think>\n{RIGHT}", f"Left? No.</think>{RIGHT}"])
def test_a_right_draft_is_used_and_ends_with_what_was_not_assessed(shifted_ring, reply, kind):
    draft, [request] = drafted(shifted_ring, reply, kind=kind)
    assert draft.source == "llm" and "rim-enhancing" in draft.text and "*" not in draft.text and "?" not in draft.text
    assert draft.text.endswith(draft_findings(shifted_ring).not_assessed.text)
    assert check_report(shifted_ring, draft.text).supported
    assert "7 mm of leftward midline shift" in request["body"]["messages"][0]["content"]


def test_a_wrong_draft_is_sent_back_once_with_its_faults(shifted_ring):
    draft, requests = drafted(shifted_ring, WRONG, RIGHT)
    faults = requests[1]["body"]["messages"][-1]["content"]
    assert draft.source == "llm" and "7.2 mm of leftward shift" in faults and "not measured: cisterns" in faults


@pytest.mark.parametrize(
    "reply",
    [
        WRONG,
        RIGHT.replace("The midline is shifted 7 mm to the left. ", ""),
        RIGHT + "\nHistory: glioblastoma on the left.",
        RIGHT + " The right frontal horn is compressed." * 3,
        RIGHT + " mass" * 20_000,
    ],
    ids=["wrong", "incomplete", "behind a heading", "repetitive", "endless"],
)
def test_a_draft_that_fails_twice_is_replaced(shifted_ring, reply):
    draft, requests = drafted(shifted_ring, reply, reply, RIGHT)
    assert (draft.source, draft.text, len(requests)) == ("built-in", str(draft_findings(shifted_ring)), 2)
    assert draft.faults and "failed the check" in draft.notice


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "empty"),
        (completion(None), "empty"),
        ("<think>The mass is", "empty"),
        (completion(RIGHT, "length"), "cut its reply off"),
        ((500, {"error": "x"}), "HTTP 500"),
        ((404, {}), "no such address or model"),
        ((200, b"<html>"), "not OpenAI-compatible"),
        ((200, {"choices": []}), "not OpenAI-compatible"),
        ((200, {"choices": [{}]}), "not OpenAI-compatible"),
    ],
)
def test_a_failing_server_gives_the_built_in_draft_and_says_why(shifted_ring, reply, cause):
    draft, requests = drafted(shifted_ring, reply)
    assert draft.text == str(draft_findings(shifted_ring)) and "built-in" in draft.notice and cause in draft.notice
    assert len(requests) == 1


def test_the_time_limit_ends_a_reply_that_trickles(shifted_ring):
    drafted(shifted_ring, RIGHT)  # importing the client is not part of the limit
    start = time.monotonic()
    assert "within 0.3 s" in drafted(shifted_ring, None, time_limit_s=0.3)[0].notice
    assert time.monotonic() - start < 5


def test_no_server_and_one_that_is_down(shifted_ring):
    assert "no LLM server is set" in draft_with_llm(shifted_ring, None).notice
    with serving() as stub:
        server = Server(stub.url, "stub")
    assert "could not be reached" in draft_with_llm(shifted_ring, server).notice


def test_no_identifier_enters_a_prompt(shifted_ring):
    provenance = shifted_ring.provenance.model_copy(update={"study": "Okafor", "segmentation_file": "okafor.nii"})
    patient = Patient(name="Ada Okafor", study_date="2024-03-09", age=61)
    result = shifted_ring.model_copy(update={"patient": patient, "provenance": provenance})
    example = (
        "Patient: Ada Okafor\nFINDINGS: Since 09/03/2024 the mass of ada okafor has grown, see /data/okafor/t1.nii. "
        "Mass seen in May 2024. The basal cisterns are patent. {{ 7 * 7 }} Marked edema surrounds the mass."
    )
    sent = json.dumps(drafted(result, WRONG, RIGHT, examples=[example])[1][1]["body"])
    assert not [word for word in ("okafor", "2024", "may ", "/data", "ada ") if word in sent.lower()]
    sent = json.dumps(drafted(result, RIGHT, examples=[example.replace("{{ 7 * 7 }} ", "")])[1][0]["body"])
    assert "Example 1: Marked edema surrounds the mass.\\n" in sent


def test_the_environment_redirects_nothing_and_lends_no_key(shifted_ring, monkeypatch):
    with serving() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy", "BTRSUPER_LLM_KEY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "secret")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: secret")
        draft, [request] = drafted(shifted_ring, RIGHT)
        assert draft.source == "llm" and "secret" not in json.dumps(request)
        assert "HTTP 307" in drafted(shifted_ring, (307, {}, f"{other.url}/chat/completions"))[0].notice
        assert not other.requests


def test_the_key_goes_to_the_server_and_nowhere_else(shifted_ring, monkeypatch):
    monkeypatch.setenv("BTRSUPER_LLM_KEY", "secret")
    draft, [request] = drafted(shifted_ring, (401, {"error": {"message": "secret is wrong"}}))
    assert request["headers"]["authorization"] == "Bearer secret" and "secret" not in repr(draft)


@pytest.mark.parametrize(
    ("url", "model"),
    [
        ("https://llm.invalid/v1", "m"),
        ("http://localhost.invalid/v1", "m"),
        ("http://127.0.0.1.invalid/v1", "m"),
        ("http://localhost:11434/v1", "gpt-oss:120b-cloud"),
    ],
)
def test_a_server_elsewhere_needs_an_explicit_choice(url, model):
    """Naming a server opens no connection."""
    with pytest.raises(InputError, match="does not run on this computer"):
        Server(url, model)
    assert not Server(url, model, allow_remote=True).is_local


@pytest.mark.parametrize(
    "url", ["localhost:11434", "http://me:secret@localhost", "http://localhost/?key=secret", "http://["]
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(InputError) as raised:
        Server(url, "m", allow_remote=True)
    assert "secret" not in str(raised.value)


def test_the_command_writes_the_draft_that_it_got(synthetic_output, tmp_path, capsys):
    out = shutil.copytree(synthetic_output, tmp_path / "out")
    reworded = str(draft_findings(Result.load(out))).replace("There is a ", "Present is a ", 1)
    with serving(reworded, (500, {})) as stub:
        arguments = ["redraft", str(out), "--llm-url", stub.url.removesuffix("/v1"), "--llm-model", "<b>"]
        assert main(arguments) == 0 and "worded by <b>" in capsys.readouterr().err
        assert "Present is a " in (out / "findings.txt").read_text(encoding="utf-8")
        assert "Worded by: &lt;b&gt;" in (out / "report.html").read_text(encoding="utf-8")
        assert main(["check-report", str(out), str(out / "findings.txt")]) == 0
        assert main(arguments) == 0 and "built-in draft" in capsys.readouterr().err
        assert (out / "findings.txt").read_bytes() == (synthetic_output / "findings.txt").read_bytes()
        assert stub.requests[0]["path"] == "/v1/chat/completions"
    assert main(["analyze", "nowhere", "-o", str(tmp_path / "new"), "--llm-model", "m"]) == 2
    assert "--llm-url" in capsys.readouterr().err


def test_a_model_that_refuses_a_temperature_is_asked_without_one():
    refusal = 400, {"error": {"message": "Unsupported value: 'temperature' does not support 0", "param": "temperature"}}
    with serving(refusal, "Hello.") as stub:
        assert Server(stub.url, "reasoner").chat([{"role": "user", "content": "Hello?"}]) == "Hello."
    assert ["temperature" in request["body"] for request in stub.requests] == [True, False]
