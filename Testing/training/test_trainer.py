import json
import os
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from btrsuper import InputError
from btrsuper.apps.cli import main
from btrsuper.devices import CPU
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.signature import Signature, Thresholds
from btrsuper.segmentation.weights import Weights, load_weights, save_weights
from btrsuper.training.examples import Example, find_examples
from btrsuper.training.run import Machine
from btrsuper.training.shelf import Entry, stock
from btrsuper.training.trainer import Sources, train
from btrsuper.training.validation import History, held_out

SHORT = {"steps": 6, "batch_size": 2, "patch_voxels": 32, "checkpoint_every": 2}
SMALL = SHORT | {"widths": (8, 16)}
TEXT = "Multiple enhancing intra-axial masses with surrounding edema, the largest 32 x 40 x 28 mm."
COARSE = [Stage.COARSE]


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
def test_a_killed_run_resumes_to_the_same_weights(root, reported, cache, tmp_path):
    def kill(message):
        if message.startswith("coarse: step 4"):
            raise KeyboardInterrupt

    def run(out, progress=lambda message: None, workers=0, **more):
        given = SHORT | {"weights": BUNDLED, "pretraining": 0.5, "rounds": 1, "report_labels": True} | more
        sources = Sources([root, reported], cache=cache)
        return train(sources, tmp_path / out, given, COARSE, Machine(CPU, workers), progress).weights

    with pytest.raises(KeyboardInterrupt):
        run("killed", kill)
    messages = []
    resumed = run("killed", messages.append)
    assert [message[:14] for message in messages] == ["coarse: readin", "coarse: step 6"]
    assert resumed.read_bytes() == run("straight").read_bytes()
    assert b"Doe" not in resumed.read_bytes()
    drawn = curves(tmp_path / "killed")
    assert [step for step, _ in drawn["loss/masks"]] == [2, 3, 4, 6]
    assert [(step, value > 0) for step, value in drawn["loss/count"]] == [(4, True), (6, True)]  # one mass, not two
    with pytest.raises(InputError, match="other settings"):
        run("killed", seed=1)
    by_workers, alone = (load_weights(path).networks["coarse"] for path in (run("workers", workers=1), resumed))
    torch.testing.assert_close(by_workers.state_dict(), alone.state_dict(), atol=2e-3, rtol=0)


@pytest.mark.slow
def test_reports_change_what_is_learnt_at_both_stages(root, reported, cache, tmp_path):
    (tmp_path / "reports.json").write_text(json.dumps({"John Doe": "A 30 mm mass that does not enhance."}))
    given = SHORT | {"steps": 2, "weights": BUNDLED, "rounds": 1}
    without = load_weights(train(Sources([root], cache=cache), tmp_path / "without", given).weights)
    sources = Sources([root, reported], tmp_path / "reports.json", cache=cache)
    taught = load_weights(train(sources, tmp_path / "with", given).weights)
    assert not any(
        torch.equal(without.networks[stage].stem.conv.weight, taught.networks[stage].stem.conv.weight)
        for stage in Stage
    )


@pytest.mark.slow
def test_two_processes_train_one_network(root, reported, tmp_path):
    arguments = [
        "train",
        root,
        reported,
        "--steps",
        "2",
        "--patch-voxels",
        "32",
        "--stage",
        "coarse",
        "--report-labels",
    ]
    arguments += [
        "--weights",
        "bundled",
        "--device",
        "cpu",
        "--loss",
        "report=0.2",
        "--cache",
        tmp_path / "cache",
        "-o",
    ]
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
        train(Sources([root], tmp_path / "reports.json"), tmp_path, {})
    with pytest.raises(InputError, match="no study folder with a mask"):
        train(Sources([reported]), tmp_path, {})
    with pytest.raises(InputError, match="other widths"):
        train(Sources([root]), tmp_path, {"weights": BUNDLED, "widths": (8, 16)})


@pytest.mark.parametrize("text", ['{"drawn": "core"}', '{"weight": 0}', '{"wieght": 2}', "{"])
def test_a_faulty_collection_file_is_named(tmp_path, text):
    (tmp_path / "study").mkdir()
    (tmp_path / "collection.json").write_text(text)
    with pytest.raises(InputError, match=r"collection\.json cannot be used"):
        find_examples([tmp_path])


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_a_cut_checkpoint_is_named(root, tmp_path, capsys, kept):
    path = tmp_path / "coarse.checkpoint"
    torch.save({"format": 1, "settings": {}, "step": 1, "states": [UNet((8, 16)).state_dict()]}, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert main(["train", str(root), "-o", str(tmp_path)]) == 2
    assert (
        capsys.readouterr().err == f"btrsuper: {path} is cut short or damaged; remove it to train that stage again.\n"
    )
    torch.save({"format": 99}, path)
    with pytest.raises(InputError, match="newer"):
        train(Sources([root]), tmp_path, {})


def test_a_study_is_prepared_again_only_when_it_has_changed(root, cache, entries, synthetic, monkeypatch):
    def prepare(*_):
        raise LookupError

    monkeypatch.setattr("btrsuper.training.shelf.examine", prepare)
    assert stock(find_examples([root]), None, cache, Stage.FINE, print) == [entries[Stage.FINE]]
    mask = synthetic / "synthetic_true_mask.nii.gz"
    times = mask.stat().st_atime_ns, mask.stat().st_mtime_ns
    os.utime(mask)
    with pytest.raises(LookupError):
        stock(find_examples([root]), None, cache, Stage.FINE, print)
    os.utime(mask, ns=times)


def test_training_keeps_the_channels_and_thresholds_of_its_start(root, cache, tmp_path):
    signature = Signature(inputs=("flair", "t1c"), labels=(4, 3, 0, 2, 1))
    start = Weights({stage: UNet((4, 8), signature) for stage in Stage}, Thresholds(whole=0.3))
    save_weights(start, {}, tmp_path / "start.safetensors")
    given = SHORT | {"steps": 1, "weights": tmp_path / "start.safetensors"}
    trained = load_weights(train(Sources([root], cache=cache), tmp_path, given, COARSE).weights)
    assert (trained.signature, trained.thresholds) == (signature, start.thresholds)
    assert torch.equal(trained.networks["fine"].head.bias, start.networks["fine"].head.bias)
    assert not torch.equal(trained.networks["coarse"].head.bias, start.networks["coarse"].head.bias)


def test_training_learns(root, cache, tmp_path):
    given = SMALL | {"steps": 80, "checkpoint_every": 20, "learning_rate": 0.02, "simulated": 0, "corrected": 0}
    trained = train(Sources([root], validation=[root], cache=cache), tmp_path, given, COARSE)
    scores = [value for _, value in curves(tmp_path)["held out/dice"]]
    assert max(scores) > 0.45 and f"Dice {max(scores):.3f} on 1 held-out" in trained.summaries[Stage.COARSE]


def test_fine_tuning_that_harms_says_so_and_keeps_the_start(root, cache, tmp_path, capsys):
    arguments = ["train", root, "--validation", root, "--cache", cache, "-o", tmp_path, "--weights", "bundled"]
    arguments += ["--stage", "coarse", "--steps", "3", "--patch-voxels", "32", "--learning-rate", "0.2", "-q"]
    assert main(list(map(str, arguments))) == 0
    assert "coarse: worse, so the starting weights are kept. Dice went from 0." in capsys.readouterr().out
    kept, start = (load_weights(path).networks["coarse"] for path in (tmp_path / "weights.safetensors", BUNDLED))
    torch.testing.assert_close(kept.state_dict(), start.state_dict(), atol=0, rtol=0)


def test_a_gain_is_called_one_only_when_it_is_clear():
    before = [0.5, 0.6, 0.7, 0.8, 0.6, 0.7, 0.5, 0.6]
    clear, mixed = [score + 0.1 for score in before], [0.7, 0.5, 0.8, 0.7, 0.7, 0.6, 0.6, 0.55]
    assert History({0: before, 10: clear, 20: mixed}).summary().startswith("better, and step 10 is kept")
    assert History({0: before, 20: mixed}).summary().startswith("no clear difference")
    assert History().summary().startswith("no mask was held out")


def test_only_real_masks_are_held_out_and_their_order_does_not_matter(tmp_path):
    examples = [Example(tmp_path / f"study {number}", None, None) for number in range(30)]
    entries = [Entry(tmp_path, None, 1, number < 25, number < 5, False) for number in range(30)]
    chosen = held_out(examples, entries, 0.2)
    assert len(chosen) == 4 and chosen <= set(range(5, 25))
    assert {29 - number for number in held_out(examples[::-1], entries[::-1], 0.2)} == chosen
    assert not held_out(examples[:9], entries[:9], 0.2)
