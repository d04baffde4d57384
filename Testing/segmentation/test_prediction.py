import hashlib
import json

import nibabel as nib
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from btrsuper import InputError
from btrsuper.devices import CPU
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.head import prepare_head
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation import prediction
from btrsuper.segmentation.detail import as_far_as_shown
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.models import load_segmenter
from btrsuper.segmentation.weights import load_weights
from phantoms import healthy


def test_dice_on_real_studies(real_data, real_output):
    scores = []
    for study in sorted((real_data / "validation").iterdir()):
        found, true = nib.load(real_output(study.name) / "segmentation.nii.gz"), nib.load(study / "seg.nii.gz")
        assert np.allclose(found.affine, true.affine)
        found, true = np.asarray(found.dataobj), np.asarray(true.dataobj)
        regions = [(np.isin(found, part), np.isin(true, part)) for part in ((1, 2, 3, 4), (1, 3, 4), (3, 4))]
        scores.append([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in regions])
    assert (np.mean(scores, axis=0) >= [0.87, 0.74, 0.68]).all(), scores


def test_a_healthy_head_has_no_tumour():
    assert not load_segmenter().predict(healthy()[0], CPU).labels.array.any()


def test_probabilities_are_nested_and_agree_with_the_labels(synthetic):
    head = prepare_head(read_study(find_sequences(synthetic)))
    found = load_segmenter().predict(head, CPU)
    whole, core, enhancing = (found.on_brain(Region(name), head.brain) for name in ("whole", "core", "enhancing"))
    assert whole.grid.matches(head.brain.grid) and whole.array.max() <= 1
    assert (enhancing.array <= core.array + 1e-5).all() and (core.array <= whole.array + 1e-5).all()
    assert dice(whole.array > 0.4, found.labels.array > 0) > 0.98 and found.labels.array.any()


def test_the_digest_of_one_file_is_its_sha256():
    assert load_segmenter().digest == hashlib.sha256(BUNDLED.read_bytes()).hexdigest()


@pytest.mark.parametrize("used", [tuple(Sequence), [Sequence.T1C], [Sequence.FLAIR]])
def test_a_cavity_is_kept_whatever_the_scans_show(used):
    head = healthy()[0]
    labels = Segmentation(np.zeros(head.brain.grid.shape, np.uint8), head.brain.affine, LabelScheme(cavity=True))
    assert as_far_as_shown(labels, head, used).scheme.cavity
    labels.array[50:70, 50:70, 50:70] = 4
    assert np.array_equal(as_far_as_shown(labels, head, used).array, labels.array)


def test_folding_the_norms_changes_nothing():
    network, images = (
        load_weights().networks["fine"].eval(),
        torch.randn(1, 5, 16, 16, 16, generator=torch.manual_seed(0)),
    )
    with torch.no_grad():
        assert torch.allclose(network(images), network.fused()(images), atol=1e-3)


def test_candidate_boxes_cover_everything_once():
    found = np.zeros((60, 60, 60), bool)
    found[tuple(np.random.default_rng(0).integers(0, 60, (3, 25)))] = True
    covered = np.zeros(found.shape, int)
    for box in prediction._candidates(found, 4):
        covered[box] += 1
    assert covered.max() == 1 and covered[found].all()


def test_bundled_weights_are_small():
    assert BUNDLED.stat().st_size < 10_000_000


def test_other_weights_files_are_refused(tmp_path):
    torch.save({"a": 1}, tmp_path / "pickle.pt")
    with pytest.raises(InputError, match=r"pickle\.pt is not a BTRSuper weights file"):
        load_weights(tmp_path / "pickle.pt")
    save_file({}, tmp_path / "new.safetensors", {"btrsuper": json.dumps({"format": 99})})
    with pytest.raises(InputError, match="newer"):
        load_weights(tmp_path / "new.safetensors")
