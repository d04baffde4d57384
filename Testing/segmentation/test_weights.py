import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from btrsuper import InputError
from btrsuper.devices import CPU
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.head import prepare_head
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.models import load_segmenter
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.signature import Signature, Thresholds
from btrsuper.segmentation.weights import Weights, load_weights, save_weights


@pytest.fixture(scope="module")
def head(synthetic):
    return prepare_head(read_study(find_sequences(synthetic)))


@pytest.fixture(scope="module")
def usual(head):
    return load_segmenter().predict(head, CPU).labels.array


def saved(weights, folder):
    save_weights(weights, {}, folder / "weights.safetensors")
    return folder / "weights.safetensors"


def header_of(path):
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["btrsuper"])


def test_format_1_saved_again_declares_its_channels_and_gives_the_same_mask(head, usual, tmp_path):
    path = saved(load_weights(), tmp_path)
    header = header_of(path)
    assert (header["format"], header["inputs"], header["labels"]) == (2, ["t1", "t1c", "t2", "flair"], [0, 1, 2, 3])
    assert np.array_equal(load_segmenter(path).predict(head, CPU).labels.array, usual) and usual.any()


def test_channels_are_taken_in_the_order_that_the_file_declares(head, usual, tmp_path):
    networks = deepcopy(load_weights().networks)
    for network in networks.values():
        network.signature = Signature(inputs=("flair", "t1", "t2", "t1c"), labels=(3, 0, 1, 2))
        network.stem.conv.weight.data = network.stem.conv.weight.data[:, [3, 0, 2, 1, 4]]
        for tensor in network.head.parameters():
            tensor.data = tensor.data[[3, 0, 1, 2]]
    found = load_segmenter(saved(Weights(networks), tmp_path)).predict(head, CPU).labels.array
    assert min(dice(found == label, usual == label) for label in (1, 2, 3)) > 0.99


def cavity_finder():
    """Sees T2 alone, and calls whatever is over 2 standard deviations brighter than the mean a cavity."""
    torch.manual_seed(0)
    network = UNet((1,), Signature(inputs=("t2",), labels=(0, 4, 1, 2, 3)))
    for tensor in (network.stem.conv.weight, network.head.weight):
        tensor.data.uniform_(1e-4, 2e-4)
    network.stem.conv.weight.data[0, 0, 1, 1, 1] = 1
    network.head.weight.data[1] = 10
    network.head.bias.data = torch.tensor([20.0, 0, 0, 0, 0])
    return Weights(dict.fromkeys(Stage, network) | {Stage.FINE: deepcopy(network)})


def test_a_fifth_label_is_a_cavity(head, tmp_path):
    ball = np.linalg.norm(np.moveaxis(np.indices(head.brain.grid.shape), 0, -1) - [50, 90, 80], axis=-1) < 12
    head = replace(head, images={"t2": head.brain.with_array(head.brain.array * (100 + 5 * ball.astype(np.float32)))})
    model = load_segmenter(saved(cavity_finder(), tmp_path))
    found = model.predict(head, CPU)
    assert model.scheme.cavity and model.sequences == ("t2",) and found.labels.scheme.cavity
    assert np.unique(found.labels.array).tolist() == [0, 4] and dice(found.labels.array == 4, ball) > 0.9
    assert dice(found.on_brain("cavity", head.brain).array > 0.5, ball) > 0.9

    strict = saved(replace(cavity_finder(), thresholds=Thresholds(cavity=0.99)), tmp_path / "strict")
    assert 0 < load_segmenter(strict).predict(head, CPU).labels.array.sum() < found.labels.array.sum()
    with pytest.raises(InputError, match="needs T2"):
        model.predict(replace(head, images={"t1": head.images["t2"]}), CPU)


@pytest.mark.parametrize("newest", [False, True])
@pytest.mark.parametrize(("start", "stop"), [(0.5, 1), (0.25, 0.75), (0.99, 1)])
@pytest.mark.parametrize(("filling", "cause"), [(b"\0", "partly zeros"), (b"\xff", "not numbers")])
def test_a_partly_written_file_is_refused(tmp_path, newest, start, stop, filling, cause):
    content = bytearray((saved(load_weights(), tmp_path) if newest else BUNDLED).read_bytes())
    start, stop = int(start * len(content)), int(stop * len(content))
    content[start:stop] = filling * (stop - start)
    (tmp_path / "part.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=f"part.safetensors .*{cause}") as refused:
        load_weights(tmp_path / "part.safetensors")
    assert refused.value.code == "bad-weights"


def test_the_digest_shows_one_flipped_bit(tmp_path):
    path = saved(cavity_finder(), tmp_path)
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="has changed since it was saved"):
        load_weights(path)


@pytest.mark.parametrize(
    "change",
    [{"labels": [0, 1, 2, 3, 3]}, {"inputs": ["adc"]}, {"inputs": ["t1", "t2"]}, {"thresholds": {"whole": 2}}],
)
def test_a_header_that_cannot_be_true_is_refused(tmp_path, change):
    path = saved(cavity_finder(), tmp_path)
    save_file(load_file(path), tmp_path / "other", {"btrsuper": json.dumps(header_of(path) | change)})
    with pytest.raises(InputError, match="not a BTRSuper weights file"):
        load_weights(tmp_path / "other")
