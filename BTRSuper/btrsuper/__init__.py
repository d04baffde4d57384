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
    from btrsuper.research.cohort.run import analyze_cohort
    from btrsuper.research.survival.run import analyze_survival
    from btrsuper.research.topics.run import find_topics
    from btrsuper.result import Result
    from btrsuper.reworded import reword
    from btrsuper.text.checking import check_report
    from btrsuper.text.findings import draft_findings
    from btrsuper.text.llm.client import Server
    from btrsuper.text.llm.drafting import draft_with_llm
    from btrsuper.text.parsing import parse_report
    from btrsuper.text.tables import btreport_features

__version__ = "0.1.0"

# Names are imported on first use, so that importing the package costs nothing.
_MODULES = {
    "InputError": "errors",
    "Result": "result",
    "Server": "text.llm.client",
    "analyze": "pipeline",
    "analyze_cohort": "research.cohort.run",
    "analyze_survival": "research.survival.run",
    "btreport_features": "text.tables",
    "check_report": "text.checking",
    "draft_findings": "text.findings",
    "draft_with_llm": "text.llm.drafting",
    "export_dicom": "export.dicom",
    "find_topics": "research.topics.run",
    "override": "overrides",
    "parse_report": "text.parsing",
    "redraft": "documents",
    "reword": "reworded",
}
__all__ = [
    "InputError",
    "Result",
    "Server",
    "analyze",
    "analyze_cohort",
    "analyze_survival",
    "btreport_features",
    "check_report",
    "draft_findings",
    "draft_with_llm",
    "export_dicom",
    "find_topics",
    "override",
    "parse_report",
    "redraft",
    "reword",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'btrsuper' has no attribute {name!r}")
    return getattr(import_module(f"btrsuper.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
