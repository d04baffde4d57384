"""Which of the engine's requirements this Python lacks, found without importing any of them."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

MODULE_FOLDER = Path(__file__).resolve().parents[2]
REQUIREMENTS = MODULE_FOLDER / "Resources" / "requirements.txt"
WORKER_ONLY = ("highdicom", "httpx", "torch", "safetensors")
PURPOSES = {
    "filelock": "keeps two programs from writing one folder",
    "ftfy": "repairs garbled characters in reports",
    "highdicom": "writes DICOM results",
    "httpx": "talks to a language model, only if you name one",
    "jinja2": "fills in the report page",
    "nibabel": "reads and writes NIfTI",
    "numpy": "computes with arrays",
    "pillow": "draws the report's pictures",
    "pydantic": "checks stored results",
    "pydicom": "reads DICOM",
    "pynrrd": "reads NRRD",
    "safetensors": "reads the networks' weights",
    "scipy": "measures the lesions",
    "simpleitk": "aligns the sequences",
    "torch": "runs the networks",
}
_found: set[Requirement] = set()


def missing(forWorker: bool) -> list[str]:
    """What the panel needs, and with `forWorker` also what the worker needs if it is to run in this Python."""
    wanted = [Requirement(line) for line in REQUIREMENTS.read_text(encoding="utf-8").split()]
    return [str(entry) for entry in wanted if (forWorker or entry.name not in WORKER_ONLY) and not _met(entry)]


def explained(entry: str) -> str:
    """What a package is for, and which version it would replace."""
    name = Requirement(entry).name
    text = f"{name} {PURPOSES.get(canonicalize_name(name), 'is needed')}"
    with suppress(metadata.PackageNotFoundError):
        return f"{text}. It REPLACES version {metadata.version(name)}, which other modules may use."
    return f"{text}."


def pins(installing: list[str]) -> list[str]:
    """Constraints that hold every other installed package at its version, so that pip replaces none of Slicer's."""
    free = {canonicalize_name(Requirement(entry).name) for entry in installing}
    names = {canonicalize_name(found.name) for found in metadata.distributions() if found.name}
    return [f"{name}==={metadata.version(name)}" for name in sorted(names - free)]


def _met(requirement: Requirement) -> bool:
    """Reading a package's metadata is slow, so one that was found is not looked for again."""
    with suppress(metadata.PackageNotFoundError):
        if requirement in _found or requirement.specifier.contains(metadata.version(requirement.name), True):
            _found.add(requirement)
    return requirement in _found
