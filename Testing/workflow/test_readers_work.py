"""No command loses what a reader typed, painted or overrode, whatever runs beside it."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import btrsuper
from btrsuper import InputError, Result
from btrsuper.apps.cli import main
from btrsuper.errors import Code
from btrsuper.schema.terms import Step
from btrsuper.simulation.simulator import Mass, simulate, write_synthetic_study
from btrsuper.workflow import reword as rewording
from llm_stub import serving
from output_folders import contents, repaint, retype, rows_of, text_of

LARGE, MIDDLE, SMALL = (32, 26, 26), (-32, -50, 36), (-30, 30, 20)  # right frontal, left parietal, left frontal
OWN = "Seen by Dr Müller: 2 × 3 cm of it is cystic."


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    masses = [Mass(centre, (radius,) * 3, 3, 4) for centre, radius in ((LARGE, 15), (MIDDLE, 12), (SMALL, 8))]
    write_synthetic_study(*simulate(masses, -6), folder)
    return {"t1": folder / "synthetic_t1.nii.gz", "mask": folder / "synthetic_true_mask.nii.gz"}


@pytest.fixture(scope="module")
def analysed(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("analysed")
    assert [lesion.id for lesion in btrsuper.analyze(None, out, **study).lesions] == [1, 2, 3]
    return out


@pytest.fixture
def out(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "out")


def reorder(labels, within):
    """The first lesion becomes the smallest, and the third the largest."""
    labels[within(LARGE, 16) & ~within(LARGE, 5)] = 2
    labels[within(LARGE, 5)] = 3
    labels[within(SMALL, 14)] = 3


def test_each_edit_stays_with_its_lesion_when_the_lesions_change_order(study, out, tmp_path):
    btrsuper.redraft(out, {"F1": "insular", "F2": "right", "lesion3.F16": "yes", "lesion3.ap_mm": 31})
    repaint(out, reorder)
    painted = (out / "segmentation.nii.gz").read_bytes()
    result = btrsuper.redraft(out, {"F8": "yes"})  # about the lesion that led in the report that the reader saw

    assert [lesion.id for lesion in result.lesions] == [3, 2, 1] and result == Result.load(out)
    assert [(lesion.side, lesion.location) for lesion in result.lesions] == [
        ("left", "frontal"),
        ("left", "parietal"),
        ("right", "insular"),
    ]
    assert (result.vasari["F16"].value, result.dominant.size_mm.ap, result.vasari["F8"].status) == (
        "yes",
        31,
        "not assessed",
    )
    assert result.overrides.keys() == {"F16", "ap_mm", "lesion1.F1", "lesion1.F2", "lesion1.F8"}
    assert "third lesion is an enhancing focus in the right insula" in text_of(out / "findings.txt")
    assert rows_of(out / "lesions.csv", "lesion")["1"]["cysts"] == "yes"
    assert result.provenance.segmentation_edited and (out / "segmentation.nii.gz").read_bytes() == painted

    afresh = btrsuper.analyze(t1=study["t1"], mask=out / "segmentation.nii.gz")
    assert (afresh.midline, afresh.volumes_ml) == (result.automatic.midline, result.automatic.volumes_ml)
    assert btrsuper.analyze(None, out, **study) == result, "the same command keeps all of it"
    with pytest.raises(InputError, match="another mask would replace"):
        btrsuper.analyze(None, out, t1=study["t1"], mask=study["mask"], labels="1=enhancing,2=edema,3=enhancing")


def test_the_edit_of_an_erased_lesion_is_set_aside_and_its_id_is_not_used_again(out):
    def erase_and_add(labels, within):
        labels[within(SMALL, 14)] = 0
        labels[within((34, -60, 10), 6)] = 3
        labels[within((30, -10, 40), 7)] = 4

    btrsuper.redraft(out, {"lesion3.F2": "right"})
    repaint(out, erase_and_add)
    result = btrsuper.redraft(out)
    assert [lesion.id for lesion in result.lesions] == [1, 2, 4] and not result.overrides
    assert result.set_aside == {"lesion3.F2": "right"} and "lesion3.F2=right" in text_of(out / "findings.txt")
    assert "There is a resection cavity of 1.4 mL." in result.text
    assert not btrsuper.redraft(out, {"lesion3.F2": None}).set_aside


def test_a_mask_that_is_only_saved_again_is_not_a_correction(out):
    repaint(out, lambda labels, within: None)
    steps = []
    assert not btrsuper.redraft(out, progress=steps.append).provenance.segmentation_edited and not steps


def test_a_correction_whose_scans_have_gone_is_kept_and_the_advice_works(study, out, tmp_path):
    manifest = json.loads(text_of(out / ".btrsuper.json"))
    manifest["recipe"]["scans"]["t1"] = str(tmp_path / "gone.nii.gz")
    (out / ".btrsuper.json").write_text(json.dumps(manifest))
    repaint(out, reorder)
    before = contents(out)
    with pytest.raises(InputError, match="run `btrsuper analyze") as refusal:
        btrsuper.redraft(out, {"F16": "no"})
    assert refusal.value.code is Code.CORRECTED_MASK and contents(out) == before
    assert [lesion.id for lesion in btrsuper.analyze(None, out, t1=study["t1"]).lesions] == [3, 2, 1]


def test_a_number_that_is_no_label_is_refused(out):
    repaint(out, lambda labels, within: labels.__setitem__(within(SMALL, 4), 7))
    with pytest.raises(InputError, match="has the value 7"):
        btrsuper.redraft(out)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")]
)
def test_typed_text_is_kept_and_the_rest_follows_the_edits(out, encoding, newline):
    retype(out, "MASS EFFECT", f"{OWN}\n\nMASS EFFECT", encoding, newline)
    result = btrsuper.redraft(out, {"F2": "left", "F16": "no"})
    for text in (result.text, text_of(out / "findings.txt"), text_of(out / "report.html"), Result.load(out).text):
        assert OWN in text and "centred in the left frontal" in text and "centred in the right" not in text
    assert "There is no haemorrhage." in result.text and not result.wording.conflicts
    assert OWN not in btrsuper.redraft(out, text="discard").text


def test_a_reworded_sentence_whose_measurement_changes_is_flagged_until_it_is_checked(out, capsys):
    retype(out, "of leftward midline shift", "of shift to the left")
    assert main(["redraft", str(out), "direction=rightward"]) == 0
    for told in (capsys.readouterr().err, text_of(out / "findings.txt"), text_of(out / "report.html")):
        assert "Check the text" in told and "of rightward midline shift" in told
    assert main(["redraft", str(out), "--text-checked"]) == 0
    assert "of shift to the left" in text_of(out / "findings.txt") and "Check the" not in text_of(out / "findings.txt")


def test_changes_that_cannot_be_taken_in_are_kept_beside_the_new_files(out, caplog):
    (out / "vasari.csv").write_text("my own column")
    retype(out, "Study:", "Referrer: Dr Ng\nStudy:")
    btrsuper.redraft(out, {"F16": "no"})
    assert text_of(out / "vasari.kept-1.csv") == "my own column" and "Dr Ng" in text_of(out / "findings.kept-1.txt")
    assert "vasari.kept-1.csv" in caplog.text and rows_of(out / "vasari.csv", "feature")["F16"]["value"] == "no"


def test_redrafts_at_once_lose_no_edit(out):
    edits = {"F16": "no", "F17": "mixed", "F18": "yes", "F25": "no", "lesion2.F8": "yes", "F9": "multifocal"}
    changes = list(edits.items())
    commands = [[sys.executable, "-m", "btrsuper", "redraft", out, f"{key}={value}"] for key, value in changes[:3]]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda change: btrsuper.redraft(out, dict([change])), changes[3:]))
    assert [run.wait() for run in runs] == [0, 0, 0] and Result.load(out).overrides == edits


def during(step, action):
    return lambda reached: action() if reached is step else None


def test_what_is_typed_and_overridden_during_an_analysis_is_kept(study, out):
    def meanwhile():
        btrsuper.redraft(out, {"lesion2.F16": "yes"})
        retype(out, "MASS EFFECT", f"{OWN}\n\nMASS EFFECT")

    result = btrsuper.analyze(None, out, **study, progress=during(Step.MEASURE, meanwhile))
    assert result.overrides == {"lesion2.F16": "yes"} and OWN in text_of(out / "findings.txt")


def test_a_mask_painted_during_an_analysis_is_kept(study, out):
    with pytest.raises(InputError, match="corrected during the analysis"):
        btrsuper.analyze(None, out, **study, progress=during(Step.MEASURE, lambda: repaint(out, reorder)))
    with pytest.raises(InputError, match="has been corrected since"):
        btrsuper.export_dicom(out, study["t1"], out / "pacs")


def test_of_two_patients_into_one_folder_the_second_is_refused(study, synthetic_output, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(InputError, match="Another study was written"):
        btrsuper.analyze(
            None, out, **study, progress=during(Step.MEASURE, lambda: shutil.copytree(synthetic_output, out))
        )
    assert contents(out) == contents(synthetic_output)


@pytest.mark.parametrize("work", ["override", "text", "mask", "table"])
def test_another_patient_never_replaces_a_readers_work(synthetic, out, work):
    {
        "override": lambda: btrsuper.redraft(out, {"F16": "no"}),
        "text": lambda: retype(out, "The largest", "The biggest"),
        "mask": lambda: repaint(out, reorder),
        "table": lambda: (out / "features.csv").write_text("mine"),
    }[work]()
    before = contents(out)
    with pytest.raises(InputError, match="reader's edits"):
        btrsuper.analyze(None, out, t1=synthetic / "synthetic_t1.nii.gz")
    assert contents(out) == before


def test_an_override_while_a_language_model_works_is_kept_and_its_draft_is_not(out, monkeypatch):
    def drafting(result, *arguments):
        draft = btrsuper.draft_with_llm(result, *arguments)
        assert draft.source == "llm"
        btrsuper.redraft(out, {"F2": "left"})
        return draft

    monkeypatch.setattr(rewording, "draft_with_llm", drafting)
    with serving(Result.load(out).text) as server:
        assert "was not used" in btrsuper.reword(out, btrsuper.Server(server.url, "stub")).notice
    assert Result.load(out).overrides == {"F2": "left"} and "centred in the left" in text_of(out / "findings.txt")


@pytest.mark.parametrize("damage", ["cut", "a key", "a row", "gone"])
def test_a_damaged_result_is_mended_with_its_edits(out, damage):
    edited = btrsuper.redraft(out, {"lesion2.F16": "yes"})
    content = json.loads(text_of(out / "result.json"))
    content.pop("midline") if damage == "a key" else content["vasari"].pop("F7")
    (out / "result.json").write_text(json.dumps(content)[: 100 if damage == "cut" else None])
    if damage == "gone":
        (out / "result.json").unlink()
    with pytest.raises(InputError, match="is missing or is not a BTRSuper result"):
        Result.load(out)
    assert btrsuper.redraft(out) == edited == Result.load(out)


def test_analysing_again_mends_every_damaged_file_and_keeps_the_edits(study, out):
    btrsuper.redraft(out, {"F16": "no"})
    whole = contents(out)
    for name in ("registration.npz", "key_slices.json", "result.json", "segmentation.nii.gz"):
        (out / name).write_bytes(whole[name][:200])
    with pytest.raises(InputError, match="analyse the study again"):
        btrsuper.redraft(out)
    assert btrsuper.analyze(None, out, **study).overrides == {"F16": "no"}
    assert all(contents(out)[name] == whole[name] for name in ("findings.txt", "key_slices.json", "result.json"))


def test_a_file_that_another_program_holds_is_named_and_nothing_is_lost(out, monkeypatch):
    """As Windows answers for a file that is open in Excel."""

    def held(source, target):
        if out / "features.csv" in (source, target):
            raise PermissionError(13, "The process cannot access the file")
        return replace(source, target)

    before, replace = contents(out), Path.replace
    monkeypatch.setattr(Path, "replace", held)
    with pytest.raises(InputError, match=r"features\.csv is open in another program"):
        btrsuper.redraft(out, {"F16": "no"})
    assert contents(out) == before


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_files_keep_their_permissions(out):
    (out / "findings.txt").chmod(0o400)
    (out / "report.html").chmod(0o660)
    btrsuper.redraft(out, {"F16": "no"})
    assert [(out / name).stat().st_mode & 0o777 for name in ("findings.txt", "report.html")] == [0o400, 0o660]


def test_a_link_to_itself_is_refused_as_the_output(study, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    with pytest.raises(InputError, match="a link that leads nowhere"):
        btrsuper.analyze(None, tmp_path / "loop/out", **study)
