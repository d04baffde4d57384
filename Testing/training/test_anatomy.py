import numpy as np
import pytest
import torch

from btrsuper.anatomy.network import RIGHT, load_network, save_network
from btrsuper.devices import CPU
from btrsuper.training.anatomy.lessons import lesson_from, read_lesson
from btrsuper.training.anatomy.samples import draw_sample
from btrsuper.training.anatomy.trainer import Trainer
from phantoms import healthy, mask_of


@pytest.fixture(scope="module")
def lesson():
    return lesson_from(healthy()[0], mask_of(), healthy()[1])


@pytest.fixture(scope="module")
def samples(lesson):
    rng = np.random.default_rng(0)
    return [draw_sample(lesson, rng) for _ in range(30)]


def midline_x_mm(right):
    return 48 - 2 * right.sum(0)


def test_samples_have_large_shifts_to_both_sides_and_swollen_ventricles(samples):
    midlines = torch.stack([midline_x_mm(sample.truth[RIGHT]) for sample in samples])
    assert midlines.min() < -12 and midlines.max() > 12
    lateral_ml = [0.008 * float(sample.truth[1].sum()) for sample in samples]
    assert max(lateral_ml) > 2.5 * np.median(lateral_ml)
    for sample in samples:
        assert sample.image.isfinite().all() and sample.truth.min() >= 0 and sample.truth.max() <= 1.001
        assert sample.truth[RIGHT, 0].mean() < 0.01 and sample.truth[RIGHT, -1].mean() > 0.99


def test_a_study_is_labelled_by_its_registration(synthetic):
    lesson = read_lesson(synthetic, CPU)
    septum = np.rint(lesson.grid.to_index([-7, 5, 12])).astype(int)
    assert float(lesson.labels[0, *septum]) == pytest.approx(0, abs=1.5)


def test_training_learns_and_its_weights_load(lesson, samples, tmp_path):
    def misfit(network):
        with torch.no_grad():
            found = [network(sample.image[None], sample.head_mm[None])[0].sigmoid() for sample in samples[:6]]
        return sum(float((own - sample.truth).abs().mean()) for own, sample in zip(found, samples, strict=False))

    trainer = Trainer(CPU)
    before = misfit(trainer.network.eval())
    for step in range(40):
        trainer.step([lesson], step / 40)
    save_network(trainer.network, {}, tmp_path / "anatomy.safetensors")
    after = misfit(load_network(tmp_path / "anatomy.safetensors"))
    assert after < 0.9 * before
    assert after == pytest.approx(misfit(trainer.network.eval()), rel=0.01)
