"""A cohort and a reader study that the release made, with every file of a real output folder."""

import json
import shutil

import numpy as np
import pytest

import btrsuper
from btrsuper.anatomy.registration import Registration
from btrsuper.apps.cli import main
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.research.review.reading import Reading
from cohort_files import paint, rows_of

TYPED = "Seen by Dr Müller."


@pytest.fixture(scope="module")
def made(release, synthetic, tmp_path_factory):
    top = tmp_path_factory.mktemp("cohort")
    (top / "studies/one").mkdir(parents=True)
    for name in ("synthetic_t1.nii.gz", "synthetic_true_mask.nii.gz"):
        shutil.copy(synthetic / name, top / "studies/one")
    release.btrsuper("cohort", top / "studies", "-o", top / "cohort", "--masks", "--workers", "1", "--quiet")
    return top


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made / "cohort", tmp_path / "cohort")


@pytest.fixture
def carry_on(made, out, in_process):
    return lambda: btrsuper.analyze_cohort(made / "studies", out, masks=True, scheduler=in_process, progress=False)


def test_the_registration_and_the_key_slices_open_whole(made):
    registration = Registration.load(made / "cohort/one/registration.npz")
    with np.load(made / "cohort/one/registration.npz") as stored:
        assert np.array_equal(registration.displacement.array, stored["displacement_mm"])
        assert np.array_equal(registration.alignment.head_to_template, stored["head_to_template"])
        assert (registration.correlation, registration.failure) == (stored["correlation"], None)
    path = made / "cohort/one/key_slices.json"
    pictures = [one["jpeg_base64"] for one in json.loads(path.read_bytes())["slices"]]
    assert [one.jpeg_base64 for one in KeySlices.load(path).slices] == pictures != []


def test_a_newer_registration_or_cohort_is_refused(made, out, capsys):
    with np.load(made / "cohort/one/registration.npz") as stored:
        np.savez(out / "newer.npz", **(dict(stored) | {"format": 99}))
    with pytest.raises(btrsuper.InputError, match="newer BTRSuper; upgrade"):
        Registration.load(out / "newer.npz")
    (out / "cohort.json").write_text('{"format": 99}')
    assert main(["cohort", str(made / "studies"), "-o", str(out), "--masks"]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert "cohort.json was written by a newer BTRSuper" in message


def test_an_unedited_cohort_carries_on_to_the_same_values_and_is_mended(made, out, carry_on):
    (out / "one/registration.npz").write_bytes(b"cut short")
    assert (carry_on().analysed, carry_on().up_to_date) == (["one"], ["one"])
    [released], [row] = (rows_of(folder / "features.csv") for folder in (made / "cohort", out))
    del released["necrosis_ml"]  # which was all of label 1
    assert set(released.pop("estimated").split()) <= set(row["estimated"].split())
    for name in [name for name in released if name.endswith(("shift_mm", "ventricle_ml"))]:
        assert float(row[name]) == pytest.approx(float(released.pop(name)), abs=0.7), name  # the medulla is left out
    assert {name: row[name] for name in released} == released
    assert Registration.load(out / "one/registration.npz").failure is None and not list(out.glob("one/*.kept-*"))


def test_an_edited_case_keeps_its_overrides_its_text_and_the_slightest_correction(made, out, carry_on, release):
    release.btrsuper("redraft", out / "one", "F1=parietal", "shift_mm=9")
    with (out / "one/findings.txt").open("a", encoding="utf-8") as file:
        file.write(TYPED)
    painted_ml = paint(out / "one/segmentation.nii.gz", (32, 22, 26), 3)
    mask = (out / "one/segmentation.nii.gz").read_bytes()
    (out / "one/registration.npz").touch()  # as in a copy, whose times say nothing

    assert (carry_on().analysed, carry_on().up_to_date) == (["one"], ["one"])
    [released], [row] = (rows_of(folder / "features.csv") for folder in (made / "cohort", out))
    assert (row["tumour_location"], row["shift_mm"]) == ("parietal", "9.0")
    assert row["edited"] == "F1 shift_mm segmentation text"
    assert float(row["enhancing_ml"]) == pytest.approx(float(released["enhancing_ml"]) + painted_ml, abs=0.002)
    assert painted_ml > 0.05 and (out / "one/segmentation.nii.gz").read_bytes() == mask
    assert TYPED in (out / "one/findings.txt").read_text(encoding="utf-8")


def test_a_reader_study_is_assembled_from_it_as_by_the_release(made, release, tmp_path):
    release.btrsuper("assemble-review", made / "cohort", "-o", tmp_path / "released", "--quiet")
    assert main(["assemble-review", str(made / "cohort"), "-o", str(tmp_path / "today"), "--quiet"]) == 0
    released, today = (Reading(tmp_path / name, "reader").study.cases["case-001"] for name in ("released", "today"))
    assert list(released.drafts.values()) == list(today.drafts.values()) and released.windows == today.windows
    files = [{path.name for path in (tmp_path / name / "case-001").iterdir()} for name in ("released", "today")]
    assert files[0] == files[1]
