"""A run that the release began, and the weights that it made."""

import json
import shutil

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from btrsuper import InputError
from btrsuper.apps.cli import main
from btrsuper.segmentation.weights import load_weights

OPTIONS = ("--stage", "coarse", "--steps", "2", "--patch-voxels", "32", "--device", "cpu", "--quiet")
# This runs in the release, and has its imports.
# The folder is copied at the first checkpoint, as if the run had been killed there.
TRAINING = """
import shutil, sys
from pathlib import Path
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.weights import BUNDLED
from btrsuper.training.recipe import Recipe
from btrsuper.training.trainer import train

top = Path(sys.argv[1])

def progress(message):
    if "step 1 of" in message:
        shutil.copytree(top / "finished", top / "stopped")

recipe = Recipe(steps=2, patch_voxels=32, weights=BUNDLED, pretraining=0.5)
train([top / "studies"], top / "finished", recipe, [Stage.COARSE], device="cpu", progress=progress)
"""


@pytest.fixture(scope="module")
def run(release, synthetic, tmp_path_factory):
    top = tmp_path_factory.mktemp("training")
    shutil.copytree(synthetic, top / "studies" / "one")
    release.python("-c", TRAINING, top)
    return top


def resume(run, release, out, start="bundled"):
    if start != "bundled":
        start = str(release.modules / "btrsuper/data/weights/btrsuper.safetensors")
    cache = ("--cache", str(run / "cache"))
    return main(
        ["train", str(run / "studies"), "-o", str(out), "--weights", start, "--pretraining=0.5", *cache, *OPTIONS]
    )


def test_weights_open_with_every_tensor(run):
    path = run / "finished/weights.safetensors"
    networks = load_weights(path).networks
    for name, stored in load_file(path).items():
        stage, _, part = name.partition(".")
        assert torch.equal(networks[stage].state_dict()[part].float(), stored.float()), name


@pytest.mark.parametrize("start", ["the release's", "bundled"])
def test_a_stopped_run_carries_on_from_where_it_was(run, release, tmp_path, start):
    out = shutil.copytree(run / "stopped", tmp_path / "out")
    assert not (out / "weights.safetensors").exists()
    assert resume(run, release, out, start) == 0
    resumed, finished = (load_weights(folder / "weights.safetensors") for folder in (out, run / "finished"))
    assert resumed.signature == finished.signature
    stopped = torch.load(run / "stopped/coarse.checkpoint")["states"][0]["head.weight"]
    # The last step is a hundredth of the first, so a run that began again, or stood still, would be elsewhere.
    assert 0 < (torch.load(out / "coarse.checkpoint")["states"][0]["head.weight"] - stopped).abs().max() < 1e-4
    torch.testing.assert_close(
        *(each.networks["coarse"].head.weight for each in (resumed, finished)), atol=1e-3, rtol=0
    )


def test_newer_weights_are_refused(run, tmp_path):
    path = run / "finished/weights.safetensors"
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["btrsuper"]) | {"format": 99}
    save_file(load_file(path), tmp_path / path.name, {"btrsuper": json.dumps(header)})
    with pytest.raises(InputError, match="newer BTRSuper; upgrade"):
        load_weights(tmp_path / path.name)


def test_a_newer_checkpoint_is_refused(run, release, tmp_path, capsys):
    torch.save(torch.load(run / "stopped/coarse.checkpoint") | {"format": 99}, tmp_path / "coarse.checkpoint")
    assert resume(run, release, tmp_path) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert "coarse.checkpoint was written by a newer BTRSuper" in message
