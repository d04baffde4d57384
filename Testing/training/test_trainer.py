from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from btrsuper import InputError
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.weights import BUNDLED, load_weights
from btrsuper.training.augmentation import CHANCE, random_patch, thicken_slices
from btrsuper.training.cases import find_masks, load_case
from btrsuper.training.losses import mask_loss
from btrsuper.training.trainer import Recipe, train

SHORT = Recipe(steps=6, batch_size=2, patch_voxels=32, checkpoint_every=3)


@pytest.fixture(scope="module")
def root(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    (folder / "Jane Doe").symlink_to(synthetic)
    return folder


def test_a_killed_run_resumes_to_the_same_weights(root, tmp_path):
    def kill(message):
        if message.startswith("fine: step 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(root, tmp_path / "killed", SHORT, device="cpu", progress=kill)
    messages = []
    resumed = train(root, tmp_path / "killed", SHORT, device="cpu", progress=messages.append)
    assert [message[:12] for message in messages] == ["fine: readin", "fine: step 6"]
    assert resumed.read_bytes() == train(root, tmp_path / "straight", SHORT, device="cpu").read_bytes()
    assert b"Jane" not in resumed.read_bytes()
    with pytest.raises(InputError, match="other settings"):
        train(root, tmp_path / "killed", replace(SHORT, seed=1))


def test_training_learns(root, tmp_path):
    messages = []
    train(root, tmp_path, Recipe(80, patch_voxels=32, checkpoint_every=20), [Stage.COARSE], progress=messages.append)
    first, *_, last = (float(message.split("loss ")[1].split(",")[0]) for message in messages[1:])
    assert last < 0.7 * first


def test_starting_from_weights_keeps_the_stage_that_is_not_trained(root, tmp_path):
    before, after = load_weights(), load_weights(train(root, tmp_path, replace(SHORT, weights=BUNDLED), [Stage.FINE]))
    assert torch.equal(before["coarse"].head.weight, after["coarse"].head.weight)
    assert 0 < (before["fine"].head.weight - after["fine"].head.weight).abs().max() < 0.05


def test_labels_stay_on_their_tissue_under_every_augmentation(root, monkeypatch):
    monkeypatch.setattr("btrsuper.training.augmentation.CHANCE", dict.fromkeys(CHANCE, 0.5))
    case, rng = load_case(find_masks(root)[0], None, Stage.FINE), np.random.default_rng(0)
    contrasts, dropped = [], 0
    for _ in range(40):
        images, target = random_patch(case, Stage.FINE, 32, rng)
        assert images.isfinite().all() and images[:4].any() and target.min() > -1e-3
        enhancing, edema = target[3] > 0.9, target[2] > 0.9
        dropped += not images[:4].flatten(1).any(1).all()
        if images[1].any() and min(enhancing.sum(), edema.sum()) > 100:
            contrasts.append(images[1][enhancing].mean() - images[1][edema].mean())
    assert len(contrasts) > 10 and min(contrasts) > 1 and dropped > 5


def test_thick_slices_blur_one_axis_only():
    stripes = torch.arange(24.0).remainder(2).expand(24, 24, 24)
    assert torch.allclose(thicken_slices(stripes, 2, 4), torch.tensor(0.5))
    assert torch.allclose(thicken_slices(stripes, 0, 4), stripes)


def test_the_loss_is_cross_entropy_plus_dice():
    labels = torch.randint(4, (2, 12, 12, 12), generator=torch.manual_seed(0))
    target = functional.one_hot(labels).movedim(-1, 1).float()
    assert mask_loss(30 * target, target) == pytest.approx(0, abs=1e-4)
    blank = torch.zeros_like(target)
    assert mask_loss(blank, target) - functional.cross_entropy(blank, labels) == pytest.approx(0.5, abs=0.02)
