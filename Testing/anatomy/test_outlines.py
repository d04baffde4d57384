from dataclasses import replace

import numpy as np
import pytest

from btrsuper.anatomy.atlas import Layer, layer
from btrsuper.anatomy.network import BUNDLED
from btrsuper.anatomy.outlines import find_outlines
from btrsuper.anatomy.structures import HORNS
from btrsuper.devices import CPU
from btrsuper.imaging.resampling import resample
from btrsuper.schema.terms import Sequence
from btrsuper.simulation.simulator import SEPTUM_MM
from phantoms import bowed, healthy, mirrored


def septum_x_mm(outlines):
    _, row, column = np.rint(outlines.grid.to_index([0, *SEPTUM_MM])).astype(int)
    return outlines.midline_x_mm[row, column]


def alone(head, scan):
    return replace(head, images={scan: head.images[scan]}, reference_sequence=scan)


@pytest.mark.parametrize("scan", Sequence)
@pytest.mark.parametrize("shift_mm", [0, -14])
def test_any_one_scan_shows_a_known_shift(scan, shift_mm):
    assert septum_x_mm(find_outlines(alone(bowed(shift_mm), scan), CPU)) == pytest.approx(shift_mm, abs=1.5)


def test_the_ventricles_are_the_atlass():
    outlines, atlas = find_outlines(healthy()[0], CPU), layer(Layer.STRUCTURES)
    truth = resample(atlas.with_array(np.isin(atlas.array, list(HORNS.values()))), outlines.grid).array > 0.5
    found = outlines.lateral_ventricles > 0.5
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.8


def test_a_mirrored_head_has_mirrored_outlines():
    head = alone(bowed(-14), Sequence.FLAIR)
    plain, other = find_outlines(head, CPU), find_outlines(mirrored(head), CPU)
    assert np.allclose(other.midline_x_mm, -plain.midline_x_mm, atol=0.1)
    assert np.allclose(other.lateral_ventricles[::-1], plain.lateral_ventricles, atol=0.03)


def test_a_scan_has_no_say_beyond_its_field_of_view():
    head = bowed(-14)
    t1, flair = head.images[Sequence.T1], head.images[Sequence.FLAIR]
    lower = flair.with_array(flair.array * (flair.grid.axis_mm(2) < -10))
    both = find_outlines(replace(head, images={Sequence.T1: t1, Sequence.FLAIR: lower}), CPU)
    assert septum_x_mm(both) == pytest.approx(septum_x_mm(find_outlines(alone(head, Sequence.T1), CPU)), abs=1e-3)


def test_the_weights_are_small_and_carry_their_terms():
    assert BUNDLED.stat().st_size < 2_000_000
    assert "non-commercial" in BUNDLED.with_name("NOTICE.txt").read_text(encoding="utf-8")
