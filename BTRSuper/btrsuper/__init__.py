"""Brain tumour MRI: segmentation, midline shift, VASARI and draft findings. For research use.

>>> import btrsuper
>>> result = btrsuper.analyze("study/")
>>> print(btrsuper.draft_findings(btrsuper.override(result, {"F16": "no"})))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from btrsuper.documents import redraft
    from btrsuper.errors import InputError
    from btrsuper.export.dicom import export_dicom
    from btrsuper.overrides import override
    from btrsuper.pipeline import analyze
    from btrsuper.result import Result
    from btrsuper.text.findings import draft_findings
    from btrsuper.text.tables import btreport_features

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Result",
    "analyze",
    "btreport_features",
    "draft_findings",
    "export_dicom",
    "override",
    "redraft",
]

# Names are imported on first use, so that importing the package costs nothing.
_HOMES = ("errors", "result", "pipeline", "text.tables", "text.findings", "export.dicom", "overrides", "documents")
_MODULES = dict(zip(__all__, _HOMES, strict=True))


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'btrsuper' has no attribute {name!r}")
    return getattr(import_module(f"btrsuper.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
