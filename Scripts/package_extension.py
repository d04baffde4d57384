"""Build the archive for "Install from file" in Slicer's Extension Manager. It needs neither Slicer nor CMake.

python Scripts/package_extension.py -o dist
"""

import argparse
import json
import re
import sys
import zipfile
from pathlib import Path

NAME = "BTRSuper"
ROOT = Path(__file__).resolve().parent.parent
MODULE = ROOT / NAME
SLICER_VERSIONS = ("5.10", "5.12")
LISTS = ("MODULE_PYTHON_SCRIPTS", "MODULE_PYTHON_RESOURCES")
EPOCH = (1980, 1, 1, 0, 0, 0)  # the same files give the same archive

sys.path.insert(0, str(MODULE))
from btrsuper import __version__  # noqa: E402
from btrsuper.files import staged  # noqa: E402


def cmake_value(path: Path, variable: str) -> str:
    found = re.search(rf'set\({variable}\s+(?:"([^"]*)"|([^)]*))\)', path.read_text(encoding="utf-8"))
    if not found:
        raise SystemExit(f"{path} does not set {variable}.")
    return found[1] or found[2]


def listed_files() -> list[str]:
    return sorted(name for variable in LISTS for name in cmake_value(MODULE / "CMakeLists.txt", variable).split())


def present_files() -> list[str]:
    paths = (path.relative_to(MODULE) for path in MODULE.rglob("*") if path.is_file())
    shipped = (path for path in paths if not any(part.startswith(".") or part == "__pycache__" for part in path.parts))
    return sorted(path.as_posix() for path in shipped if path.name != "CMakeLists.txt")


def write_list() -> None:
    text = (MODULE / "CMakeLists.txt").read_text(encoding="utf-8")
    for variable, scripts in zip(LISTS, (True, False), strict=True):
        lines = "".join(f"  {name}\n" for name in present_files() if name.endswith(".py") == scripts)
        text = re.sub(rf"set\({variable}\s[^)]*\)", f"set({variable}\n{lines}  )", text)
    with staged(MODULE) as scratch:
        (scratch / "CMakeLists.txt").write_text(text, encoding="utf-8")


def description() -> str:
    """The .s4ext file that a CMake build would write."""
    entry = json.loads((ROOT / "Resources" / f"{NAME}.json").read_bytes())
    fields = {"scm": "git", "scmurl": entry["scm_url"], "scmrevision": __version__, "category": entry["category"]}
    for key in ("depends", "homepage", "contributors", "iconurl", "description", "screenshoturls"):
        fields[key] = cmake_value(ROOT / "CMakeLists.txt", f"EXTENSION_{key.upper()}")
    return "".join(f"{key} {value}\n" for key, value in (fields | {"enabled": "1"}).items())


def package(out: Path, macos_revision: int | None = None) -> Path:
    if differing := sorted(set(listed_files()) ^ set(present_files())):
        raise SystemExit(f"{NAME}/CMakeLists.txt and the tree disagree on {', '.join(differing)}; use --write-list.")
    top = f"{NAME}-{__version__}" + (f"-macos-{macos_revision}" if macos_revision else "")
    base = f"{top}/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else top
    contents: dict[str, bytes] = {}
    for version in SLICER_VERSIONS:
        modules, share = f"{base}/lib/Slicer-{version}/qt-scripted-modules", f"{base}/share/Slicer-{version}"
        contents |= {f"{modules}/{name}": (MODULE / name).read_bytes() for name in listed_files()}
        contents[f"{share}/{NAME}.s4ext"] = description().encode()
        contents[f"{share}/LICENSE.txt"] = (ROOT / "LICENSE.txt").read_bytes()
    with staged(out) as scratch, zipfile.ZipFile(scratch / f"{top}.zip", "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name, EPOCH)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return out / f"{top}.zip"


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the extension's archive for Slicer 5.10 and 5.12.")
    parser.add_argument("-o", "--out", type=Path, default=Path("dist"), help="output folder (default: dist)")
    parser.add_argument("--macos-revision", type=int, help="build for macOS, for this slicer.app.revision")
    parser.add_argument("--write-list", action="store_true", help="only renew the file lists in CMakeLists.txt")
    options = parser.parse_args()
    if options.write_list:
        write_list()
    else:
        print(package(options.out, options.macos_revision))


if __name__ == "__main__":
    main()
