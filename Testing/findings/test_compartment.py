from btrsuper import check_report, override
from btrsuper.simulation.simulator import Mass
from phantoms import RING, result_of


def solid(centre, radius_mm):
    return Mass(centre, (radius_mm,) * 3, rim_mm=radius_mm + 1, edema_mm=0)


def test_a_mass_at_the_angle_is_not_put_in_the_cerebellum():
    result = result_of(solid((-22, -27, -42), 8))
    assert "appears to lie outside the brain, at the left cerebellopontine angle" in result.text
    assert "cerebellar" not in result.text and result.dominant.findings["compartment"].status == "estimated"
    assert "centred in the left" in override(result, {"compartment": "intra-axial"}).text
    assert not override(result, {"compartment": "intra-axial"}).looks_extra_axial


def test_a_mass_on_the_convexity_lies_against_its_lobe_and_invades_nothing():
    result = result_of(solid((48, -20, 58), 16))
    assert "appears to lie outside the brain, against the right" in result.text and "involves" not in result.text
    assert check_report(result, "An extra-axial mass.").statements[0].verdict == "not measurable"
    confirmed = override(result, {"compartment": "extra-axial"})
    assert "that lies outside the brain" in confirmed.text
    assert check_report(confirmed, "An extra-axial mass.").statements[0].verdict == "agrees"
    assert check_report(confirmed, "An intra-axial mass.").statements[0].verdict == "disagrees"


def test_masses_deep_in_the_brain_stay_there():
    for mass in (RING, solid((27, 10, 30), 12), solid((22, -58, -34), 9)):
        assert "centred in the right" in result_of(mass).text
