import numpy as np
import pytest

from btrsuper import InputError
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.mask_signal import refuse_contradicted, truly_enhances
from btrsuper.schema.terms import Sequence

RADIUS = np.linalg.norm(np.indices((70, 70, 70)) - 34.5, axis=0)
RINGS = np.select([RADIUS < 8, RADIUS < 13, RADIUS < 22], [1, 3, 2])  # necrosis, enhancing tumour and oedema


def rings(necrosis, edema, enhancing, outside=0):
    return Volume(np.array([outside, necrosis, edema, enhancing])[RINGS], np.eye(4))


def scan(*signals):
    return rings(*signals, outside=1.0)


T1C = {Sequence.T1C: scan(0.6, 0.95, 1.7)}


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ((0, 1, 2), "label 2, oedema in BraTS"),  # HD-GLIO's
        ((1, 2, 1), "label 1, necrosis in BraTS"),  # the core and its oedema
        ((2, 2, 2), "label 2, oedema in BraTS"),
        ((1, 3, 2), "label 2, oedema in BraTS"),
        ((3, 2, 1), "T1c is dark"),
    ],
)
def test_numbers_that_the_signal_contradicts_need_their_meanings(numbers, cause):
    with pytest.raises(InputError, match=f"{cause}.*--labels"):
        refuse_contradicted(rings(*numbers), T1C, "mask")


@pytest.mark.parametrize("name", [Sequence.T1C, Sequence.FLAIR])
def test_a_cavity_does_not_pass_for_enhancing_tumour(name):
    refuse_contradicted(rings(3, 2, 3), {name: scan(1.5, 1.1, 1.5)}, "mask")
    with pytest.raises(InputError, match="resection cavities"):
        refuse_contradicted(rings(3, 2, 3), {name: scan(0.4, 1.1, 0.4)}, "mask")


@pytest.mark.parametrize(
    ("before", "after", "looks_plain", "enhances"),
    [
        (None, 1.7, True, True),
        (None, 1.3, True, False),
        (None, 1.3, False, True),
        (0.9, 1.2, True, True),
        (1.2, 1.2, True, False),
    ],
)
def test_a_bright_rim_proves_contrast_only_if_blood_could_not_explain_it(before, after, looks_plain, enhances):
    images = {name: scan(0.6, 1, rim) for name, rim in ((Sequence.T1, before), (Sequence.T1C, after)) if rim}
    assert truly_enhances(rings(1, 2, 3), images, looks_plain) == enhances
