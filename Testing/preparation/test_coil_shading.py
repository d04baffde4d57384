from pathlib import Path

import numpy as np
import pytest

from btrsuper.formats.reading import ImageFile
from btrsuper.formats.study import Study, find_sequences, read_study
from btrsuper.imaging.resampling import coordinates, resample, shrink
from btrsuper.imaging.volume import travel_mm
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.coil_shading import evenly_lit
from btrsuper.preparation.head import prepare_head
from btrsuper.preparation.template import template
from btrsuper.schema.terms import Sequence


def lit(image):
    study = Study({Sequence.T1: ImageFile(Path("t1.nii"), image, image.grid)})
    return evenly_lit(study, {Sequence.T1: image.with_array(image.array > 0)}).reference.volume


def brain_with_mass(signal):
    """The template at 2 mm with a mass of 150 mL, the mass, and the voxels' places."""
    image = shrink(template(), 2)
    points = coordinates(image.grid).numpy()
    brain = resample(template().with_array(template().array > 0), image.grid).array > 0.9
    mass = np.linalg.norm(points - (30, -25, 20), axis=-1) < 33
    return image.with_array(np.where(mass, signal * 190, image.array).astype(np.float32) * brain), mass & brain, points


@pytest.mark.parametrize("signal", [0.5, 1.8])
def test_a_fivefold_rim_is_removed_and_a_large_mass_keeps_its_contrast(signal):
    image, mass, points = brain_with_mass(signal)
    gain = np.exp(1.6 * np.square((points - (5, -15, 5)) / (68, 85, 80)).sum(axis=-1), dtype=np.float32)
    shaded, brain = image.with_array(image.array * gain), image.array > 0
    corrected = lit(shaded).array
    left = np.log(corrected[brain] / image.array[brain])
    assert np.log(gain[brain]).std() > 0.35 and left.std() < 0.07
    assert left[mass[brain]].mean() == pytest.approx(left[~mass[brain]].mean(), abs=0.07)
    assert not corrected[~brain].any()
    assert np.allclose(lit(shaded.with_array(shaded.array[::-1].copy())).array[::-1], corrected, rtol=1e-3)


def test_a_scan_with_a_large_mass_and_ordinary_shading_is_left_alone():
    image, _, points = brain_with_mass(1.8)
    mild = image.with_array(image.array * np.exp(points[..., 1] / 600))
    assert lit(mild) is mild


@pytest.mark.slow
def test_a_real_scan_without_coil_normalisation_is_prepared_like_its_twin(real_data):
    folders = sorted((real_data / "no-tumour" / "siemens-shading").glob("[56]_*"))
    if not folders:
        pytest.skip(f"needs the pair siemens-shading in {real_data / 'no-tumour'}")
    shaded, twin = (prepare_head(read_study(find_sequences(folder))) for folder in folders)
    to_twin = twin.alignment.world_to_head @ shaded.alignment.head_to_world
    assert travel_mm(to_twin, shaded.brain) < 1
    assert dice(resample(shaded.brain.moved(to_twin), twin.brain.grid, "nearest").array, twin.brain.array) > 0.99
    one, other = resample(shaded.images["t1"].moved(to_twin), twin.brain.grid).array, twin.images["t1"].array
    tissue = other > np.percentile(other[other > 0], 30)
    assert np.ptp(np.percentile(np.log(one[tissue].clip(min=1) / other[tissue]), [5, 95])) < 0.25
