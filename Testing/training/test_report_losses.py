"""Gradient descent on each loss alone, with every voxel's logits free, in a box of 2 mm voxels with dura at x = 0."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from torch.nn import functional

from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.signature import Signature
from btrsuper.training.pieces import find_pieces
from btrsuper.training.recipe import Loss
from btrsuper.training.report_losses import LOSSES, View

SIGNATURE = Signature(inputs=("t1",), labels=(0, 1, 2, 3))
SHAPE = (40, 32, 32)
POINTS = 2.0 * np.moveaxis(np.indices(SHAPE), 0, -1)
DEPTH = POINTS[..., 0] + 2
MAIN, OTHER, AT_DURA = (30, 30, 30), (66, 50, 14), (8, 30, 30)


def ball(centre, radius_mm):
    return np.linalg.norm(POINTS - centre, axis=-1) < radius_mm


def scene(*balls):
    labels = np.zeros(SHAPE, np.int64)
    for centre, radius_mm, label in balls:
        labels[ball(centre, radius_mm)] = label
    return labels


def logits_of(labels):
    """Sure of the labels, with soft edges as a network's are."""
    shares = functional.one_hot(torch.from_numpy(labels), 4).movedim(-1, 0).float()
    return 4 * shares + 4 * torch.from_numpy(ndimage.gaussian_filter(shares.numpy(), (0, 1, 1, 1)))


def loss_of(name, logits, cues, allowed=DEPTH > 0):
    return LOSSES[name](View(logits.softmax(0), np.full(3, 2.0), allowed, DEPTH, "whole", SIGNATURE), cues)


def descend(name, logits, cues, **more):
    logits = logits.clone().requires_grad_()
    for _ in range(1500):
        if not (loss := loss_of(name, logits, cues, **more)) > 1e-6:
            return ((logits.softmax(0)[0] < 0.5) * (1 + logits[1:].argmax(0))).numpy()
        (gradient,) = torch.autograd.grad(loss, logits)
        logits.data -= 0.5 * gradient / gradient.abs().max()
    raise AssertionError(f"{name} is still {loss}")


def extents_mm(mask):
    return np.ptp(POINTS[mask], axis=0) + 2


RIGHT = scene((MAIN, 15, Tissue.EDEMA), (MAIN, 9, Tissue.ENHANCING), (OTHER, 6, Tissue.ENHANCING))
PARTIAL = Cues(
    largest_size_mm=[30, 30, 30],
    min_count=1,
    compartment="intra-axial",
    present={"lesion": True, "enhancing": True, "edema": True, "necrosis": False},
)


@pytest.mark.parametrize("name", [Loss.EXISTENCE, Loss.SIZE, Loss.COUNT, Loss.PRIOR])
def test_a_right_answer_with_an_unreported_lesion_is_left_alone(name):
    logits = logits_of(RIGHT).requires_grad_()
    loss = loss_of(name, logits, PARTIAL)
    assert loss == 0 and not (loss.requires_grad and torch.autograd.grad(loss, logits)[0].any())


@given(st.sampled_from(list(LOSSES)), st.integers(0, 99))
def test_a_silent_report_asks_for_nothing(name, seed):
    assert loss_of(name, torch.randn(4, *SHAPE, generator=torch.manual_seed(seed)), Cues()) == 0


def test_existence_finds_the_missing_enhancement_where_it_is_likeliest():
    logits = logits_of(scene((MAIN, 15, Tissue.EDEMA), (OTHER, 6, Tissue.EDEMA)))
    logits[Tissue.ENHANCING][ball(MAIN, 5)] += 2
    found = descend(Loss.EXISTENCE, logits, Cues(present={"enhancing": True}))
    assert (found == Tissue.ENHANCING).sum() >= 4 and Tissue.ENHANCING not in found[~ball(MAIN, 7)]
    assert (found[ball(OTHER, 6)] == Tissue.EDEMA).all()


def test_existence_looks_on_the_reported_side_only():
    logits = logits_of(scene())
    logits[Tissue.EDEMA][ball(MAIN, 5)] += 5
    logits[Tissue.EDEMA][ball(OTHER, 5)] += 3
    found = descend(Loss.EXISTENCE, logits, Cues(present={"lesion": True}), allowed=DEPTH > 50)
    assert found[ball(OTHER, 5)].any() and not found[ball(MAIN, 5)].any()


def test_absence_removes_what_is_denied_and_nothing_else():
    found = descend(Loss.EXISTENCE, logits_of(RIGHT), Cues(present={"edema": False}))
    assert not (found == Tissue.EDEMA).any() and (found[RIGHT == Tissue.ENHANCING] == Tissue.ENHANCING).all()


@pytest.mark.parametrize("reported", [[16, 16, 16], [46, 46, 46], [48], [18, 18], [44, 30, 16]])
def test_size_redraws_the_largest_lesion_only(reported):
    found = descend(Loss.SIZE, logits_of(RIGHT), Cues(largest_size_mm=reported))
    extents = np.sort(extents_mm(find_pieces(found > 0, 0.008)[0] == 1))[::-1][: len(reported)]
    assert extents == pytest.approx(reported, abs=2 + 0.15 * max(reported))
    assert (found[ball(OTHER, 8)] == RIGHT[ball(OTHER, 8)]).all()


def test_size_is_a_relative_error_in_millimetres():
    assert loss_of(Loss.SIZE, logits_of(RIGHT), Cues(largest_size_mm=[20])) == pytest.approx((30 - 20 - 3 - 2) / 20)


def test_count_raises_the_likeliest_other_lesion_and_is_not_met_by_a_stray_voxel():
    one = scene((MAIN, 15, Tissue.ENHANCING), ((70, 10, 50), 1, Tissue.ENHANCING))
    logits = logits_of(one)
    logits[Tissue.ENHANCING][ball(OTHER, 6)] += 6
    assert loss_of(Loss.COUNT, logits, Cues(min_count=2)) == 0.5
    found = descend(Loss.COUNT, logits, Cues(min_count=2))
    assert (found[ball(OTHER, 6)] > 0).sum() >= 4 and (found == one)[~ball(OTHER, 6)].all()


def test_cores_that_share_their_oedema_count_apart():
    two = scene((MAIN, 20, Tissue.EDEMA), ((20, 30, 30), 5, Tissue.ENHANCING), ((40, 30, 30), 5, Tissue.ENHANCING))
    assert loss_of(Loss.COUNT, logits_of(two), Cues(min_count=2)) == 0


def test_the_extra_axial_prior_spares_oedema_and_a_mass_that_indents_the_brain():
    meningioma = (AT_DURA, 28, Tissue.EDEMA), (AT_DURA, 20, Tissue.ENHANCING)
    logits = logits_of(scene(*meningioma, (OTHER, 6, Tissue.ENHANCING)))
    found = descend(Loss.PRIOR, logits, Cues(compartment="extra-axial"))
    assert Tissue.ENHANCING not in found[ball(OTHER, 6)]
    assert (found == scene(*meningioma))[~ball(OTHER, 6)].all()


def test_the_intra_axial_prior_removes_enhancing_dura():
    labels = RIGHT.copy()
    labels[:2, 5:15, 5:15] = Tissue.ENHANCING
    found = descend(Loss.PRIOR, logits_of(labels), PARTIAL)
    assert Tissue.ENHANCING not in found[:2] and (found == RIGHT)[2:].all()


@pytest.mark.parametrize(
    ("name", "key", "cues"),
    [
        (Loss.EXISTENCE, "necrosis", {"present": {"necrosis": True}}),
        (Loss.SIZE, "size", {"largest_size_mm": [15]}),
        (Loss.COUNT, "count", {"min_count": 3}),
        (Loss.PRIOR, "compartment", {"compartment": "extra-axial"}),
    ],
)
def test_doubt_scales_the_loss(name, key, cues):
    sure, doubtful = (loss_of(name, logits_of(RIGHT), Cues(**cues, certainty={key: each})) for each in (1, 0.5))
    assert sure > 0 and doubtful == pytest.approx(sure / 2)


def test_r_super_repairs_the_summed_volume_and_punishes_an_unreported_lesion():
    cues, one = Cues(largest_size_mm=[30, 30, 30]), scene((MAIN, 15, Tissue.EDEMA))
    assert loss_of(Loss.VOLUME, logits_of(one), cues) == 0
    found = descend(Loss.VOLUME, logits_of(scene((MAIN, 19, Tissue.EDEMA))), cues)
    assert found.astype(bool).sum() == pytest.approx(one.astype(bool).sum(), rel=0.35)
    assert loss_of(Loss.VOLUME, logits_of(scene((MAIN, 15, Tissue.EDEMA), (OTHER, 13, Tissue.EDEMA))), cues) > 0
