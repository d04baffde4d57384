import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from btrsuper.apps.cli import main
from btrsuper.errors import InputError
from btrsuper.language.parsing import parse_report, read_cues, read_reports

TEXT = "A 2 × 3 cm left frontal mass; no edema,\nno shift."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.json", json.dumps({"007": TEXT}, ensure_ascii=False)),
        ("r.json", json.dumps([{"case_id": "007", "findings": TEXT}])),
        ("r.csv", f'id,report\n007,"{TEXT}"\n'),
        ("r.CSV", f'Case ID;Age;Findings\n007;60;"{TEXT}"\n;;\n'),
        ("007.txt", TEXT),
        ("r.jsonl", json.dumps({"ID": "007", "report": TEXT}, ensure_ascii=False) + "\n\n"),
        ("r.txt", f'id\treport\n007\t"{TEXT}"\n'),
        ("r.csv", f'sep=;\nReports, 2024\n\nid;report\n007;"{TEXT}"\n'),
        ("r.csv", f'id,impression\n007,"{TEXT}"\n'),
    ],
)
def test_files_as_users_save_them(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.replace("\n", "\r\n").encode(encoding))
    assert read_reports(tmp_path / name) == {"007": TEXT}


@pytest.mark.parametrize(
    "content",
    [
        "3.5 × 2.1 cm, ≥ 5 mm. Müller".encode().decode("cp1252").encode(),
        "3.5 × 2.1 cm, ≥ 5 mm. ".encode() + "Müller".encode("latin-1"),
        "3.5 × 2.1 cm, ≥ 5 mm. ".encode("utf-8-sig") + "Müller".encode("latin-1"),
    ],
)
def test_encodings_that_were_mistaken_or_mixed_are_mended(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    assert read_reports(tmp_path / "a.txt") == {"a": "3.5 × 2.1 cm, ≥ 5 mm. Müller"}


@given(st.lists(st.sampled_from(["≥", "×", "5", " ", "\n", "“T2”", "cm³", "ﬁ", "&lt;", "é", "µm", "–", "°", "Zoë"])))
def test_sound_text_is_read_as_typed(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "a.txt"
    path.write_bytes("".join(parts).encode())
    assert read_reports(path) == {"a": "".join(parts)}


def test_a_workbooks_impression_column_counts(tmp_path):
    book = Workbook()
    for row in (["Case", "Findings", "Impression"], ["a", "A left mass.", "No edema."], ["b", "Normal.", "Normal."]):
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    assert read_reports(tmp_path / "r.xlsx") == {"a": "A left mass.\n\nImpression: No edema.", "b": "Normal."}
    assert read_cues(tmp_path / "r.xlsx")["a"].present == {"lesion": True, "edema": False}


def test_folders_of_text_files_and_of_studies(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("a.txt", "b/report.txt", "._a.txt", "notes.md"):
        (tmp_path / name).write_text(TEXT, encoding="utf-8")
    assert read_reports(tmp_path) == {"a": TEXT, "b": TEXT}


def test_radgenome_layout(tmp_path):
    folder, case = tmp_path / "BraTS_MEN", "BraTS-MEN-00001-000"
    folder.mkdir()
    (folder / "global_finding.json").write_text(json.dumps({case: "g"}))
    (folder / "impression.json").write_text(json.dumps({case: {"disease": ["meningioma"]}}))
    (folder / "modal_wise_finding.json").write_text(
        json.dumps({f"{case}-{s}": s for s in ("t1n", "t1c", "t2w", "t2f")})
    )
    expected = {case: {"global": "g", "t1": "t1n", "t1c": "t1c", "t2": "t2w", "flair": "t2f"}}
    assert read_reports(tmp_path) == read_reports(folder) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("r.json", '{"a": "x"', "not valid JSON"),
        ("r.json", '{"a": "x", "a": "y"}', "twice"),
        ("r.json", '{"a": 3}', "not text"),
        ("r.json", '{"a": {"dwi": "x"}}', "section 'dwi'"),
        ("r.json", "{}", "no reports"),
        ("r.json", json.dumps({"a": "x" * 50_001}), "50,000"),
        ("r.csv", "name,words\na,b\n", "no column `id`"),
        ("r.csv", "id,report\na,A mass, no edema\n", "quote those"),
        ("r.csv", "id,report\na,x\na,y\n", "second report"),
        ("r.csv", "id,words\na,b\n", "a report column"),
        ("r.json", "3", "not text"),
        ("r.pdf", "%PDF-1.4", "not plain text"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_exits_2_and_writes_nothing(tmp_path, capsys, name, content, cause):
    (tmp_path / name).write_text(content)
    assert main(["parse-reports", str(tmp_path / name), "-o", str(tmp_path / "cues.json")]) == 2
    message = capsys.readouterr().err
    assert name in message and cause in message and message.count("\n") == 1
    assert not (tmp_path / "cues.json").exists()


def test_cues_round_trip_and_never_replace_reports(tmp_path):
    reports, out = tmp_path / "reports.json", tmp_path / "cues.json"
    reports.write_text(content := json.dumps({"a": TEXT, "b": ""}))
    for _ in range(2):
        assert main(["parse-reports", str(reports), "-o", str(out)]) == 0
    assert read_cues(out) == read_cues(reports) == {"a": parse_report(TEXT), "b": parse_report("")}
    assert json.loads(out.read_text())["a"]["largest_size_mm"] == [20, 30]
    assert main(["parse-reports", str(reports), "-o", str(reports)]) == 2
    assert reports.read_text() == content

    out.write_text('{"a": {"format": 2, "novel": 1}}')
    with pytest.raises(InputError, match="newer"):
        read_cues(out)
