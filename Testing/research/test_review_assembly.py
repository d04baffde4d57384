"""From a cohort to the readers' folder: in register, the right way round, and with nothing to give anyone away."""

import gzip
import json
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import btrsuper
from btrsuper.anatomy.registration import Registration
from btrsuper.apps.cli import main
from btrsuper.formats.reading import read_image
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import sample_at
from btrsuper.research.cohort.record import CaseRecord
from btrsuper.research.review.key import Key
from btrsuper.research.review.study import ReaderStudy
from btrsuper.simulation.simulator import simulate
from btrsuper.workflow import demo

SECRETS = ("Okonkwo", "778812", "2021-03-04", "sub-0042", "1.2.840.113619")
SYSTEMS = ("BTRSuper", "rival", "upstart")


def pose(degrees, shift_mm):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift_mm
    return matrix


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A right frontal mass with 7 mm of leftward shift, in a tilted head that moved again before its FLAIR.

    The FLAIR is stored mirrored, and its motion is put into the stored registration.
    """
    root, (images, truth) = tmp_path_factory.mktemp("review"), simulate([demo.MASS], demo.SHIFT_MM)
    lying, moved = pose((10, -6, 14), (40, -25, 90)), pose((0, 0, 9), (8, 0, -6))
    mirror = np.diag([-1.0, 1, 1, 1])
    mirror[0, 3] = truth.array.shape[0] - 1
    flair = replace(images["flair"], array=images["flair"].array[::-1], affine=truth.affine @ mirror).moved(moved)
    paths = {name: root / f"sub-0042_{name}.nii" for name in ("t1", "flair", "mask")}
    for volume, path in zip((images["t1"], flair, truth), paths.values(), strict=True):
        write_volume(volume.moved(lying), path, " ".join(SECRETS))
    folder, patient = root / "cohort/sub-0042", {"name": "Okonkwo (778812)", "study_date": "2021-03-04"}
    btrsuper.analyze(None, folder, t1=paths["t1"], mask=paths.pop("mask"), patient=patient)
    motions = {"t1": np.eye(4), "flair": lying @ np.linalg.inv(lying @ moved)}
    record = CaseRecord(case="sub-0042", files={name: str(path) for name, path in paths.items()})
    registration = Registration.load(folder / "registration.npz")
    replace(registration, motions={name: motions[name] for name in record.files}).save(folder / "registration.npz")
    record.save(folder)
    shutil.copytree(folder, root / "cohort/undrafted")
    record.model_copy(update={"case": "undrafted"}).save(root / "cohort/undrafted")
    drafts = {"rival": f"**FINDINGS**\n{', '.join(SECRETS)}: a **left** mass.", "upstart": "No <b>mass</b>."}
    (root / "drafts.json").write_text(json.dumps({"sub-0042": drafts}))
    return root


def assemble(cohort, out, *options):
    return main(["assemble-review", str(cohort / "cohort"), *map(str, options), "-o", str(out), "-q"])


@pytest.fixture(scope="module")
def study(cohort):
    assert assemble(cohort, cohort / "study", cohort / "drafts.json") == 0
    return cohort / "study"


def volumes(case, *names):
    return [read_image(case / f"{name}.nii.gz").volume for name in names]


def test_the_key_lies_outside_and_names_each_draft(study):
    key, (case,) = Key.load(study.with_name("study-key.json")), ReaderStudy.in_folder(study).cases.values()
    (secret,) = key.cases.values()
    texts = {system: case.drafts[draft] for draft, system in secret.systems.items()}
    assert secret.source == "sub-0042" and key.systems == list(SYSTEMS) and not key.practice
    assert secret.rightward_mm == pytest.approx(demo.SHIFT_MM, abs=1)
    findings = btrsuper.draft_findings(btrsuper.Result.load(study.parent / "cohort/sub-0042"))
    assert texts["BTRSuper"] == str(findings).replace("BRAIN / ", "BRAIN/")
    assert texts["rival"] == ", ".join(["[removed]"] * 5) + ": a left mass." and texts["upstart"] == "No <b>mass</b>."
    assert list(case.drafts) == sorted(case.drafts)  # by their random ids, not by system


def test_no_file_or_name_holds_an_identifier_a_system_or_the_shift(study):
    files = {path.relative_to(study).as_posix(): path.read_bytes() for path in study.rglob("*") if path.is_file()}
    names = ("flair.nii.gz", "midlines.npz", "t1.nii.gz", "tumour.nii.gz")
    assert sorted(files) == [*(f"case-001/{name}" for name in names), "study.json"]
    for name, content in files.items():
        content += gzip.decompress(content) if name.endswith(".gz") else b""
        for word in (*SECRETS, *SYSTEMS, "automatic draft", study.parent.name, "shift_mm", "rightward_mm"):
            assert word.encode() not in content, (name, word)
    header = nib.load(study / "case-001/t1.nii.gz").header
    assert not any(header[field].item() for field in ("descrip", "aux_file", "db_name")) and not header.extensions


def test_the_sequences_tumour_and_midlines_lie_together_with_the_mass_on_the_right(study):
    t1, flair, tumour = volumes(study / "case-001", "t1", "flair", "tumour")
    core, edema = (tumour.with_array(tumour.array == label).points_mm() for label in (1, 2))
    assert core.mean(axis=0)[0] == pytest.approx(demo.MASS.centre_mm[0], abs=1)
    assert np.mean(sample_at(flair, t1.points_mm()[::50]) > 0) > 0.995
    assert np.percentile(sample_at(flair, edema), 5) > np.percentile(sample_at(flair, edema * [-1, 1, 1]), 75)
    with np.load(study / "case-001/midlines.npz") as saved:
        patient, ideal = (saved[name][saved["inside"]][:, 0] for name in ("patient", "ideal"))
    assert np.abs(ideal).max() < 1.5 and (patient - ideal).min() == pytest.approx(demo.SHIFT_MM, abs=1)


def test_a_head_with_its_skull_on_loses_its_face(clinical, tmp_path):
    t1, folder = clinical("healthy-chris") / "t1.nii.gz", tmp_path / "cohort/chris"
    result = btrsuper.analyze(None, folder, t1=t1)
    CaseRecord(case="chris", files={"t1": str(t1)}).save(folder)
    assert assemble(tmp_path, tmp_path / "study") == 0
    (shown,), scanned = volumes(tmp_path / "study/case-001", "t1"), read_image(t1).volume
    kept_ml, head_ml = (ndimage.binary_fill_holes(one.array > 0).sum() * one.grid.voxel_ml for one in (shown, scanned))
    assert 1200 < kept_ml < 1800 and head_ml > 2500
    points = shown.points_mm()
    assert not ((points[:, 1] > 40) & (points[:, 2] < -35)).any()  # the eyes and the nose
    in_world = shown.moved(np.array(result.registration.head_to_world))
    assert sample_at(scanned, in_world.points_mm()[::999]) == pytest.approx(shown.array[shown.array != 0][::999], abs=1)


@pytest.mark.parametrize(
    ("drafts", "options", "message"),
    [
        ({"other": "A mass."}, [], "given.json leaves no case with a draft from every system"),
        ({"sub-0042": "By BTRSuper."}, [], "tells readers who wrote it"),
        ({"sub-0042": {"BTRSuper": "A mass."}}, [], "second system named BTRSuper"),
        ({"sub-0042": 3}, [], "is not text"),
        ({"sub-0042": "A mass."}, ["--key", "new/key.json"], "would go to the readers"),
        ({"sub-0042": "A mass."}, ["--key", "given.json"], "may be another study's key"),
        ({"sub-0042": "A mass."}, ["--id-column", "id"], "add --ids"),
    ],
)
def test_bad_input_is_one_sentence_and_leaves_nothing(cohort, tmp_path, monkeypatch, capsys, drafts, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "given.json").write_text(json.dumps(drafts))
    assert assemble(cohort, "new", "given.json", *options) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["given.json"]


def test_a_study_is_never_replaced_and_never_left_half_made(study, cohort, tmp_path, capsys):
    assert assemble(cohort, study, "--key", tmp_path / "key.json") == 2
    assert "not an empty folder" in capsys.readouterr().err
    shutil.copytree(cohort / "cohort/sub-0042", tmp_path / "cohort/sub-0042")
    (tmp_path / "cohort/sub-0042/registration.npz").write_bytes(b"PK\3\4")
    assert assemble(tmp_path, tmp_path / "new") == 2
    assert "registration.npz is missing or damaged" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["cohort"]
