import numpy as np
import pytest

from btrsuper.imaging.resampling import coordinates
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import Side, Tissue
from btrsuper.training.cases import UNKNOWN
from btrsuper.training.pseudo_labels import pseudo_label

GRID = Grid.spanning([-60, -40, -40], [60, 40, 40], 2)
POINTS = coordinates(GRID).numpy()
TO_RIGHT, TO_LEFT = (np.linalg.norm(POINTS - [x, 0, 0], axis=-1) for x in (28, -35))


def label(cues):
    """A doubtful 30 mm lesion on the right with an enhancing middle, and a sure 16 mm one on the left."""
    whole, core = np.maximum(1 - TO_RIGHT / 30, TO_LEFT < 8).clip(0, 1), TO_RIGHT < 6
    regions = Volume(np.stack([whole, core, core]).astype(np.float32), GRID.affine)
    labels = pseudo_label(regions, regions.with_array(np.full(GRID.shape, 20, np.float32)), cues, "whole")
    return labels and labels.array


def test_without_a_report_the_prediction_stands():
    assert (label(None) == np.select([TO_RIGHT < 6, (TO_RIGHT < 15) | (TO_LEFT < 8)], [3, 2])).all()


@pytest.mark.parametrize("size_mm", [12, 30, 50])
def test_the_reported_size_picks_the_threshold(size_mm):
    labels = label(Cues(largest_size_mm=[size_mm] * 3, min_count=1, side=Side.RIGHT))
    assert 2 * TO_RIGHT[np.isin(labels, [2, 3])].max() == pytest.approx(size_mm, abs=2 + 0.15 * size_mm)


def test_a_lesion_that_the_report_leaves_out_is_unknown_not_background():
    labels = label(Cues(min_count=1, side=Side.RIGHT))
    assert (labels[TO_LEFT < 8] == UNKNOWN).all() and np.isin(labels[TO_RIGHT < 15], [2, 3]).all()
    assert UNKNOWN not in label(Cues(min_count=2))


def test_denied_enhancement_becomes_core_that_does_not_enhance():
    assert (label(Cues(present={"enhancing": False}))[TO_RIGHT < 6] == Tissue.NECROSIS).all()
    assert (label(Cues(present={"enhancing": False}, certainty={"enhancing": 0.5})) == Tissue.ENHANCING).any()


def test_a_normal_report_clears_all_and_a_contradiction_teaches_nothing():
    assert not label(Cues(present={"lesion": False})).any()
    assert label(Cues(largest_size_mm=[150, 150, 150])) is None and label(Cues(side=Side.LEFT)) is None
