from importlib import metadata

from packaging.requirements import Requirement

from BTRSuperLib.Setup import Requirements


def test_what_is_absent_or_too_old_is_missing(monkeypatch, tmp_path):
    monkeypatch.setattr(Requirements, "REQUIREMENTS", tmp_path / "requirements.txt")
    Requirements.REQUIREMENTS.write_text("numpy>=1\nscipy>=999\nbtrsuper-absent>=1\ntorch>=999\n")
    assert Requirements.missing(forWorker=False) == ["scipy>=999", "btrsuper-absent>=1"]
    assert Requirements.missing(forWorker=True) == ["scipy>=999", "btrsuper-absent>=1", "torch>=999"]


def test_everything_else_is_pinned():
    pins = Requirements.pins(["Jinja2>=999"])
    assert f"numpy==={metadata.version('numpy')}" in pins
    assert not [pin for pin in pins if pin.startswith("jinja2")]


def test_each_package_has_a_purpose_and_a_replacement_is_named():
    names = {Requirement(entry).name.lower() for entry in Requirements.REQUIREMENTS.read_text().split()}
    assert names == Requirements.PURPOSES.keys()
    assert f"REPLACES version {metadata.version('pydicom')}" in Requirements.explained("pydicom>=999")
    assert "REPLACES" not in Requirements.explained("btrsuper-absent>=1")
