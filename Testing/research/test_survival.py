import csv
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import btrsuper
from btrsuper.apps.cli import main
from btrsuper.findings.registry import FINDINGS
from btrsuper.research.survival.analysis import corrected

COUNT = 400
HOSTILE = "=cmd|<script>$x^$"


@pytest.fixture(scope="module")
def truth():
    """`exposed` doubles the hazard and each unit of `size` multiplies it by 1.5; `shadow` only follows `size`."""
    random = np.random.default_rng(1)
    exposed, size = random.random(COUNT) < 0.5, random.normal(size=COUNT).round(4)
    death, lost = random.exponential(500 / 2.0**exposed / 1.5**size), random.exponential(900, COUNT)
    return {
        "exposed": exposed,
        "size": size,
        "shadow": (size + random.normal(scale=0.5, size=COUNT)).round(4),
        "time": np.minimum(death, lost).round(6),
        "event": death <= lost,
    }


def write(path, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


@pytest.fixture
def tables(truth, tmp_path):
    features = [["case", "exposed", "size", "shadow", "kind", "name"]]
    clinical = [["id", "survival_days", "status"]]
    for at, (exposed, size, shadow, time, event) in enumerate(zip(*truth.values(), strict=True)):
        features.append([f"{at:04}", "yes" if exposed else "no", size, shadow, ("a", HOSTILE)[at % 2], f"Person{at}"])
        clinical.append([f"{at:04}", time, int(event)])
    return write(tmp_path / "features.csv", features), write(tmp_path / "clinical.csv", clinical), clinical


@pytest.mark.parametrize(
    "name", [*(one.name for one in FINDINGS if "n/a" in getattr(one.values, "categories", ())), "F23 CET", "vasari_f15"]
)
def test_not_applicable_is_an_answer_in_vasari_and_missing_elsewhere(truth, tmp_path, name):
    answers = ["no", "yes", "n/a", "NA", "No", "yes.", "N/A", ""] * (COUNT // 8)
    rows = zip(truth["time"], truth["event"], answers, answers, strict=True)
    table = write(tmp_path / "all.csv", [["time", "event", name, "smoker"], *rows])
    vasari, other = btrsuper.analyze_survival(table).associations
    assert (len(vasari.groups), vasari.patients, len(other.groups), other.patients) == (3, 300, 2, 200)


def cox_by_hand(x, time, event):
    """The partial likelihood's maximum and its curvature there; no two times are equal."""
    x, event = x[np.argsort(-time)], event[np.argsort(-time)]

    def loss(beta):
        return -(beta * x - np.log(np.cumsum(np.exp(beta * x))))[event].sum()

    beta = optimize.minimize_scalar(loss).x
    error = ((loss(beta + 1e-3) - 2 * loss(beta) + loss(beta - 1e-3)) / 1e-6) ** -0.5
    return np.exp(beta + 1.959964 * error * np.array([0, -1, 1])), stats.chi2.sf(2 * (loss(0) - loss(beta)), 1)


def test_the_statistics_agree_with_scipy_and_find_the_true_hazard(truth, tables):
    found = btrsuper.analyze_survival(*tables[:2], features=["exposed", "size"])
    exposed, size = found.associations
    time, event = truth["time"], truth["event"]
    for one, high, x in (
        (exposed, truth["exposed"], truth["exposed"].astype(float)),
        (size, truth["size"] > np.median(truth["size"]), truth["size"] / truth["size"].std(ddof=1)),
    ):
        samples = [stats.CensoredData.right_censored(time[group], ~event[group]) for group in (~high, high)]
        assert one.logrank_p == pytest.approx(stats.logrank(*samples).pvalue, rel=1e-6)
        curve = stats.ecdf(samples[1]).sf
        assert one.groups[1].median == pytest.approx(curve.quantiles[curve.probabilities <= 0.5][0])
        interval, p = cox_by_hand(x, time, event)
        [ratio] = one.ratios
        assert (ratio.ratio, ratio.low, ratio.high) == pytest.approx(interval, rel=1e-3)
        assert one.cox_p == pytest.approx(p, rel=1e-3)
    [adjusted] = btrsuper.analyze_survival(*tables[:2], features=["exposed"], adjust=["size"]).associations[0].ratios
    assert adjusted.term == "yes vs no" and adjusted.low < 2 < adjusted.high


def test_adjusting_or_stratifying_removes_what_a_feature_only_borrows(tables):
    def significant(**options):
        return btrsuper.analyze_survival(*tables[:2], features=["shadow"], **options).significant("cox_q")

    assert (significant(), significant(strata="exposed"), significant(adjust=["size"])) == (["shadow"], ["shadow"], [])


def test_rows_without_a_status_are_counted_and_change_nothing(tables, tmp_path):
    features, _, rows = tables
    blank = [rows[0], *([case, time, ("", "NA")[at % 2]] for at, (case, time, _) in enumerate(rows[1:51])), *rows[51:]]
    with_blanks, without = (
        btrsuper.analyze_survival(features, write(tmp_path / "other.csv", table), features=["size"])
        for table in ([*blank, ["9999", 5, 1]], rows[:1] + rows[51:])
    )
    assert (with_blanks.patients, with_blanks.left_out) == (COUNT - 50, {"no features": 1, "no event status": 50})
    assert with_blanks.associations == without.associations and without.left_out == {"no clinical row": 50}


def test_a_spreadsheets_table_gives_the_clean_result(tables, tmp_path):
    features, clean, rows = tables
    saved = [["Follow-up, 2024"], ["Patient ID", "Survival (Days)", "Vital Status"]]
    saved += [[int(case), str(time).replace(".", ","), ("Alive", "DEAD")[event]] for case, time, event in rows[:0:-1]]
    coded = [rows[0], *([case, time, event + 1] for case, time, event in rows[1:])]
    expected = btrsuper.analyze_survival(features, clean, features=["size"])
    assert btrsuper.analyze_survival(features, write(tmp_path / "a.csv", saved, ";"), features=["size"]) == expected
    write(tmp_path / "b.csv", coded)
    assert btrsuper.analyze_survival(features, tmp_path / "b.csv", features=["size"], event_value="2") == expected


def test_the_page_and_table_hold_text_as_text_and_no_names(tables, tmp_path, capsys):
    arguments = ["survival", str(tmp_path), str(tables[1]), "-o", str(tmp_path / "out"), "--features", "kind,ex*,name"]
    assert main(arguments) == 0
    assert "400 patients" in capsys.readouterr().out
    page, table = ((tmp_path / "out" / name).read_text(encoding="utf-8") for name in ("survival.html", "survival.csv"))
    assert page.count("data:image/png") == 2 and "<script>" not in page and "&lt;script&gt;" in page
    assert "Person" not in page + table
    kind, exposed, name = csv.DictReader(table.splitlines())
    assert kind["term"] == f"a vs {HOSTILE}" and name["note"].startswith("not tested")
    assert float(exposed["logrank_q"]) == pytest.approx(2 * float(exposed["logrank_p"]), rel=1e-4)


def test_a_group_with_no_events_gets_no_hazard_ratio(tmp_path):
    rows = [["time", "event", "group"], *([at + 1, int(at % 4 > 0), "b" if at % 4 == 0 else "a"] for at in range(60))]
    [found] = btrsuper.analyze_survival(write(tmp_path / "table.csv", rows)).associations
    assert found.logrank_p < 0.001 and not found.ratios and found.notes


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        (["0001", 5, 1], [], "row 402: the id '0001' comes twice"),
        (["x", 5, 2], [], "--event-value"),
        (["x", -5, 1], [], "is negative"),
        (["x", "2020-01-01", 1], [], "not a number"),
        ([], ["--time", "os"], "no column `os`"),
        ([], ["--features", "colour"], "no feature 'colour'"),
        ([], ["--id", "name"], "share no id"),
        ([], ["--event-value", "dead"], "holds 0, 1"),
    ],
)
def test_bad_input_exits_2_with_one_sentence(tables, tmp_path, capsys, row, options, cause):
    features, clinical, rows = tables
    write(clinical, [*rows, row])
    assert main(["survival", str(features), str(clinical), "-o", str(tmp_path / "out"), *options]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message and not (tmp_path / "out").exists()


def test_neither_an_input_nor_a_strangers_file_is_replaced(tables, tmp_path):
    own = tables[1].rename(tmp_path / "survival.csv")
    with pytest.raises(btrsuper.InputError, match="is an input"):
        btrsuper.analyze_survival(tables[0], own, tmp_path)
    with pytest.raises(btrsuper.InputError, match="not written by BTRSuper"):
        btrsuper.analyze_survival(tables[0], tables[0], tmp_path)


@pytest.mark.parametrize(
    ("command", "module"), [("cohort", "distributed"), ("survival", "lifelines"), ("topics", "sentence_transformers")]
)
def test_a_missing_extra_is_named(command, module, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    assert main([command, str(tmp_path), "-o", str(tmp_path / "out")]) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert f"btrsuper[{command}]" in message


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_stepwise_procedure_does(p_values, alpha):
    ordered = sorted(p_values)
    rejected = next((at for at, p in enumerate(ordered) if p * (len(ordered) - at) >= alpha), len(ordered))
    found = [p for p, q in zip(p_values, corrected(p_values, "holm"), strict=True) if q < alpha]
    assert sorted(found) == ordered[:rejected]


def test_the_papers_features_on_its_own_table(real_data):
    if not (table := real_data / "tables" / "survival.csv").exists():
        pytest.skip(f"needs {table}")
    names = ["vasari_*", "total_tumor_volume", "max_midline_shift_mm", "level_max_shift", "crosses_midline__ed"]
    found = btrsuper.analyze_survival(table, features=names, absolute=["max_midline_shift_mm"])
    assert (found.patients, found.events, found.left_out) == (302, 190, {"no event status": 159})
    assert (len(found.tested), len(found.significant("logrank_p")), len(found.significant("logrank_q"))) == (20, 7, 6)
