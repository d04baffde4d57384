from dataclasses import replace

import numpy as np
import pytest

import btrsuper
from btrsuper.findings.registry import BY_KEY
from btrsuper.schema.vasari import proportion
from btrsuper.simulation.simulator import Mass, simulate
from phantoms import RING, healthy, mask_of, measured, result_of, values


def solid(centre_mm, radius_mm=8, edema_mm=2):
    return Mass(centre_mm, (radius_mm,) * 3, rim_mm=radius_mm, edema_mm=edema_mm)


@pytest.mark.parametrize(
    ("centre_mm", "location", "side"),
    [
        ((-28, -62, -38), "cerebellum", "left"),
        ((26, 3, 2), "basal ganglia", "right"),
        ((0, -26, -34), "brainstem", "centre or bilateral"),
        ((-12, -19, 8), "thalamus", "left"),
        ((50, -15, -20), "temporal", "right"),
        ((-22, -86, 6), "occipital", "left"),
    ],
)
def test_cerebellum_and_putamen_are_not_brainstem(centre_mm, location, side):
    assert values(result_of(solid(centre_mm)), "F1", "F2") == [location, side]


def test_every_feature_has_a_term_of_its_vocabulary_a_measurement_and_a_point():
    result, mask = result_of(RING), mask_of(RING)
    assert list(result.vasari) == [f"F{number}" for number in range(1, 31)]
    for key, feature in result.vasari.items():
        if BY_KEY[key].left_to_reader:
            assert (feature.value, feature.status) == (None, "not assessed")
            continue
        assert BY_KEY[key].values.parse(key, feature.value) == feature.value, key
        assert feature.measurements, key
        assert np.linalg.norm(mask.points_mm() - feature.point, axis=1).min() < 2, key
    assert {result.vasari[key].status for key in ("F4", "F8", "F10", "F12", "F13")} == {"estimated"}
    assert len(btrsuper.btreport_features(result)) == 22


@pytest.mark.parametrize(("rim_mm", "category"), [(2, "thin"), (4, "thick"), (7, "thick")])
def test_rim_thickness_is_in_millimetres(rim_mm, category):
    margin = result_of(Mass((30, 30, 24), (16, 16, 16), rim_mm)).vasari["F11"]
    assert margin.value == category
    assert margin.measurements["thickness_mm"] == pytest.approx(rim_mm, abs=0.5)


def test_no_enhancement_is_no_rim_and_no_necrosis():
    result = result_of(replace(RING, rim_mm=0))
    assert values(result, "F4", "F5", "F7", "F11", "F12", "F23") == ["none", "none", "none", "none", "n/a", "n/a"]
    assert result.vasari["F6"].measurements["volume_ml"] == result.volumes_ml.core
    assert values(result_of(replace(RING, rim_mm=3)), "F6", "F7") == ["none", "6-33%"]


def test_solid_tumour_in_a_real_study_is_never_called_necrotic(real_output):
    for given_mask in (True, False):
        result = btrsuper.Result.load(real_output("BraTS2021_01476", given_mask))
        assert result.vasari["F7"].value == "none"
        assert "necro" not in str(btrsuper.draft_findings(result))


def test_proportions_have_no_gaps():
    percents = (0, 0.01, 5.4, 5.5, 33.4, 33.5, 67.4, 67.5, 95.4, 95.5, 99.99, 100)
    expected = "none <5% <5% 6-33% 6-33% 34-67% 34-67% 68-95% 68-95% >95% >95% 100%"
    assert [proportion(percent) for percent in percents] == expected.split()


def test_speech_is_on_the_left_only():
    assert "speech motor" in result_of(solid((-50, 18, 14))).vasari["F3"].value
    assert "speech motor" not in result_of(solid((50, 18, 14))).vasari["F3"].value


def test_contact_is_by_the_core_and_not_by_oedema():
    assert values(result_of(solid((27, 16, 32), 4, edema_mm=22)), "F19", "F20", "F21") == ["no", "no", "no"]
    assert values(result_of(solid((12, 16, 24), 9)), "F19", "F21") == ["yes", "yes"]
    assert result_of(solid((46, 30, 26))).vasari["F20"].value == "yes"


def test_crossing_the_midline():
    assert values(result_of(Mass((4, 26, 10), (22, 12, 10))), "F2", "F15", "F23") == [
        "centre or bilateral",
        "yes",
        "yes",
    ]
    assert values(result_of(solid((14, 27, 8), 9, edema_mm=16)), "F2", "F15", "F23") == ["right", "yes", "no"]
    under_the_falx = result_of(solid((8, 10, 52), 14)).vasari["F23"]
    assert (under_the_falx.value, under_the_falx.status) == ("no", "estimated")


def test_a_dural_mass_is_flagged():
    assert result_of(solid((48, -20, 58), 16)).looks_extra_axial
    assert not result_of(solid((27, 10, 30), 12)).looks_extra_axial
    assert not result_of(RING).looks_extra_axial


def test_signal_features_follow_the_images():
    mass = Mass((30, 25, 24), (18, 18, 18), rim_mm=4)
    images, mask = simulate([mass])
    images = {name: image.with_array(image.array.astype(np.float32)) for name, image in images.items()}
    marked = measured(mask, replace(healthy()[0], images=images))
    assert values(marked, "F4", "F8", "F12", "F13") == ["marked", "no", "well", "smooth"]
    assert marked.vasari["F4"].measurements["rise_percent"] == pytest.approx(100 * (195 / 74 - 1), abs=25)

    for name, signal in (("t1", 350), ("t2", 2500), ("flair", 400)):
        images[name].array[mask.array == 1] = signal
    images["t1c"].array[mask.array == 3] = 850
    assert values(measured(mask, replace(healthy()[0], images=images)), "F4", "F8") == ["mild", "yes"]


def test_without_t1c_the_mask_still_counts_but_signal_is_not_assessed(synthetic_output):
    result = btrsuper.Result.load(synthetic_output)
    assert (result.vasari["F4"].value, result.vasari["F4"].reason) == (None, "needs T1c")
    assert (result.vasari["F5"].status, result.vasari["F11"].value) == ("measured", "thick")
