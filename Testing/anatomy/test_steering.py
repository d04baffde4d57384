from dataclasses import replace

import numpy as np
import pytest
import torch

import btrsuper
from btrsuper.anatomy.outlines import Outlines, find_outlines
from btrsuper.anatomy.registration import Registration, register, register_unaided
from btrsuper.anatomy.steering import Corridor, compare
from btrsuper.devices import CPU
from btrsuper.errors import InputError
from btrsuper.findings.midline.measuring import find_midlines, measure_midline
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.simulation.simulator import Mass
from phantoms import bowed, healthy, mask_of, mirrored

SLAB = Grid.spanning((-48, -112, -80), (48, 80, 96), 2.0)


def divided_at(x_mm):
    right = np.broadcast_to(1 / (1 + np.exp(x_mm - SLAB.axis_mm(0)))[:, None, None], SLAB.shape)
    return Outlines(SLAB, right, 0 * right, 0 * right, np.ones(SLAB.shape))


def steer(head, mask):
    return register(head, mask, find_outlines(head, CPU), CPU)


def rightward_mm(registration, mask):
    (foot, *_), (tip, *_) = measure_midline(find_midlines(registration, mask), np.eye(4)).ruler
    return tip - foot


@pytest.mark.parametrize(("network_mm", "held_mm"), [(9, 7), (-9, -7), (1.5, 0)])
def test_a_corridor_moves_the_midline_as_far_as_its_wall_and_no_further(network_mm, held_mm):
    registration = healthy()[1]
    grid = registration.alignment.grid(4.0)
    corridor, field = Corridor(divided_at(network_mm), 2.0, grid, np.eye(4), CPU), torch.zeros((3, *grid.shape))
    for _ in range(5):
        field = corridor(field)
    held = replace(registration, displacement=Volume(field.numpy(), grid.affine))
    assert np.allclose(held.midline_x_mm(SLAB), held_mm, atol=0.15)
    assert bool(field.any()) == bool(held_mm)


def test_a_disagreement_has_its_size_and_place():
    y, z = SLAB.axis_mm(1)[:, None], SLAB.axis_mm(2)
    behind = 8 * np.exp(-((y + 71) ** 2 + (z - 11) ** 2) / 800)
    assert compare(behind, divided_at(0)).central_mm < 1
    found = compare(8 * np.exp(-((y - 9) ** 2 + (z - 11) ** 2) / 800), divided_at(0))
    assert found.central_mm == pytest.approx(8, abs=0.5)
    assert found.central_point_mm == pytest.approx([0, 9, 11], abs=0.1)
    assert compare(0 * behind, divided_at(4)).central_mm == pytest.approx(4, abs=0.1)


@pytest.fixture(scope="module")
def blinded():
    """A head with 14 mm of leftward shift, under a mask so large that the registration sees nothing of it."""
    head, mask = bowed(-14), mask_of(Mass((0, 0, 12), (44, 62, 44)))
    return head, mask, steer(head, mask)


def test_the_network_finds_a_shift_that_the_registration_cannot_see(blinded):
    head, mask, steered = blinded
    assert rightward_mm(register_unaided(head, mask, CPU), mask_of()) > -7
    assert rightward_mm(steered, mask_of()) == pytest.approx(-14, abs=2)
    assert steered.disagreement.central_mm < 3 and steered.failure is None


def test_steering_is_the_same_in_a_mirror(blinded):
    head, mask, steered = blinded
    other = steer(mirrored(head), mask)
    assert rightward_mm(other, mask_of()) == pytest.approx(-rightward_mm(steered, mask_of()), abs=0.1)


def test_a_registration_that_is_right_is_left_alone():
    head, mask = bowed(0), mask_of()
    witnessed, unaided = steer(head, mask), register_unaided(head, mask, CPU)
    assert np.abs(witnessed.displacement.array - unaided.displacement.array).mean() < 0.1
    assert rightward_mm(witnessed, mask) == pytest.approx(0, abs=0.3)


def test_what_the_network_said_is_stored(blinded, tmp_path):
    steered = blinded[2]
    steered.save(tmp_path / "registration.npz")
    loaded = Registration.load(tmp_path / "registration.npz")
    np.testing.assert_equal(vars(loaded.disagreement), vars(steered.disagreement))
    np.testing.assert_equal(vars(loaded.ventricles), vars(steered.ventricles))


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    path, known = tmp_path / "registration.npz", healthy()[1]
    content = {"displacement_mm": known.displacement.array + 1, "displacement_affine": known.displacement.affine}
    content |= {"correlation": 0.8, "min_jacobian": 0.1, "scan": "t1", "moved": ["t2"], "motions": [2 * np.eye(4)]}
    np.savez(path, format=1, **content, **vars(known.alignment))
    loaded = Registration.load(path)
    assert (loaded.disagreement, loaded.ventricles, loaded.correlation, loaded.failure) == (None, None, 0.8, None)
    assert (loaded.displacement.array == 1).all() and loaded.motions["t2"][0, 0] == 2
    loaded.save(path)
    assert Registration.load(path).disagreement is None

    np.savez(path, format=99)
    with pytest.raises(InputError, match="newer BTRSuper"):
        Registration.load(path)


@pytest.mark.parametrize("name", ["clinical/TCGA-DU-7294", "no-tumour/MS-tabriz-105465"])
def test_no_shift_is_invented_in_heads_that_mislead_the_registration(real_data, name):
    if not (real_data / name).is_dir():
        pytest.skip(f"needs {name} in {real_data}")
    assert btrsuper.analyze(real_data / name).midline.shift_mm < 3
