from dataclasses import replace

import numpy as np
import pytest

from btrsuper.formats.reading import read_image
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import coordinates, resample
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.dark_masses import with_dark_masses
from btrsuper.preparation.head import prepare_head
from btrsuper.schema.terms import Sequence

GRID = Grid.spanning([-84, -98, -77], [84, 98, 77], 1.75)
POINTS = coordinates(GRID).numpy()
RADIUS = np.linalg.norm(POINTS / (66, 82, 60), axis=-1)  # 1 on the inner table
BRAIN = RADIUS < 1
HEAD = np.select([BRAIN, RADIUS < 1.06, RADIUS < 1.2], [0.5, 0.15, 0.9], 0)  # brain, bone, marrow and scalp


def test_the_cap_of_a_dark_mass_is_restored_up_to_the_skull_and_no_further():
    mass = BRAIN & (np.linalg.norm(POINTS - (48, 40, 10), axis=-1) < 28)
    bitten = BRAIN & ~(mass & (POINTS @ (0.87, 0.47, 0.16) > 62))
    image = np.where(mass, 0.17, HEAD)
    mended = with_dark_masses(Volume(bitten, GRID.affine), image).array
    assert bitten[mass].mean() < 0.8 and mended[mass].mean() > 0.98
    assert RADIUS[mended].max() < 1.04
    assert np.array_equal(with_dark_masses(Volume(bitten[::-1], GRID.affine), image[::-1]).array[::-1], mended)


def test_fluid_over_the_cortex_and_a_deep_cyst_add_no_rind():
    fluid = BRAIN & ((RADIUS > 0.92) | (np.linalg.norm(POINTS - (20, 0, 0), axis=-1) < 20))
    assert np.array_equal(with_dark_masses(Volume(BRAIN, GRID.affine), np.where(fluid, 0.17, HEAD)).array, BRAIN)


@pytest.mark.slow
def test_a_cavity_painted_into_a_real_thick_t1c_is_kept(clinical):
    scan = read_image(clinical("TCGA-FG-6692") / "t1c.nii.gz")
    t1c = scan.volume

    def brain_of(array):
        head = prepare_head(Study({Sequence.T1C: replace(scan, volume=t1c.with_array(array))}))
        return resample(head.brain.moved(head.alignment.head_to_world), t1c.grid).array > 0.5

    brain, points = brain_of(t1c.array), coordinates(t1c.grid).numpy()
    outermost = points[brain][np.argmax(points[brain] @ (-1, -0.5, 0.3))]
    cavity = brain & (np.linalg.norm(points - outermost, axis=-1) < 30)
    found = brain_of(np.where(cavity, 0.3 * np.median(t1c.array[brain]), t1c.array))
    assert found[cavity].mean() > 0.95 and np.count_nonzero(found & ~brain) < 0.015 * np.count_nonzero(brain)
