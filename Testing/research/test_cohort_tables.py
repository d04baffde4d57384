"""The columns of both tables, their dictionary and the methods paragraph, on masks of known shape."""

import importlib
from dataclasses import replace

import pytest

import btrsuper
from btrsuper.findings import registry
from btrsuper.findings.declaration import Scope
from btrsuper.research.cohort import features, lesions
from btrsuper.research.cohort.methods import Methods
from btrsuper.segmentation.digest import weights_digest
from btrsuper.simulation.simulator import Mass
from phantoms import RING, result_of

SOLID = Mass((-30, -45, 30), (7, 8, 7), rim_mm=8, edema_mm=3)  # left parietal; all of its core enhances
UNENHANCED = replace(RING, rim_mm=0)
EDITS = [{}, {"F5": "none"}, {"F7": "none"}, {"shift_mm": 0}, {"lesion2.F2": "right", "F3": "motor, vision"}]


def test_each_lesion_has_a_row_with_its_own_values():
    result = result_of(RING, SOLID)
    ring, solid = lesions.rows_of("a", result)
    assert [ring[name] for name in ("lesion", "leading", "side_of_epicentre")] == [1, "yes", "right"]
    assert [solid[name] for name in ("lesion", "leading", "side_of_epicentre")] == [2, "no", "left"]
    assert (ring["enhancement_thickness"], solid["enhancement_thickness"], solid["necrosis_ml"]) == (
        "thick",
        "solid",
        0,
    )
    assert solid["core_ml"] == pytest.approx(4.19 * 7 * 8 * 7 / 1000, rel=0.05)
    assert (ring["rano_longest_mm"], ring["rano_perpendicular_mm"]) == pytest.approx((36, 24), abs=1.5)

    row = features.feature_row("a", result)
    assert (row["rano_longest_mm"], row["rano_measurable"]) == (ring["rano_longest_mm"], "yes")
    for name in ("core_ml", "enhancing_ml", "necrosis_ml", "non_enhancing_ml", "edema_ml"):
        assert row[name] == pytest.approx(ring[name] + solid[name], abs=0.002), name


def test_a_core_that_nothing_encloses_is_not_counted_as_necrosis():
    row = features.feature_row("a", result_of(UNENHANCED))
    assert (row["proportion_necrosis"], row["necrosis_ml"]) == ("none", 0)
    assert row["non_enhancing_ml"] == row["core_ml"] == pytest.approx(4.19 * 12 * 18 * 9 / 1000, rel=0.05)
    assert (row["rano_longest_mm"], row["rano_measurable"]) == (None, "no")


@pytest.mark.parametrize("edits", EDITS, ids=str)
def test_no_column_contradicts_another_or_its_entry_in_the_dictionary(edits):
    result = btrsuper.override(result_of(RING, SOLID), edits)
    row, each = features.feature_row("a", result), lesions.rows_of("a", result)
    for one, columns in [(row, features.COLUMNS), *((one, lesions.COLUMNS) for one in each)]:
        assert one.keys() == columns.keys()
        for name, value in one.items():
            assert value is None or isinstance(value, str) != columns[name].numeric, name
            if value is not None and columns[name].values:
                assert set(value.split("; ")) <= set(columns[name].values.split(" | ")), name
        for tissue in ("enhancing", "non_enhancing", "necrosis", "edema"):
            assert (one[f"proportion_{tissue}"] == "none") == (one[f"{tissue}_ml"] == 0), tissue
        assert one["core_ml"] == pytest.approx(one["enhancing_ml"] + one["non_enhancing_ml"] + one["necrosis_ml"], 1e-3)
        assert (one["rano_longest_mm"] is None) == (one["enhancing_ml"] == 0)
    assert row["number_of_lesions"] == len(each)
    leading = [name for name, column in features.COLUMNS.items() if column.about == "the leading lesion"]
    assert {name: row[name] for name in leading} == {name: each[0][name] for name in leading}


def test_a_study_without_a_lesion_has_no_row_of_one_and_nothing_reads_as_measured():
    row = features.feature_row("a", result_of())
    assert lesions.rows_of("a", result_of()) == [] and (row["number_of_lesions"], row["core_ml"]) == (0, 0)
    assert {row[name] for name, column in features.COLUMNS.items() if column.about == "the leading lesion"} == {None}


def test_a_new_finding_gets_its_column_and_its_entry(monkeypatch):
    new = replace(registry.BY_KEY["F16"], key="herniation", name="herniation", title="Herniation", scope=Scope.STUDY)
    with monkeypatch.context() as patched:
        patched.setattr(registry, "FINDINGS", (*registry.FINDINGS, new))
        importlib.reload(features)
        row, entry = (
            features.feature_row("a", result_of(RING)),
            features.COLUMNS["herniation"].described("features.csv"),
        )
    importlib.reload(features)
    assert row["herniation"] is None and (entry["values"], entry["about"]) == ("no | yes", "the study")


def test_the_methods_count_what_was_done():
    methods, row = Methods(), features.feature_row("a", result_of(RING)) | {"version": "1.2"}
    by_model = row | {"segmentation": "model", "weights_digest": weights_digest(None)}
    for one in (by_model, by_model | {"edited": "segmentation"}, row | {"sequences": "t1", "edited": "F1 text"}):
        methods.count(one, {"PyTorch": "2.9"}, mirror=False, synthetic=False)
    methods.count(by_model | {"weights_digest": "ab12"}, {"PyTorch": "2.10"}, mirror=True, synthetic=False)
    paragraph = methods.paragraph(failed=1)
    for words in (
        "We analysed 4 studies with BTRSuper 1.2 (PyTorch 2.10 and 2.9). We left out 1 further study",
        "T1, T1c, T2 and FLAIR in 3 studies; T1 in 1 study.",
        f"in 2 studies by the bundled model, a pair of 3D U-Nets (SHA-256 {weights_digest(None)})",
        "in 1 study by other weights than the bundled ones, with mirroring (SHA-256 ab12)",
        "masks were measured in 1 study",
        "A reader corrected the segmentation in 1 study and changed measured values in 1 study.",
    ):
        assert words in paragraph
