import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage, stats

from btrsuper.lesions.scoring import Verdict, dice, hd95_mm, lesion_wise, paired_interval, verdict


def ball(centre_mm, radius_mm, spacing_mm=(1, 1, 1)):
    axes = np.ogrid[tuple(slice(0, side, step) for side, step in zip((100, 50, 50), spacing_mm, strict=True))]
    return sum((axis - middle) ** 2 for axis, middle in zip(axes, centre_mm, strict=True)) <= radius_mm**2


def test_dice_is_simpleitks_and_two_empty_masks_agree():
    found, true = ball((30, 25, 25), 12), ball((36, 25, 22), 9)
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(*(sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in (found, true)))
    assert dice(found, true) == pytest.approx(overlap.GetDiceCoefficient())
    empty = np.zeros_like(true)
    assert (dice(empty, empty), hd95_mm(empty, empty, 1), lesion_wise(empty, empty, 1).dice) == (1, 0, 1)
    for pair in ((found, empty), (empty, true)):
        assert (dice(*pair), hd95_mm(*pair, 1), lesion_wise(*pair, 1).dice) == (0, 373, 0)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.5, 2.5)])
def test_distances_and_sizes_are_in_millimetres(spacing):
    assert hd95_mm(ball((25, 25, 25), 18, spacing), ball((25, 25, 25), 10, spacing), spacing) == pytest.approx(8, abs=1)
    true = sum(ball((x, 25, 25), radius, spacing) for x, radius in ((15, 12), (45, 7), (65, 3.5), (85, 1.5))) > 0
    found = ball((15, 25, 25), 12, spacing) | ball((65, 25, 25), 3.5, spacing) | ball((85, 40, 40), 5, spacing)
    scores = lesion_wise(found, true, spacing)
    assert [one.diameter_mm for one in scores.lesions] == pytest.approx([24, 14, 7, 3], abs=1)
    sizes = [(">20 mm", True), ("10-20 mm", False), ("5-10 mm", True), ("<5 mm", False)]
    assert [(one.size, one.found) for one in scores.lesions] == sizes
    assert scores.false_finds_ml == pytest.approx([0.52], rel=0.1)
    assert scores.dice == (1 + 0 + 1 + 0) / 4  # the smallest is not scored, and the false find is


def test_lesion_wise_dice_follows_the_definition_of_brats_on_scattered_pieces():
    random = np.random.default_rng(0)
    field, noise = (ndimage.gaussian_filter(random.normal(size=(60, 60, 40)), 2.5) for _ in range(2))
    true, found = field > 2.1 * field.std(), field + noise > 3 * field.std()

    def widened(mask):
        return ndimage.binary_dilation(mask, ndimage.generate_binary_structure(3, 2), iterations=3)

    pieces, count = ndimage.label(found, np.ones((3, 3, 3)))
    zones, lesions = ndimage.label(widened(true), np.ones((3, 3, 3)))
    scores, claimed = [], set()
    for number in range(1, lesions + 1):
        lesion = true & (zones == number)
        own = set(pieces[widened(lesion)].tolist()) - {0}
        claimed |= own
        if lesion.sum() > 50:
            scores.append(dice(np.isin(pieces, list(own)), lesion))
    assert lesions > len(scores) > 3 and count > len(claimed)
    assert lesion_wise(found, true, 1).dice == pytest.approx(sum(scores) / (len(scores) + count - len(claimed)))


@pytest.mark.parametrize("count", [10, 200])
def test_the_interval_of_normal_differences_is_students(count):
    differences = np.random.default_rng(1).normal(0.02, 0.05, count)
    mean, *ends = paired_interval(differences)
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert mean == pytest.approx(differences.mean())
    assert ends == pytest.approx(list(expected), abs=0.1 * (expected.high - expected.low))
    assert paired_interval(differences[::-1]) == (mean, *ends)


def test_a_verdict_needs_an_interval_without_zero_and_enough_cases():
    gains = np.array([0.03, 0.01, 0.04, 0.02, 0.05, 0.02])
    assert (verdict(gains), verdict(-gains)) == (Verdict.BETTER, Verdict.WORSE)
    for unclear in (gains[:5], gains - 0.025, np.zeros(20), [0.5], []):
        assert verdict(unclear) is Verdict.UNCLEAR
    assert paired_interval([0.5]) == (0.5, -np.inf, np.inf)
