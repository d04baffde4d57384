"""Every finding has every part, and a new one needs nothing but its package, its line here and its words."""

import csv
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pytest

from btrsuper import check_report, override
from btrsuper.files import DATA
from btrsuper.findings.declaration import Scope
from btrsuper.findings.registry import BY_KEY, FINDINGS
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import Number, SomeOf
from btrsuper.language.parsing import Topic, read_statements
from btrsuper.schema.terms import Detail
from phantoms import RING, mask_of, measured, result_of

ROOT = Path(__file__).parents[2]
each_finding = pytest.mark.parametrize("finding", FINDINGS, ids=lambda finding: finding.key)


def test_keys_names_and_codes_are_unique():
    for part in ("key", "name", "code", "title"):
        assert len({getattr(finding, part) for finding in FINDINGS}) == len(FINDINGS), part


def test_every_package_is_in_the_registry():
    packages = [path.parent.name for path in (DATA.parent / "findings").glob("*/__init__.py")]
    declared = {finding for name in packages for finding in resolve_name(f"btrsuper.findings.{name}:FINDINGS")}
    assert declared == set(FINDINGS)


@each_finding
def test_a_finding_has_every_part(finding):
    assert re.fullmatch(r"\w+", finding.key) and re.fullmatch(r"[a-z][a-z0-9_]+", finding.name)
    assert 0 < len(finding.title) <= 64 and 0 < len(finding.code.value) <= 16, "DICOM's limits"
    assert finding.wording or finding.once_given, "no wording"
    assert finding.judges and all(map(callable, finding.judges.values())), "no judge"
    assert not (finding.measure and finding.read) and (not finding.measure or callable(resolve_name(finding.measure)))
    assert finding.settle or not finding.read, "an edit would not reach its field"
    assert finding.once_given.keys() <= set(getattr(finding.values, "categories", ()))
    assert not finding.unit or finding.name.endswith(f"_{finding.unit.lower()}")
    assert f"`{finding.key}`" in (ROOT / "docs/findings.md").read_text(encoding="utf-8"), "not in the manual"


@each_finding
def test_a_value_is_one_of_its_own_and_what_has_none_says_why(finding):
    unseen = measured(mask_of(), detail=Detail.NONE)
    for result in (result_of(RING), result_of(replace(RING, rim_mm=0)), result_of(), unseen):
        for subject in (Subject(result), *Subject.lesions(result)):
            feature = finding.of(subject)
            if feature.value is None:
                assert feature.status == "not assessed" and feature.reason
                continue
            assert not finding.needs.unmet(subject if finding.scope is Scope.STUDY else Subject.leading(result))
            parsed = finding.values.parse(finding.key, feature.value)
            assert sorted(parsed) == sorted(feature.value) if isinstance(parsed, list) else parsed == feature.value


@each_finding
def test_an_edit_is_worded_and_the_checker_understands_the_words(finding):
    result = override(result_of(RING), {"shift_mm": 6, "direction": "leftward"})
    now, values = finding.of(Subject.leading(result)).value, finding.values
    if isinstance(values, Number):
        choices = [(now or 1) + 2]
    else:
        choices = [[one] if isinstance(values, SomeOf) else one for one in values.categories]
    texts = set()
    for value in choices:
        if (finding.key, value) != ("direction", "none"):
            edited = override(result, {finding.key: value})
            assert finding.of(Subject.leading(edited)).given == pytest.approx(value)
            texts.add(edited.text)
    assert texts - {result.text}, "no value changes the Findings"
    if Topic.FEATURE in finding.judges and finding.key not in ("rano_measurable", "cavity_ml"):
        for category, words in finding.once_given.items():
            assert {claim.name.partition("=")[0] for claim in read_statements(words)[0].claims} == {finding.key}
            assert check_report(override(result, {finding.key: category}), words).supported


def test_the_lexicon_names_only_declared_findings_and_their_categories():
    for key, category in re.findall(r"^feature (\w+)=(\w+):", (DATA / "lexicon.txt").read_text("utf-8"), re.MULTILINE):
        assert category in (*BY_KEY[key].values.categories, "share")


def test_the_manuals_new_finding_works_everywhere(synthetic, tmp_path):
    """Its blocks of code are followed in a copy of the engine."""
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## How to add a finding")[2]
    engine = shutil.copytree(DATA.parent, tmp_path / "btrsuper", ignore=shutil.ignore_patterns("__pycache__"))
    (engine / "findings/depth").mkdir()
    for name, code in re.findall(r"```python\n# (findings/depth/\S+)\n(.*?)```", manual, re.DOTALL):
        (engine / name).write_text(code, encoding="utf-8")
    registry = (engine / "findings/registry.py").read_text(encoding="utf-8")
    registry = registry.replace("    cysts,\n", "    cysts,\n    depth,\n")
    (engine / "findings/registry.py").write_text(
        registry.replace("    *cysts.", "    *depth.FINDINGS,\n    *cysts."), "utf-8"
    )
    with (engine / "data/lexicon.txt").open("a", encoding="utf-8") as lexicon:
        lexicon.writelines(re.findall(r"^feature depth=.*\n", manual, re.MULTILINE))

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-m", "btrsuper", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    t1, mask = (synthetic / f"synthetic_{name}.nii.gz" for name in ("t1", "true_mask"))
    assert "The lesion is superficial." in run("analyze", "--t1", t1, "--mask", mask, "-o", "out").stdout
    assert "The lesion is deep-seated." in run("redraft", "out", "depth=deep").stdout
    with (tmp_path / "out/lesions.csv").open(encoding="utf-8") as table:
        assert next(csv.DictReader(table))["depth"] == "deep"
    assert "Depth below the surface" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    (tmp_path / "report.txt").write_text("A superficial mass.")
    assert "measured: depth below the surface: deep" in run("check-report", "out", "report.txt").stdout
