import json

from btrsuper import Server
from btrsuper.apps.cli import main
from btrsuper.language.llm.cues import parse_report_with
from btrsuper.language.llm.privacy import masked
from btrsuper.language.parsing import parse_report, read_cues
from llm_stub import serving

REPORT = "Patient: Ada Okafor\nFINDINGS: A 2.1 cm left-sided growth, seen by Dr. White on 9 March 2024. No edema."


def reading(*cues):
    keys = ("cue", "quote", "value", "certainty")
    return json.dumps({"cues": [dict(zip(keys, (*cue, "definite"), strict=False)) for cue in cues]})


def test_only_cues_that_the_text_bears_out_are_kept():
    reply = reading(
        ("lesion", "growth", "present", "probable"),
        ("size", "2.1 cm", "99 mm"),
        ("side", "left-sided", "right"),
        ("count", "growth", "7"),
        ("edema", "No edema", "present"),
        ("necrosis", "central necrosis", "present"),
    )
    with serving(reply) as stub:
        cues = parse_report_with(Server(stub.url, "stub"), REPORT)
    assert (cues.present, cues.largest_size_mm, cues.side, cues.min_count) == ({"lesion": True}, [21], None, 1)
    assert cues.certainty == {"lesion": 0.75}
    assert REPORT[cues.spans["size"][0].start : cues.spans["size"][0].end] == "2.1 cm"
    [request] = stub.requests
    assert request["body"]["response_format"]["type"] == "json_schema"
    assert not [word for word in ("Ada", "Okafor", "White", "March", "2024") if word in json.dumps(request["body"])]


def test_masking_takes_identifiers_and_leaves_findings():
    findings = "A 2.1 x 10.5 cm T2/FLAIR hyperintense mass may measure 55*80*73mm, or 6-33% (AP x TV x CC)."
    assert masked(findings) == findings
    for identifier in (
        "2024-03-09",
        "09.03.24",
        "3/9",
        "May 2024",
        "12345678",
        "C:\\scans\\a",
        "/home/a/b",
        "Okafor",
        "ada okafor",
        "müller",
        "王伟",
        "dr white",
        "a@b.org",
    ):
        assert set(masked(f"mass {identifier} mass")[5:-5]) <= set("_ "), identifier


def test_the_command_falls_back_for_one_bad_reply_and_stops_for_a_dead_server(tmp_path, capsys):
    (tmp_path / "r.json").write_text(json.dumps({"a": "A growth.", "b": "No edema."}))
    with serving(reading(("lesion", "growth", "present")), "not JSON") as stub:
        arguments = ["parse-reports", str(tmp_path / "r.json"), "--llm-url", stub.url, "--llm-model", "m", "-o"]
        assert main([*arguments, str(tmp_path / "cues.json")]) == 0
    cues = read_cues(tmp_path / "cues.json")
    assert cues["a"].present == {"lesion": True} and cues["b"] == parse_report("No edema.")
    assert "b: the LLM server did not answer in the JSON" in capsys.readouterr().err
    assert main([*arguments, str(tmp_path / "other.json")]) == 2 and not (tmp_path / "other.json").exists()
