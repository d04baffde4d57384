import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import btrsuper
from btrsuper import InputError
from btrsuper.apps.cli import main
from btrsuper.devices import CPU
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import shrink
from btrsuper.preparation.head import prepare_head
from btrsuper.segmentation.detail import as_far_as_shown
from btrsuper.segmentation.digest import weights_digest
from btrsuper.segmentation.models import load_segmenter
from btrsuper.segmentation.nnunet import prediction
from btrsuper.segmentation.nnunet.folder import read_model
from btrsuper.training.fine_tuning import FineTuned
from nnunet_folders import (
    CLASSES,
    CLASSES_AND_CAVITY,
    CONVERTED_2024,
    REGIONS,
    REGIONS_AND_CAVITY,
    TO_OURS,
    WINNERS_2024,
    their_predictor,
    write_folder,
)

FINE = {"spacing": [1, 1, 1], "patch_size": [160, 192, 160]}
SEQUENCES = ("t1c", "t1", "flair", "t2")


@pytest.fixture(scope="module")
def head(synthetic):
    whole = prepare_head(read_study(find_sequences(synthetic)))
    brain = shrink(whole.brain, 4)
    brain = brain.with_array(brain.array > 0.5)
    images = {name: brain.with_array(shrink(image, 4).array * brain.array) for name, image in whole.images.items()}
    return replace(whole, brain=brain, images=images)


def as_stored(array):
    """What SimpleITK hands nnU-Net of a BraTS file."""
    return array[::-1, ::-1].T


@pytest.mark.parametrize(
    ("options", "mirror"),
    [
        ({}, False),
        ({"outputs": REGIONS, "residual": True, "folds": 2}, True),
        ({"transpose": (2, 0, 1), "spacing": [5, 3.5, 4], "use_mask_for_norm": [True, False, True, True]}, True),
    ],
)
def test_labels_are_those_of_nnunet_itself(head, tmp_path, monkeypatch, options, mirror):
    monkeypatch.setattr(prediction, "network_dtype", lambda device: torch.float32)  # random weights are all near ties
    folder = write_folder(tmp_path, **options)
    images = np.stack([as_stored(head.images[name].array) for name in SEQUENCES])
    theirs = their_predictor(folder, mirror=mirror).predict_single_npy_array(images, {"spacing": [4, 4, 4]})
    ours, brain = load_segmenter(folder, mirror).predict(head, CPU).labels, as_stored(head.brain.array)
    assert len(np.unique(theirs[brain])) > 2
    assert np.mean(as_stored(ours.array)[brain] == TO_OURS[theirs][brain]) > 0.998


@pytest.mark.parametrize("outputs", [CLASSES, REGIONS, CLASSES_AND_CAVITY, REGIONS_AND_CAVITY])
def test_probabilities_are_those_of_nnunet_itself(head, tmp_path, monkeypatch, outputs):
    monkeypatch.setattr(prediction, "network_dtype", lambda device: torch.float32)
    folder, brain = write_folder(tmp_path, outputs, transpose=(2, 0, 1)), as_stored(head.brain.array)
    images = np.stack([as_stored(head.images[name].array) for name in SEQUENCES])
    labels, theirs = their_predictor(folder).predict_single_npy_array(images, {"spacing": [4] * 3}, None, None, True)
    if "regions_class_order" in outputs:
        expected = [theirs[:3].max(0), theirs[1:3].max(0), *theirs[2:]]
    else:
        expected = [theirs[1:4].sum(0), theirs[2:4].sum(0), *theirs[3:]]
    model = load_segmenter(folder)
    found = model.predict(head, CPU)
    assert model.scheme.cavity == (4 in labels[brain]) == (len(expected) == 4)
    assert np.mean(as_stored(found.labels.array)[brain] == np.append(TO_OURS, 4)[labels][brain]) > 0.998
    for region, true in zip(["whole", "core", "enhancing", "cavity"][: len(expected)], expected, strict=True):
        ours = found.on_brain(region, head.brain)
        assert ours.grid.matches(head.brain.grid) and np.allclose(as_stored(ours.array), true * brain, atol=0.01)


@pytest.mark.parametrize(("outputs", "to_ours"), [(WINNERS_2024, [*TO_OURS, 4]), (CONVERTED_2024, range(5))])
def test_models_of_brats_2024_draw_the_cavity_as_label_4(head, tmp_path, monkeypatch, outputs, to_ours):
    monkeypatch.setattr(prediction, "network_dtype", lambda device: torch.float32)
    folder, brain = write_folder(tmp_path, outputs), as_stored(head.brain.array)
    images = np.stack([as_stored(head.images[name].array) for name in SEQUENCES])
    theirs = their_predictor(folder).predict_single_npy_array(images, {"spacing": [4, 4, 4]})[brain]
    found = as_far_as_shown(load_segmenter(folder).predict(head, CPU).labels, head)
    assert 0.01 < np.mean(theirs == 4) < 0.99 and found.scheme.cavity
    assert np.mean(as_stored(found.array)[brain] == np.array(to_ours)[theirs]) > 0.998


def test_the_digest_follows_the_files_that_decide(tmp_path):
    before = load_segmenter(write_folder(tmp_path)).digest
    (tmp_path / "fold_0" / "training_log.txt").write_text("epoch 1")
    assert weights_digest(tmp_path) == before
    (tmp_path / "dataset.json").write_text((tmp_path / "dataset.json").read_text().replace("t1c", "T1ce"))
    assert weights_digest(tmp_path) != before


def test_plans_from_before_2_3_give_the_same_labels(head, tmp_path):
    folder = write_folder(tmp_path)
    before, plans = load_segmenter(folder), json.loads((folder / "plans.json").read_text())
    assert load_segmenter(folder) is before
    settings = plans["configurations"]["3d_fullres"]
    strides = settings.pop("architecture")["arch_kwargs"]["strides"]
    settings |= {"UNet_class_name": "PlainConvUNet", "pool_op_kernel_sizes": strides}
    (folder / "plans.json").write_text(json.dumps(plans))
    after = load_segmenter(folder)
    assert after is not before and np.array_equal(
        after.predict(head, CPU).labels.array, before.predict(head, CPU).labels.array
    )


def test_a_model_is_found_as_unpacked_and_by_its_fold(tmp_path):
    folder = write_folder(tmp_path / "Dataset1" / "trainer__plans__3d", folds=2)
    paths = (tmp_path, folder, folder / "fold_1", folder / "fold_1" / "checkpoint_final.pth")
    assert [len(read_model(path).networks) for path in paths] == [2, 2, 1, 1]
    write_folder(tmp_path / "Dataset1" / "other")
    with pytest.raises(InputError, match=r"2 models \(other, trainer__plans__3d\)"):
        read_model(tmp_path)


def test_nothing_in_a_checkpoint_is_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return shutil.copyfile, (__file__, str(tmp_path / "ran"))

    path = write_folder(tmp_path) / "fold_0" / "checkpoint_final.pth"
    torch.save(torch.load(path, weights_only=False) | {"more": Touch()}, path)
    assert len(read_model(tmp_path).networks) == 1 and not (tmp_path / "ran").exists()
    torch.load(path, weights_only=False)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patch_size": [64, 64]}, "a 2D model"),
        ({"patch_size": [4000] * 3}, "patches of over"),
        ({"previous_stage": "3d_lowres"}, "cascade"),
        ({"normalization_schemes": ["CTNormalization"]}, "CTNormalization"),
        ({"channels": {"0": "MRI"}}, "the channels MRI"),
        ({"outputs": {"labels": {"background": 0, "tumour": 1}}}, "does not have oedema, core and enhancement"),
        ({"outputs": {"labels": CLASSES["labels"] | {"cyst": 4}}}, "'cyst'"),
    ],
)
def test_what_cannot_be_run_is_named(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        read_model(write_folder(tmp_path, **options))


def test_a_damaged_or_altered_model_is_refused(tmp_path):
    path = write_folder(tmp_path) / "fold_0" / "checkpoint_final.pth"
    saved = torch.load(path, weights_only=False)
    saved["network_weights"]["encoder.stages.0.0.convs.0.norm.running_mean"] = torch.zeros(6)
    torch.save(saved, path)
    with pytest.raises(InputError, match="other layers"):
        read_model(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        read_model(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match="no fold"):
        read_model(tmp_path)


@pytest.mark.parametrize(("value", "cause"), [(torch.nan, "not numbers"), (0, "partly zeros")])
def test_a_checkpoint_that_no_training_left_is_refused(tmp_path, value, cause):
    path = write_folder(tmp_path) / "fold_0" / "checkpoint_final.pth"
    saved = torch.load(path, weights_only=False)
    saved["network_weights"]["encoder.stages.1.0.convs.0.conv.weight"][3:] = value
    torch.save(saved, path)
    with pytest.raises(InputError, match=f"checkpoint_final.pth .*{cause}"):
        load_segmenter(tmp_path)


def test_a_model_reports_only_what_its_own_sequences_show(synthetic, tmp_path):
    folder = write_folder(tmp_path, channels={"0": "T1ce"}, spacing=[8, 8, 8])
    path = folder / "fold_0" / "checkpoint_final.pth"
    saved = torch.load(path, weights_only=False)
    saved["network_weights"]["decoder.seg_layers.1.bias"][0] = 100
    torch.save(saved, path)
    result = btrsuper.analyze(synthetic, weights=folder / "fold_0")
    assert result.provenance.segmentation_file == f"{folder.name}/fold_0"
    assert result.lesions == [] and result.volumes_ml.edema is None
    with pytest.raises(InputError, match="needs T1c"):
        btrsuper.analyze(t1=synthetic / "synthetic_t1.nii.gz", weights=folder)


@pytest.mark.parametrize("outputs", [CLASSES, REGIONS])
def test_fine_tuning_sees_the_probabilities_that_nnunet_gives(tmp_path, outputs):
    folder = write_folder(tmp_path, outputs, transpose=(1, 2, 0), **FINE)
    images = torch.randn(5, 16, 24, 32, generator=torch.manual_seed(0))
    stored = np.stack([as_stored(image.numpy()).transpose(1, 2, 0) for image in images[:4]])
    with torch.no_grad():
        theirs = their_predictor(folder).network(torch.from_numpy(stored)[None])[0].permute(0, 3, 1, 2)
        ours = np.stack([as_stored(one) for one in FineTuned(folder)(images[None])[0].softmax(0).numpy()])
    if outputs is CLASSES:
        assert np.allclose(ours[TO_OURS], theirs.softmax(0), atol=1e-4)
    else:
        whole, core, enhancing = theirs.sigmoid()
        expected = [whole * (1 - core) * (1 - enhancing), core * (1 - enhancing), enhancing]
        assert np.allclose(ours[TO_OURS[1:]], expected, atol=1e-4)


@pytest.mark.slow
def test_reports_fine_tune_a_model_that_nnunet_still_reads(synthetic, tmp_path, capsys):
    start = write_folder(tmp_path / "start", REGIONS, residual=True, folds=2, **FINE)
    for root in ("masked", "reported/b"):
        (tmp_path / root).mkdir(parents=True)
    (tmp_path / "masked/a").symlink_to(synthetic)
    for name in SEQUENCES:
        (tmp_path / f"reported/b/{name}.nii.gz").symlink_to(synthetic / f"synthetic_{name}.nii.gz")
    (tmp_path / "reported/b/report.txt").write_text("A 15 mm mass that does not enhance.")

    def train(out, weights, *roots):
        options = ["-o", tmp_path / out, "--weights", weights, "--steps", 1, "--patch-voxels", 32]
        return main(["train", *(str(tmp_path / root) for root in roots), *map(str, options)])

    def first_kernel(folder, fold):
        return next(their_predictor(folder, [fold]).network.parameters())

    assert train("x", start, "masked") == 2 and "has 2 folds" in capsys.readouterr().err
    assert train("without", start / "fold_0", "masked") == train("with", start / "fold_0", "masked", "reported") == 0
    without, taught = (first_kernel(tmp_path / out / "nnunet", "all") for out in ("without", "with"))
    assert not torch.equal(without, taught)
    assert 0 < (taught - first_kernel(start, 0)).abs().max() < 1e-3
    assert train("with", tmp_path / "with/nnunet", "masked") == 2 and "would overwrite" in capsys.readouterr().err
