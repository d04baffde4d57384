import numpy as np
import pytest
import torch

from btrsuper.apps.cli import main
from btrsuper.imaging.resampling import resample, sample_at
from btrsuper.language.parsing import Cues, parse_report
from btrsuper.schema.terms import Sequence, Side, Tissue
from btrsuper.segmentation.inputs import Stage
from btrsuper.training.cases import as_case, find_examples, read_example
from btrsuper.training.compartments import DURAL_MM, depth_below_dura
from btrsuper.training.dictation import dictate
from btrsuper.training.implants import Kind
from btrsuper.training.pieces import extents_mm, find_pieces
from btrsuper.training.views import Framed


@pytest.fixture(scope="module")
def simulated(real_data, tmp_path_factory):
    """One study of each kind, read back, in the sound half of a real brain."""
    root, out = tmp_path_factory.mktemp("hosts"), tmp_path_factory.mktemp("simulated")
    (root / "host").symlink_to(real_data / "validation" / "BraTS2021_01476")
    assert main(["simulate", str(root), "-o", str(out), "-q"]) == 0
    assert main(["simulate", str(root), "-o", str(out), "-q"]) == 2
    examples = {kind: find_examples([out / kind])[0] for kind in Kind}
    return {kind: (example, *read_example(example, None)) for kind, example in examples.items()}


def test_the_tumour_free_study_has_no_lesion_in_mask_or_report(simulated):
    example, _, tissue, synthetic = simulated[Kind.TUMOUR_FREE]
    assert synthetic and not tissue.any() and example.cues.present["lesion"] is False


@pytest.mark.parametrize("kind", [Kind.MENINGIOMA, Kind.METASTASES])
def test_lesions_enhance_and_lie_in_their_compartment(simulated, kind):
    _, head, tissue, _ = simulated[kind]
    t1c, enhancing = head.images[Sequence.T1C].array, tissue == Tissue.ENHANCING
    assert np.median(t1c[enhancing]) > 1.3 * np.median(t1c[head.brain.array])
    depth = depth_below_dura(head.brain, head.alignment.head_to_template)
    dural = np.mean(sample_at(depth, head.brain.with_array(enhancing).points_mm()) <= DURAL_MM)
    assert dural > 0.2 and Tissue.NECROSIS not in tissue if kind is Kind.MENINGIOMA else dural < 0.1


def test_written_reports_are_partial_and_mostly_true_once_parsed(simulated):
    _, head, tissue, _ = simulated[Kind.MENINGIOMA]
    labels, rng = head.brain.with_array(tissue).tight(), np.random.default_rng(0)
    cues = [parse_report(dictate(labels, True, rng)) for _ in range(60)]
    sizes = [max(each.largest_size_mm) for each in cues if each.largest_size_mm]
    assert 30 < len(sizes) < 55 and np.median(sizes) == pytest.approx(extents_mm(labels).max(), rel=0.1)
    assert {each.side for each in cues} == {Side.RIGHT if labels.points_mm()[:, 0].mean() > 0 else Side.LEFT}
    assert {each.compartment for each in cues if "compartment" not in each.certainty} - {None} == {"extra-axial"}
    enhancing = [each.present.get("enhancing") for each in cues]
    assert enhancing.count(True) > 5 * enhancing.count(False) and None in enhancing


def test_sides_and_sizes_stay_true_in_mirrored_and_scaled_views(simulated):
    example, head, tissue, _ = simulated[Kind.MENINGIOMA]
    case, labels = as_case(example, head, tissue, True, Stage.COARSE), head.brain.with_array(tissue)
    side = Side.RIGHT if labels.points_mm()[:, 0].mean() > 0 else Side.LEFT
    framed, rng, mirrored = Framed(case, *case.bounds_mm, Cues(side=side)), np.random.default_rng(0), set()
    for _ in range(6):
        _, grid = framed.shown(Stage.COARSE, rng)
        view, lesion = (
            framed.view(torch.zeros(4, *grid.shape), grid, "whole"),
            resample(labels, grid, "nearest").array > 0,
        )
        mirrored.add(grid.affine[0, 0] < 0)
        assert view.allowed[lesion].mean() > 0.5 and view.allowed.sum() < 0.6 * (view.depth_mm > 0).sum()
        assert lesion.sum() * view.voxel_ml == pytest.approx(np.count_nonzero(tissue) * labels.grid.voxel_ml, rel=0.1)
    assert mirrored == {True, False}


def test_a_crop_keeps_only_the_cues_that_are_true_of_it(simulated):
    example, head, tissue, _ = simulated[Kind.MENINGIOMA]
    cues = Cues(min_count=3, largest_size_mm=[20], present={"edema": True, "necrosis": False})
    case = as_case(type(example)(example.folder, None, cues), head, tissue, True, Stage.COARSE)
    cropped = Framed.around(case, head.brain.with_array(tissue)).cues
    assert (cropped.min_count, cropped.largest_size_mm, cropped.present) == (1, [20], {"necrosis": False})


def test_pieces_are_numbered_by_size_and_specks_are_not():
    mask = np.zeros((20, 20, 20), bool)
    mask[0, 0, 0] = mask[3:7, 3:7, 3:7] = mask[10:16, 10:16, 10:16] = True
    pieces, count = find_pieces(mask, 0.001)
    assert (count, pieces[0, 0, 0], pieces[4, 4, 4], pieces[12, 12, 12]) == (2, 0, 2, 1)
