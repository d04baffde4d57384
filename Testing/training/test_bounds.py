"""Partial labels, and the loss that learns from them."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from btrsuper.imaging.volume import Volume
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.signature import STANDARD, Signature
from btrsuper.training.bounds import CORE, ENHANCING, MOST, WHOLE, Drawn, bounds_of_mask
from btrsuper.training.losses import MaskLoss

RADIUS = np.linalg.norm(np.moveaxis(np.indices((48, 48, 48)), 0, -1) - 23.5, axis=-1)
TRUE = np.select([RADIUS < 4, RADIUS < 8, RADIUS < 14], [Tissue.NECROSIS, Tissue.ENHANCING, Tissue.EDEMA])
T1C = np.where(TRUE == Tissue.ENHANCING, 1.8, 0.9)


def bounds(labels, drawn, **more):
    return bounds_of_mask(Volume(labels.astype(np.uint8), np.eye(4)), drawn, T1C, **more).array


def loss(labels, known, signature=STANDARD):
    order = [int(label) for label in signature.labels]
    logits = 30.0 * functional.one_hot(torch.from_numpy(labels), 5)[..., order].movedim(-1, 0)
    return MaskLoss(signature)(logits[None], torch.from_numpy(known)[None].float()).item()


@pytest.mark.parametrize(
    ("labels", "drawn"),
    [(TRUE, Drawn.ALL), (2 * (TRUE > 0), Drawn.WHOLE), (2 * (TRUE == Tissue.ENHANCING), Drawn.ENHANCING)],
)
def test_the_truth_costs_nothing_however_little_of_it_was_drawn(labels, drawn):
    known = bounds(labels, drawn)
    assert loss(TRUE, known) == pytest.approx(0, abs=1e-4)
    assert loss(0 * TRUE, known) > 0.2 and loss(np.full_like(TRUE, Tissue.ENHANCING), known) > 0.2


def test_a_partial_mask_leaves_free_only_what_it_does_not_show():
    whole, enhancing = bounds(2 * (TRUE > 0), Drawn.WHOLE), bounds(2 * (TRUE == 3), Drawn.ENHANCING)
    assert loss(1 * (TRUE > 0), whole) == pytest.approx(0, abs=1e-4)
    assert loss(3 * (TRUE > 0), whole) > 0.1  # what is dark on T1c does not enhance
    assert loss(3 * (TRUE == 3), enhancing) == pytest.approx(0, abs=1e-4)
    assert not enhancing[MOST + CORE][RADIUS > 21].any() and enhancing[MOST + WHOLE].all()


def test_a_margin_forgives_an_outline_that_is_drawn_tighter_or_wider():
    known = bounds(2 * (TRUE > 0), Drawn.WHOLE, margin_mm=2.5)
    assert [loss(2 * (radius > RADIUS), known) < 1e-4 for radius in (10, 12.5, 15.5, 18)] == [False, True, True, False]


def test_a_network_without_a_cavity_label_takes_it_for_background():
    without = Signature(inputs=("t1",), labels=(3, 0, 2, 1))
    known = bounds(np.where(TRUE == 1, 4, TRUE), Drawn.ALL)
    assert loss(TRUE * (TRUE != 1), known, without) == pytest.approx(0, abs=1e-4)
    assert loss(TRUE * (TRUE != 1), known) > 0.1 and known[ENHANCING].any()


def test_a_voxel_that_is_confidently_wrong_still_teaches():
    logits = torch.zeros(1, 5, 2, 2, 2)
    logits[:, Tissue.CAVITY] = -40
    known = torch.from_numpy(bounds(np.full((2, 2, 2), Tissue.CAVITY), Drawn.ALL))[None].float()
    [gradient] = torch.autograd.grad(MaskLoss(STANDARD)(logits.requires_grad_(), known), logits)
    assert (gradient[:, Tissue.CAVITY] < -0.05).all()
