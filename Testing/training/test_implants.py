from dataclasses import replace

import numpy as np
import pytest
import torch

from btrsuper.apps.cli import main
from btrsuper.imaging.resampling import resample
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import Side
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.signature import STANDARD
from btrsuper.training.bounds import ENHANCING, WHOLE
from btrsuper.training.cases import T1C
from btrsuper.training.examples import find_examples
from btrsuper.training.implants import Kind
from btrsuper.training.pieces import find_pieces
from btrsuper.training.shelf import load, stock
from btrsuper.training.views import Framed


@pytest.mark.slow
def test_simulated_studies_have_their_lesions_in_scans_mask_and_report(real_data, tmp_path):
    root, out = tmp_path / "hosts", tmp_path / "simulated"
    root.mkdir()
    (root / "host").symlink_to(real_data / "validation" / "BraTS2021_01476")
    assert main(["simulate", str(root), "-o", str(out), "-q"]) == 0
    assert main(["simulate", str(root), "-o", str(out), "-q"]) == 2
    for kind in Kind:
        [entry] = stock(find_examples([out / kind]), None, tmp_path / "cache", Stage.FINE, print)
        case, has_lesion = load(entry.path), kind is not Kind.TUMOUR_FREE
        assert entry.synthetic and entry.cues.present["lesion"] is has_lesion
        bounds = resample(case.truth.bounds.volume, case.images.grid).array > 0.5
        assert np.median(case.images.volume.array[T1C, bounds[ENHANCING]]) > 1.3 if has_lesion else not bounds.any()


def test_sides_and_sizes_stay_true_in_mirrored_and_scaled_views(entries):
    entry = entries[Stage.COARSE]
    case, rng, mirrored = load(entry.path), np.random.default_rng(0), set()
    framed, truth = Framed(entry, *case.head.box_mm, Cues(side=Side.RIGHT)), case.truth.bounds.volume
    for _ in range(6):
        _, grid = framed.shown(case, Stage.COARSE, STANDARD, False, rng)
        view = framed.view(case, torch.zeros(5, *grid.shape), grid, STANDARD, "whole")
        lesion = resample(truth, grid).array[WHOLE] > 0.5
        mirrored.add(grid.affine[0, 0] < 0)
        assert view.allowed[lesion].mean() > 0.5 and view.allowed.sum() < 0.6 * (view.depth_mm > 0).sum()
        assert lesion.sum() * view.voxel_ml == pytest.approx(truth.array[WHOLE].sum() * truth.grid.voxel_ml, rel=0.1)
    assert mirrored == {True, False}


def test_a_crop_keeps_only_the_cues_that_are_true_of_it(entries):
    cues = Cues(min_count=3, largest_size_mm=[20], present={"edema": True, "necrosis": False})
    entry = replace(entries[Stage.COARSE], cues=cues)
    truth = load(entry.path).truth.bounds.volume
    cropped = Framed.around(entry, truth.with_array(truth.array[WHOLE] > 0.5)).cues
    assert (cropped.min_count, cropped.largest_size_mm, cropped.present) == (1, [20], {"necrosis": False})


def test_pieces_are_numbered_by_size_and_specks_are_not():
    mask = np.zeros((20, 20, 20), bool)
    mask[0, 0, 0] = mask[3:7, 3:7, 3:7] = mask[10:16, 10:16, 10:16] = True
    pieces, count = find_pieces(mask, 0.001)
    assert (count, pieces[0, 0, 0], pieces[4, 4, 4], pieces[12, 12, 12]) == (2, 0, 2, 1)
