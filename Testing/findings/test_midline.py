import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import btrsuper
from btrsuper.imaging.resampling import coordinates, resample
from btrsuper.preparation.template import template
from btrsuper.schema.terms import Status
from btrsuper.simulation.simulator import SEPTUM_MM, Mass, bow
from phantoms import healthy, mask_of, measured


def test_a_known_shift_with_its_ruler_profile_and_maps(synthetic_output):
    midline = btrsuper.Result.load(synthetic_output).midline
    assert midline.shift_mm == pytest.approx(7, abs=0.5)
    assert (midline.direction, midline.level) == ("leftward", "septum pellucidum")
    ideal, patient = np.array(midline.ruler)
    assert ideal[0] == pytest.approx(0, abs=0.5) and patient[0] == pytest.approx(-7, abs=0.5)
    assert patient[1:] == pytest.approx(SEPTUM_MM, abs=8)
    assert np.linalg.norm(patient - ideal) == pytest.approx(midline.shift_mm, abs=0.15)
    assert min(row.shift_mm for row in midline.profile) == -midline.maximum.shift_mm
    assert midline.median_mm < midline.p95_mm <= midline.maximum.shift_mm
    assert midline.fourth_ventricle.shift_mm < 1

    names = ("midline", "midline_shift", "anatomy")
    lines, shifts, anatomy = (np.asarray(nib.load(synthetic_output / f"{name}.nii.gz").dataobj) for name in names)
    _, j, k = np.rint(template().grid.to_index([0, *SEPTUM_MM])).astype(int)
    x = template().grid.axis_mm(0)
    assert (x[lines[:, j, k] == 1].tolist(), x[lines[:, j, k] == 2].tolist()) == ([-7], [0])
    assert shifts[(x >= -7) & (x <= 0), j, k] == pytest.approx(-7, abs=0.5)
    assert x[anatomy[:, j, k] == 4].tolist() == [-7]
    assert set(anatomy[x < -8, j, k] // 100) <= {0, 1} and set(anatomy[x > -5, j, k] // 100) <= {0, 2}


def test_known_shifts_in_a_real_brain(real_data, tmp_path):
    (tmp_path / "case").symlink_to(real_data / "validation/BraTS-GLI-00000-000")
    script = Path(__file__).parents[2] / "Scripts/evaluation/evaluate_midline.py"
    printed = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True, check=True).stdout
    assert float(printed.split("mean error ")[-1].split()[0]) <= 0.5


def test_tumour_growing_across_the_midline_is_not_shift(tmp_path):
    from btrsuper.simulation.simulator import simulate, write_synthetic_study

    write_synthetic_study(*simulate([Mass((10, 30, 14), (32, 16, 14))]), tmp_path)
    result = btrsuper.analyze(tmp_path, mask=tmp_path / "synthetic_true_mask.nii.gz")
    assert result.vasari["F23"].value == "yes"
    assert result.midline.shift_mm < 1.5 and result.midline.maximum.shift_mm < 3


def test_a_cerebellar_mass_moves_the_fourth_ventricle_and_not_the_septum():
    registration = healthy()[1]
    grid = registration.alignment.grid(2.0)
    field = np.zeros((3, *grid.shape), np.float32)
    field[0] = -6 * np.exp(-np.square((coordinates(grid).numpy() - [6, -44, -32]) / [40, 18, 18]).sum(axis=-1))
    pushed = replace(registration, displacement=resample(template(), grid).with_array(field))
    result = measured(mask_of(Mass((-26, -56, -36), (14, 14, 12))), registration=pushed)
    assert result.midline.shift_mm < 1
    assert result.midline.fourth_ventricle.shift_mm == pytest.approx(6, abs=0.6)
    assert "The fourth ventricle is displaced rightward by 6 mm." in str(btrsuper.draft_findings(result))
    in_doubt = result.model_copy(update={"midline": result.midline.model_copy(update={"status": Status.ESTIMATED})})
    assert "The fourth ventricle may be displaced rightward by 6 mm." in str(btrsuper.draft_findings(in_doubt))


def test_the_simulated_bow_is_what_it_claims():
    sources = bow(template(), 9.0)
    assert sources[tuple(np.rint(template().grid.to_index([9, *SEPTUM_MM])).astype(int))][0] == pytest.approx(
        0, abs=1e-4
    )


def test_real_shifts(real_output):
    large, mild = (
        btrsuper.Result.load(real_output(case)).midline for case in ("BraTS-GLI-00300-000", "BraTS2021_01476")
    )
    assert large.direction == "leftward" and 8 < large.shift_mm < 13
    assert mild.direction == "leftward" and 2 < mild.shift_mm < 5  # its radiologist: a mild shift to the left


def test_a_leaning_medulla_is_not_shift():
    registration = healthy()[1]
    grid = registration.alignment.grid(2.0)
    field = np.zeros((3, *grid.shape), np.float32)
    field[0] = -6 * np.exp(-np.square((coordinates(grid).numpy() - [6, -38, -62]) / [40, 8, 8]).sum(axis=-1))
    leaning = replace(registration, displacement=resample(template(), grid).with_array(field))
    assert measured(mask_of(), registration=leaning).midline.maximum.shift_mm < 2
