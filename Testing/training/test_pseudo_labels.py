from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from btrsuper.imaging.resampling import coordinates
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.language.parsing import Cues, parse_report
from btrsuper.segmentation.inputs import Stage
from btrsuper.training.bounds import CORE, ENHANCING, MOST, WHOLE
from btrsuper.training.dictation import dictate
from btrsuper.training.fields import Field
from btrsuper.training.pieces import extents_mm
from btrsuper.training.pseudo_labels import is_normal, label_from_report, own_labels
from btrsuper.training.shelf import load

GRID = Grid.spanning([-64, -80, -20], [64, 72, 68], 2)
POINTS = coordinates(GRID).numpy()
FRONT, BACK, LEFT = (np.linalg.norm(POINTS - at, axis=-1) for at in ([30, 40, 24], [30, -56, 46], [-32, 36, 24]))
# A vague 30 mm lesion in the right frontal lobe, and two of 16 mm: right parietal, and left frontal.
WHOLE_FOUND = special.expit(np.max([(15 - FRONT) / 2, 8 - BACK, 8 - LEFT], axis=0))
FOUND = Volume(np.stack([WHOLE_FOUND, FRONT < 5, FRONT < 5]).astype(np.float32), GRID.affine)


@pytest.fixture(scope="module")
def case(entries):
    """Featureless, with 4 mm slices from z = -19."""
    real = load(entries[Stage.COARSE].path)
    head = replace(real.head, stacks=np.tile([0, 0, 0.25, 19 / 4, 22], (4, 1)))
    return replace(real, images=Field.of(Volume(np.ones((5, *GRID.shape)), GRID.affine)), head=head)


def label(case, text):
    bounds = label_from_report(FOUND, case, parse_report(text), "whole")
    return bounds and bounds.array


def test_without_a_report_the_prediction_stands():
    bounds = own_labels(FOUND).array
    assert (bounds[:MOST] == bounds[MOST:]).all() and (bounds[WHOLE] == (WHOLE_FOUND > 0.5)).all()


@pytest.mark.parametrize("size_mm", [18, 30, 44])
def test_the_reported_size_sets_the_outline(case, size_mm):
    bounds = label(case, f"A right frontal mass measures {size_mm} x {size_mm} x {size_mm} mm.")
    assert 2 * FRONT[bounds[WHOLE]].max() == pytest.approx(size_mm, rel=0.15)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("There is a right parietal mass.", BACK),
        ("There is a mass on the left.", LEFT),
        ("There is a 16 x 16 x 16 mm mass on the right (image 17).", BACK),
        ("There is a 16 x 16 x 16 mm mass on the right (image 6).", BACK),  # counted from the top
        ("There is a mass on the right (image 12).", FRONT),
    ],
)
def test_side_lobe_and_slice_say_which_lesion_is_meant_and_the_others_are_unknown(case, text, meant):
    bounds, found = label(case, text), WHOLE_FOUND > 0.99
    assert bounds[WHOLE][meant < 5].all() and not bounds[WHOLE][meant > 25].any()
    assert bounds[MOST + WHOLE][found].all() and not bounds[MOST + WHOLE][WHOLE_FOUND < 1e-4].any()


def test_denied_enhancement_becomes_core_that_does_not_enhance(case):
    bounds = label(case, "There is a right frontal mass. No enhancement.")
    assert bounds[CORE][FRONT < 5].all() and not bounds[MOST + ENHANCING].any()


def test_a_normal_report_clears_all_and_a_contradiction_teaches_nothing(case):
    assert is_normal(parse_report("No mass is seen.")) and not is_normal(Cues())
    assert (
        label(case, "There is a 200 x 200 x 200 mm mass.") is None and label(case, "The ventricles are wide.") is None
    )


def test_written_reports_are_partial_and_mostly_true_once_parsed(case):
    labels, rng = Volume(np.select([BACK < 6, BACK < 12], [3, 2]), GRID.affine).tight(), np.random.default_rng(0)
    cues = [parse_report(dictate(labels, case.head, False, rng)) for _ in range(80)]
    sizes = [max(each.largest_size_mm) for each in cues if each.largest_size_mm]
    assert 45 < len(sizes) < 72 and np.median(sizes) == pytest.approx(extents_mm(labels).max(), rel=0.1)
    assert sum(each.side == "right" and each.locations[0] == "parietal" for each in cues) > 68
    numbers = [each.image.number for each in cues if each.image]
    assert 35 < len(numbers) < 60 and all(min(abs(number - 17), abs(number - 6)) <= 3 for number in numbers)
    enhancing = [each.present.get("enhancing") for each in cues]
    assert enhancing.count(True) > 5 * enhancing.count(False) and None in enhancing


@pytest.mark.parametrize(
    ("text", "image"),
    [
        ("A 3 cm left frontal mass (series 5, image 14).", {"number": 14, "sequence": None}),
        ("There is a left frontal mass on T2\u00a0image\u00a0#9.", {"number": 9, "sequence": "t2"}),
        (
            "A 30 mm mass (post-contrast T1 image 41). A second, 8 mm lesion (image 7).",
            {"number": 41, "sequence": "t1c"},
        ),
        ("A left frontal mass, on this image 3.2 cm wide.", None),
        ("A left frontal mass. A sinus cyst is seen on image 4.", None),
        ("Multiple lesions, as on image 4.", None),
    ],
)
def test_the_image_is_the_largest_lesions(text, image):
    assert parse_report(text).model_dump()["image"] == image
