import json
import runpy
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
SCRIPT = ROOT / "Scripts" / "package_extension.py"
packager = runpy.run_path(str(SCRIPT))


def build(out, *options):
    ran = subprocess.run([sys.executable, SCRIPT, "-o", out, *options], capture_output=True, text=True, check=True)
    return zipfile.ZipFile(ran.stdout.strip())


def test_cmake_lists_every_file_of_the_module():
    remedy = "run `python Scripts/package_extension.py --write-list`"
    assert packager["listed_files"]() == packager["present_files"](), remedy
    assert "btrsuper/data/weights/btrsuper.safetensors" in packager["listed_files"]()


def test_only_modules_lie_directly_in_the_module_folder():
    modules = sorted((ROOT / "BTRSuper").glob("*.py"))
    assert [path.stem for path in modules] == ["BTRSuper", "BTRSuperReview"]
    for path in modules:
        assert {path.name, f"Resources/Icons/{path.stem}.png"} <= set(packager["listed_files"]())
        assert f"class {path.stem}(ScriptedLoadableModule)" in path.read_text(encoding="utf-8")


def test_the_installer_asks_for_what_the_wheel_requires():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    everywhere = [requirement for requirement in project["dependencies"] if ";" not in requirement]
    assert (ROOT / "BTRSuper/Resources/requirements.txt").read_text().split() == everywhere


def test_the_catalogue_entry_agrees_with_cmake():
    entry = json.loads((ROOT / "Resources/BTRSuper.json").read_bytes())
    assert entry["build_dependencies"] == packager["cmake_value"](ROOT / "CMakeLists.txt", "EXTENSION_DEPENDS").split()
    assert f'categories = ["{entry["category"]}"]' in (ROOT / "BTRSuper/BTRSuper.py").read_text(encoding="utf-8")
    assert entry["scm_url"].rsplit("/", 1)[1].startswith("Slicer")


def test_the_archive_holds_a_working_engine_for_each_slicer_version(tmp_path):
    archive = build(tmp_path)
    archive.extractall(tmp_path / "unpacked")
    (top,) = (tmp_path / "unpacked").iterdir()
    for version in ("5.10", "5.12"):
        modules = top / f"lib/Slicer-{version}/qt-scripted-modules"
        for name in packager["listed_files"]():
            assert (modules / name).read_bytes() == (ROOT / "BTRSuper" / name).read_bytes()
        assert "depends PyTorch\n" in (top / f"share/Slicer-{version}/BTRSuper.s4ext").read_text()
    where = [sys.executable, "-c", "import btrsuper.apps.worker.server as worker; print(worker.__file__)"]
    assert Path(subprocess.check_output(where, cwd=modules, text=True).strip()).is_relative_to(modules.resolve())


def test_the_macos_archive_has_the_bundle_layout(tmp_path):
    names = build(tmp_path, "--macos-revision", "34627").namelist()
    assert all(name.split("/", 1)[1].startswith("Slicer.app/Contents/Extensions-34627/BTRSuper/") for name in names)
