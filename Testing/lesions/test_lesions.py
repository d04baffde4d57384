import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import btrsuper
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import perpendicular_diameters
from btrsuper.imaging.volume import Grid
from btrsuper.simulation.simulator import Mass
from phantoms import RING, mask_of, measured, metastases, result_of, values


def size(lesion):
    return [lesion.size_mm.ap, lesion.size_mm.tv, lesion.size_mm.cc]


def test_ap_and_cc_are_not_swapped():
    [lesion] = result_of(RING).lesions
    assert size(lesion) == pytest.approx([36, 24, 18], abs=1)
    assert (lesion.side, lesion.location) == ("right", "frontal")
    assert lesion.centre == pytest.approx(RING.centre_mm, abs=1)
    assert lesion.volumes_ml.core == pytest.approx(4 / 3 * np.pi * 12 * 18 * 9 / 1000, rel=0.02)
    assert (lesion.rano.longest_mm, lesion.rano.perpendicular_mm) == pytest.approx((36, 24), abs=1.5)
    assert lesion.rano_measurable
    assert values(result_of(RING), "F29", "F30") == pytest.approx([48, 36], abs=1.5)


def test_voxels_are_not_printed_as_millimetres():
    grid = Grid((200, 200, 20), np.array([[0.5, 0, 0, -20.1], [0, 0.5, 0, -20.1], [0, 0, 3, 1.4], [0, 0, 0, 1]]))
    mask = resample(mask_of(RING), grid, "nearest")
    result = measured(mask)
    assert size(result.lesions[0]) == pytest.approx([36, 24, 18], abs=3)
    assert result.volumes_ml.enhancing == pytest.approx(np.count_nonzero(mask.array == 3) * 0.75 / 1000, abs=1e-3)
    assert result.lesions[0].volumes_ml == result.volumes_ml


def test_a_second_24_mm_lesion_is_not_solitary():
    sharing_oedema = result_of(RING, Mass((30, -8, 28), (12, 12, 12), edema_mm=8))
    assert len(sharing_oedema.lesions) == 2
    assert values(sharing_oedema, "F9", "F24") == ["focal", "yes"]
    assert "second lesion is a ring-enhancing mass" in sharing_oedema.text
    far = result_of(RING, Mass((-30, -55, 35), (12, 12, 12)))
    assert [(lesion.side, lesion.location) for lesion in far.lesions] == [("right", "frontal"), ("left", "parietal")]
    assert values(far, "F9", "F23") == ["multicentric", "no"]


def test_specks_near_pieces_and_satellites_are_not_lesions():
    mask = mask_of(RING, Mass((30, 30, 39), (2.5, 2.5, 2.5), edema_mm=0))
    mask.array[mask.grid.axis_mm(0) == 30] = np.where(mask.array[mask.grid.axis_mm(0) == 30] > 0, 2, 0)
    mask.array[40, 60, 100], mask.array[50:55, 60:65, 90:95] = 3, 2
    result = measured(mask)
    assert [size(lesion) for lesion in result.lesions] == [pytest.approx([36, 24, 18], abs=1)]
    assert result.lesions[0].satellites == 1
    assert values(result, "F9", "F24") == ["focal", "yes"]


def test_twenty_lesions_rank_by_core_volume():
    result = result_of(*metastases(20))
    cores = [lesion.volumes_ml.core for lesion in result.lesions]
    assert len(cores) == 20 and cores == sorted(cores, reverse=True)
    assert sum(cores) == pytest.approx(result.volumes_ml.core, abs=0.02)
    assert [lesion.side for lesion in result.lesions].count("left") == 10
    assert result.lesions[0].rano_measurable and not result.lesions[-1].rano_measurable


def test_an_abnormality_without_a_core_is_a_lesion_from_1_ml():
    for radius_mm, count in ((5.8, 0), (6.6, 1)):
        mask = mask_of(Mass((-30, 30, 24), (radius_mm,) * 3, edema_mm=0))
        assert len(measured(mask.with_array(np.uint8(2) * (mask.array > 0))).lesions) == count


def test_an_empty_mask_does_not_crash():
    result = result_of()
    assert result.lesions == [] and result.volumes_ml.whole == 0
    assert {feature.status for feature in result.vasari.values()} == {"not assessed"}
    assert (result.midline.shift_mm, result.midline.direction) == (0, "none")


@given(st.integers(0, 10**6))
def test_the_longest_diameter_is_the_longest_and_the_other_is_at_right_angles(seed):
    rng = np.random.default_rng(seed)
    section = rng.random(rng.integers(1, 14, 2)) < rng.uniform(0.1, 1)
    section[0, 0] = True
    longest, other = np.diff(perpendicular_diameters(section), axis=1)[:, 0]
    assert np.linalg.norm(longest) == pytest.approx(pdist(np.argwhere(section)).max(initial=0) + 1)
    assert longest @ other == pytest.approx(0, abs=1e-6)
    assert np.linalg.norm(other) <= np.linalg.norm(longest) + 1e-6


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("BraTS-SSA-00051-000", [("left", "frontal")]),
        ("Brats18_CBICA_ASG_1", [("bilateral", "corpus callosum"), ("left", "frontal")]),
        ("BraTS2021_01476", [("right", "insular")]),
    ],
)
def test_experts_masks(real_output, case, expected):
    result = btrsuper.Result.load(real_output(case, given_mask=True))
    assert [(lesion.side, lesion.location) for lesion in result.lesions] == expected


def with_balls(mask, *balls):
    x, y, z = np.ix_(*(mask.grid.axis_mm(axis) for axis in range(3)))
    for centre, radius_mm, label in balls:
        mask.array[(x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2 <= radius_mm**2] = label
    return mask


@pytest.mark.parametrize("speck_inside", [False, True])
@pytest.mark.parametrize("radius_mm", [2, 3.5])
def test_a_speck_never_outranks_a_large_lesion_with_no_core(radius_mm, speck_inside):
    balls = [((32, 20, 24), 23, 2), ((-30, -50, 30), radius_mm, 3)]
    result = measured(with_balls(mask_of(), *balls, *([((32, 20, 24), 1.8, 1)] if speck_inside else [])))
    assert [lesion.side for lesion in result.lesions] == ["right", "left"]
    assert result.vasari["F2"].value == "right" and result.vasari["F29"].value == pytest.approx(47, abs=1.5)


def test_a_true_core_still_leads_a_larger_patch_of_signal():
    result = measured(with_balls(mask_of(), ((32, 20, 24), 23, 2), ((-30, -50, 30), 8, 3)))
    assert result.dominant.side == "left" and "The dominant of two lesions" in result.text


@pytest.mark.parametrize(
    ("ball", "features", "words"),
    [
        (((30, 4, 26), 7, 3), ["focal", "yes"], "The other lesion is a satellite in the surrounding"),
        (((30, 8, 26), 3, 3), ["focal", "yes"], "A small satellite focus lies beside the main lesion"),
        (((30, -20, 26), 3, 3), ["focal", "yes"], "A small satellite focus lies in the surrounding"),
        (((30, 8, 26), 3, 1), ["focal", "no"], "No second lesion"),
        (((30, -45, 30), 3, 3), ["multicentric", "no"], "The distribution is multicentric"),
    ],
)
def test_a_satellite_is_enhancement_of_any_size_inside_the_abnormal_signal(ball, features, words):
    oedema = [((30, y, 26), 16, 2) for y in (30, 10, -10)]
    result = measured(with_balls(mask_of(), *oedema, ((30, 30, 26), 12, 3), ball))
    assert values(result, "F9", "F24") == features and words in result.text
    assert btrsuper.check_report(result, result.text).supported


@pytest.mark.parametrize(("host", "stray"), [(3, 1), (1, 3)])
def test_no_category_rests_on_a_few_voxels(host, stray):
    def categories(mask):
        result = measured(mask)
        return values(result, "F4", "F5", "F6", "F7", "F11", "F14", "F22", "F23"), result.text.split(",")[0]

    mass = ((30, 30, 24), 12, host)
    for centre in ((30, 30, 24), (30, 30, 36)):
        assert categories(with_balls(mask_of(), mass, (centre, 1, stray))) == categories(with_balls(mask_of(), mass))


def test_a_gap_in_the_ring_is_not_non_enhancing_tumour():
    mask = with_balls(mask_of(RING), ((30, 48, 24), 2, 1))
    assert values(measured(mask), "F6", "F22") == values(result_of(RING), "F6", "F22") == ["none", "n/a"]


def test_each_lesion_has_findings_of_its_own():
    result = result_of(RING, Mass((-12, -19, 8), (7,) * 3, rim_mm=7, edema_mm=0))
    ring, solid = ({key: lesion.findings[key].value for key in ("F1", "F2", "F5", "F11")} for lesion in result.lesions)
    assert ring == {key: result_of(RING).vasari[key].value for key in ring}
    assert solid == {"F1": "thalamus", "F2": "left", "F5": "100%", "F11": "solid"}
