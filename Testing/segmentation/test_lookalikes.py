"""Fluid and blood painted into a real glioma that the weights have not seen, otherwise than training paints them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from btrsuper.devices import CPU
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample_labels
from btrsuper.lesions.scoring import dice
from btrsuper.schema.terms import CORE, Sequence, Tissue
from btrsuper.segmentation.models import load_segmenter
from btrsuper.workflow.examination import Examination

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xfail(
        reason="known faults of the bundled weights; see docs/model.md", raises=AssertionError, strict=True
    ),
]
FLUID = {Sequence.T1: 3, Sequence.T1C: 3, Sequence.T2: 99, Sequence.FLAIR: 3}  # percentiles of the brain


@pytest.fixture(scope="module")
def glioma(real_data):
    study = real_data / "validation" / "BraTS-GLI-00000-000"
    examination = Examination(read_study(find_sequences(study), study / "seg.nii.gz"))
    return examination.head, resample_labels(examination.segmentation, examination.head.brain.grid).array


def found_with(head, where, level_of):
    grain, images = np.random.default_rng(0).normal(1, 0.04, where.shape), {}
    for name, image in head.images.items():
        level = level_of(name, image.array[head.brain.array])
        images[name] = image.with_array(np.where(where, level * grain, image.array).astype(np.float32))
    return load_segmenter().predict(replace(head, images=images), CPU).labels.array


def fluid(name, signal):
    return np.percentile(signal, FLUID[name])


def test_a_resected_tumour_leaves_its_oedema_and_nothing_that_enhances(glioma):
    head, true = glioma
    found = found_with(head, np.isin(true, CORE), fluid)
    assert dice(found == Tissue.EDEMA, true == Tissue.EDEMA) > 0.6
    assert np.count_nonzero(found == Tissue.ENHANCING) < 100


def test_a_cyst_is_part_of_the_tumour(glioma):
    head, true = glioma
    beside = (np.abs(ndimage.distance_transform_edt(~np.isin(true, CORE)) - 8) < 1) & head.brain.array
    centre = np.unravel_index((ndimage.distance_transform_edt(head.brain.array) * beside).argmax(), true.shape)
    cyst = np.linalg.norm(np.moveaxis(np.indices(true.shape), 0, -1) - centre, axis=-1) < 12
    assert np.mean(found_with(head, cyst, fluid)[cyst] == Tissue.NECROSIS) > 0.8


def test_blood_that_is_bright_before_contrast_does_not_enhance(glioma):
    head, true = glioma
    clot = ndimage.binary_erosion(np.isin(true, CORE), iterations=5)
    found = found_with(head, clot, lambda name, signal: np.median(signal) * (0.8 if name is Sequence.T2 else 1.7))
    assert clot.sum() > 5000 and np.mean(found[clot] == Tissue.ENHANCING) < 0.2
