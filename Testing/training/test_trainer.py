import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.nn import functional

from btrsuper import InputError
from btrsuper.apps.cli import main
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.signature import STANDARD, Signature, Thresholds
from btrsuper.segmentation.weights import Weights, load_weights, save_weights
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.augmentation import CHANCE, random_patch
from btrsuper.training.cases import find_examples, load_case
from btrsuper.training.losses import mask_loss
from btrsuper.training.recipe import Recipe
from btrsuper.training.trainer import train

SHORT = Recipe(steps=6, batch_size=2, patch_voxels=32, checkpoint_every=2, pseudo_labels=True)
TEXT = "Multiple enhancing intra-axial masses with surrounding edema, the largest 32 x 40 x 28 mm."


@pytest.fixture(scope="module")
def root(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    (folder / "Jane Doe").symlink_to(synthetic)
    return folder


@pytest.fixture(scope="module")
def reported(synthetic, tmp_path_factory):
    """The same images, with a report in place of the mask."""
    folder = tmp_path_factory.mktemp("reported")
    (folder / "John Doe").mkdir()
    for name in Sequence:
        (folder / "John Doe" / f"{name}.nii.gz").symlink_to(synthetic / f"synthetic_{name}.nii.gz")
    (folder / "John Doe" / "report.txt").write_text(TEXT)
    return folder


def curves(out):
    events = EventAccumulator(str(out / "curves" / "coarse")).Reload()
    return {tag: [(point.step, point.value) for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(root, reported, tmp_path):
    def kill(message):
        if message.startswith("coarse: step 4"):
            raise KeyboardInterrupt

    def run(out, recipe=replace(SHORT, weights=BUNDLED, pretraining=0.5), **more):  # noqa: B008
        return train([root, reported], tmp_path / out, recipe, [Stage.COARSE], device="cpu", **more)

    with pytest.raises(KeyboardInterrupt):
        run("killed", progress=kill)
    messages = []
    resumed = run("killed", progress=messages.append)
    assert [message[:14] for message in messages] == ["coarse: readin", "coarse: step 6"]
    assert resumed.read_bytes() == run("straight").read_bytes()
    assert b"Doe" not in resumed.read_bytes()
    drawn = curves(tmp_path / "killed")
    assert [step for step, _ in drawn["loss/masks"]] == [2, 3, 4, 6]
    assert [(step, value > 0) for step, value in drawn["loss/count"]] == [(4, True), (6, True)]  # one mass, not two
    with pytest.raises(InputError, match="other settings"):
        run("killed", replace(SHORT, seed=1))


@pytest.mark.slow
def test_reports_change_what_is_learnt_at_both_stages(root, reported, tmp_path):
    (tmp_path / "reports.json").write_text(json.dumps({"John Doe": "A 15 mm mass that does not enhance."}))
    recipe = replace(SHORT, steps=1, weights=BUNDLED, pseudo_labels=False)
    without = load_weights(train([root], tmp_path / "without", recipe))
    taught = load_weights(train([root, reported], tmp_path / "with", recipe, reports=tmp_path / "reports.json"))
    assert not any(
        torch.equal(without.networks[stage].stem.conv.weight, taught.networks[stage].stem.conv.weight)
        for stage in Stage
    )


@pytest.mark.slow
def test_two_processes_train_one_network(root, reported, tmp_path):
    arguments = ["train", root, reported, "--steps", "2", "--patch-voxels", "32", "--stage", "coarse"]
    arguments += ["--weights", "bundled", "--device", "cpu", "-o"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
    done = subprocess.run(
        [*torchrun, "--local-addr", "127.0.0.1", "-m", "btrsuper", *arguments, tmp_path / "two"],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and done.stdout.count("Wrote") == done.stderr.count("step 2 of 2") == 1, done.stderr
    assert main([*map(str, arguments), str(tmp_path / "one")]) == 0
    two, one = (
        load_weights(tmp_path / name / "weights.safetensors").networks["coarse"].head.weight for name in ("two", "one")
    )
    assert 0 < (two - one).abs().max() < 0.02  # the second process's batches counted


def test_studies_that_cannot_teach_are_refused(root, reported, tmp_path):
    (tmp_path / "reports.json").write_text(json.dumps({"someone else": TEXT}))
    with pytest.raises(InputError, match="No report in"):
        train([root], tmp_path, reports=tmp_path / "reports.json")
    with pytest.raises(InputError, match="no study folder with a mask"):
        train([reported], tmp_path)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_cut_checkpoint_is_named(root, tmp_path, capsys, kept):
    path = tmp_path / "coarse.checkpoint"
    torch.save({"format": 1, "settings": {}, "step": 1, "states": [UNet().state_dict()]}, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert main(["train", str(root), "-o", str(tmp_path)]) == 2
    assert (
        capsys.readouterr().err == f"btrsuper: {path} is cut short or damaged; remove it to train that stage again.\n"
    )
    torch.save({"format": 99}, path)
    with pytest.raises(InputError, match="newer"):
        train([root], tmp_path)


def test_training_keeps_the_channels_and_thresholds_of_its_start(root, reported, tmp_path):
    signature = Signature(inputs=("flair", "t1c"), labels=(4, 3, 0, 2, 1))
    start = Weights({stage: UNet((4, 8), signature) for stage in Stage}, Thresholds(whole=0.3))
    save_weights(start, {}, tmp_path / "start.safetensors")
    recipe = replace(SHORT, steps=1, weights=tmp_path / "start.safetensors")
    trained = load_weights(train([root, reported], tmp_path, recipe, [Stage.COARSE]))
    assert (trained.signature, trained.thresholds) == (signature, start.thresholds)

    [example] = find_examples([root])
    usual, own = (load_case(example, None, Stage.COARSE, one) for one in (STANDARD, signature))
    assert np.array_equal(own.images.array, usual.images.array[[3, 1, 4]])
    assert np.array_equal(own.shares.array[1:], usual.shares.array[[3, 0, 2, 1]]) and not own.shares.array[0].any()


def test_training_learns(root, tmp_path):
    messages = []
    train([root], tmp_path, Recipe(80, patch_voxels=32, checkpoint_every=20), [Stage.COARSE], progress=messages.append)
    first, *_, last = (float(message.split("loss ")[1].split(",")[0]) for message in messages[1:])
    assert last < 0.7 * first


def test_starting_from_weights_keeps_the_stage_that_is_not_trained(root, tmp_path):
    before, after = load_weights(), load_weights(train([root], tmp_path, replace(SHORT, weights=BUNDLED), [Stage.FINE]))
    assert torch.equal(before.networks["coarse"].head.weight, after.networks["coarse"].head.weight)
    assert 0 < (before.networks["fine"].head.weight - after.networks["fine"].head.weight).abs().max() < 0.05


def test_labels_stay_on_their_tissue_under_every_augmentation(root, monkeypatch):
    monkeypatch.setattr("btrsuper.training.augmentation.CHANCE", dict.fromkeys(CHANCE, 0.5))
    case, rng = load_case(find_examples([root])[0], None, Stage.FINE), np.random.default_rng(0)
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


def test_unknown_voxels_teach_nothing():
    labels = torch.randint(4, (1, 8, 8, 8), generator=torch.manual_seed(0))
    target, logits = functional.one_hot(labels).movedim(-1, 1).float(), torch.zeros(1, 4, 8, 8, 8, requires_grad=True)
    target[:, :, :4] = 0
    mask_loss(logits, target).backward()
    assert not logits.grad[:, :, :4].any() and logits.grad[:, :, 4:].all()
