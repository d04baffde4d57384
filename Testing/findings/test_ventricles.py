from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import btrsuper
from btrsuper.anatomy.atlas import Layer, layer
from btrsuper.anatomy.outlines import find_outlines
from btrsuper.anatomy.structures import HORNS, Structure
from btrsuper.devices import CPU
from btrsuper.findings.registry import BY_KEY
from btrsuper.findings.subject import Subject
from btrsuper.findings.ventricles.effacement import call
from btrsuper.schema.terms import Sequence
from btrsuper.simulation.simulator import Mass
from phantoms import healthy, mask_of, measured, result_of

STRUCTURES = layer(Layer.STRUCTURES)
ON_RIGHT = (STRUCTURES.grid.axis_mm(0) > 0)[:, None, None]
BESIDE_RIGHT_FRONTAL_HORN = Mass((34, 18, 10), (13, 13, 13), edema_mm=2)


def with_t1(region, signal, *masses):
    """Only the image changes: the registration still puts normal ventricles there."""
    head = healthy()[0]
    t1 = head.images["t1"].with_array(np.where(region, np.float32(signal), head.images["t1"].array))
    return measured(mask_of(*masses), replace(head, images={"t1": t1}))


def effaced(result):
    return [f"{horn.side} {horn.horn}" for horn in result.ventricles.horns if horn.effaced]


def test_normal_ventricles():
    result = result_of(BESIDE_RIGHT_FRONTAL_HORN)
    ventricles, atlas_ml = result.ventricles, np.isin(STRUCTURES.array, list(HORNS.values())).sum() / 2000
    assert ventricles.left_ml == pytest.approx(ventricles.right_ml, rel=0.03)
    assert ventricles.left_ml == pytest.approx(atlas_ml, rel=0.25)
    assert not (ventricles.asymmetric or ventricles.enlarged or ventricles.fourth_effaced or effaced(result))


def test_effacement_is_read_from_the_image_by_side_and_horn():
    closed = ndimage.binary_dilation(STRUCTURES.array == Structure.FRONTAL_HORN, iterations=2) & ON_RIGHT
    assert effaced(with_t1(closed, 850, BESIDE_RIGHT_FRONTAL_HORN)) == ["right frontal horn"]
    assert effaced(with_t1(closed, 850)) == [], "with nothing to press on it, a small horn is only small"


def test_a_swollen_ventricle_does_not_make_the_other_effaced():
    lateral = ndimage.binary_dilation(np.isin(STRUCTURES.array, list(HORNS.values())), iterations=3)
    result = with_t1(lateral & ~ON_RIGHT, 350, BESIDE_RIGHT_FRONTAL_HORN)
    assert result.ventricles.asymmetric and result.ventricles.left_ml > 2 * result.ventricles.right_ml
    assert "right temporal horn" not in effaced(result)
    assert "temporal horn of the left lateral ventricle is dilated" in str(btrsuper.draft_findings(result))


def test_fourth_ventricle():
    closed = ndimage.binary_dilation(STRUCTURES.array == Structure.FOURTH_VENTRICLE, iterations=2)
    assert with_t1(closed, 850, Mass((22, -52, -34), (12, 12, 10))).ventricles.fourth_effaced


def test_an_image_without_dark_fluid_is_not_assessed():
    assert with_t1(healthy()[0].brain.array, 900).ventricles.status == "not assessed"


def test_a_real_compressed_ventricle(real_output):
    result = btrsuper.Result.load(real_output("BraTS-GLI-00300-000"))
    assert effaced(result) and all(name.startswith("right") for name in effaced(result))
    assert result.ventricles.asymmetric


def witnessed(fluid, mask):
    """The ventricles of a head with more fluid, without and with the anatomy network."""
    head, registration = healthy()
    t1 = head.images["t1"].with_array(np.where(fluid, np.float32(350), head.images["t1"].array))
    head = replace(head, images={Sequence.T1: t1})
    seen = replace(registration, ventricles=find_outlines(head, CPU).ventricles)
    return [measured(mask, head, own) for own in (registration, seen)]


def swollen(by_mm):
    lateral = np.isin(STRUCTURES.array, list(HORNS.values())) & (STRUCTURES.grid.axis_mm(2) > 0)
    beside_septum = (np.abs(STRUCTURES.grid.axis_mm(0)) >= 1)[:, None, None]
    return (ndimage.distance_transform_edt(~lateral) <= by_mm) & beside_septum


def test_ventricles_that_outgrow_the_atlas_are_measured_whole():
    fluid = swollen(7)
    unaided, aided = (result.ventricles for result in witnessed(fluid, mask_of()))
    true_ml = fluid.sum() / 2000
    assert (unaided.left_ml or 0) < 0.75 * true_ml
    assert aided.left_ml == pytest.approx(true_ml, rel=0.2) and aided.enlarged


def test_a_cyst_that_the_mask_misses_is_not_ventricle():
    cyst = mask_of(Mass((27, 2, 26), (15, 20, 15), edema_mm=0)).array > 0
    unaided, aided = (result.ventricles for result in witnessed(cyst, mask_of()))
    assert aided.right_ml - aided.left_ml < (unaided.right_ml - unaided.left_ml) / 2


@pytest.mark.parametrize(
    ("own_ml", "due_ml", "covered", "pressed", "called"),
    [
        (1, 5, 0, True, (True, False)),
        (2.3, 5, 0, True, (True, True)),
        (2.8, 5, 0, True, (False, True)),
        (4, 5, 0, True, (False, False)),
        (1, 5, 0, False, (False, False)),
        (0.1, 0.5, 0, True, (None, False)),
        (0.1, 0.1, 0.8, True, (True, False)),
    ],
)
def test_the_rule_of_effacement(own_ml, due_ml, covered, pressed, called):
    assert call(own_ml, due_ml, covered, pressed) == called


def test_a_borderline_horn_is_an_estimate_until_the_reader_decides():
    result = result_of(BESIDE_RIGHT_FRONTAL_HORN)
    horns = [
        horn.model_copy(update={"effaced": True, "borderline": True}) if horn.horn == "atrium" else horn
        for horn in result.ventricles.horns
    ]
    result = result.model_copy(update={"ventricles": result.ventricles.model_copy(update={"horns": horns})})
    assert "There may be partial effacement of the atria of both" in result.text
    assert BY_KEY["effaced"].of(Subject(result)).status == "estimated"
    assert btrsuper.check_report(result, "The left atrium is effaced.").statements[0].verdict == "not measurable"
    assert "There is partial effacement of the atrium" in btrsuper.override(result, {"effaced": "left atrium"}).text
