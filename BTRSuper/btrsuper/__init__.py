"""Brain tumour MRI: segmentation, midline shift, VASARI and draft findings. For research use.

>>> import btrsuper
>>> result = btrsuper.analyze("study/")
>>> print(btrsuper.draft_findings(btrsuper.override(result, {"F16": "no"})))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from btrsuper.errors import InputError
    from btrsuper.language.checking import check_report
    from btrsuper.language.drafting import draft_findings
    from btrsuper.language.llm.client import Server
    from btrsuper.language.llm.drafting import draft_with_llm
    from btrsuper.language.parsing import parse_report
    from btrsuper.outputs.dicom.export import export_dicom
    from btrsuper.outputs.tables import btreport_features
    from btrsuper.research.cohort.reviewing import mark_reviewed
    from btrsuper.research.cohort.run import analyze_cohort
    from btrsuper.research.evaluation.run import evaluate
    from btrsuper.research.survival.run import analyze_survival
    from btrsuper.research.topics.run import find_topics
    from btrsuper.schema.result import Result
    from btrsuper.workflow.analyze import analyze
    from btrsuper.workflow.clicking import correct
    from btrsuper.workflow.corrections import override
    from btrsuper.workflow.redraft import redraft
    from btrsuper.workflow.reword import reword

__version__ = "0.2.0.dev0"

# Names are imported on first use, so that importing the package costs nothing.
_MODULES = {
    "InputError": "errors",
    "Result": "schema.result",
    "Server": "language.llm.client",
    "analyze": "workflow.analyze",
    "analyze_cohort": "research.cohort.run",
    "analyze_survival": "research.survival.run",
    "btreport_features": "outputs.tables",
    "check_report": "language.checking",
    "correct": "workflow.clicking",
    "draft_findings": "language.drafting",
    "draft_with_llm": "language.llm.drafting",
    "evaluate": "research.evaluation.run",
    "export_dicom": "outputs.dicom.export",
    "find_topics": "research.topics.run",
    "mark_reviewed": "research.cohort.reviewing",
    "override": "workflow.corrections",
    "parse_report": "language.parsing",
    "redraft": "workflow.redraft",
    "reword": "workflow.reword",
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
    "correct",
    "draft_findings",
    "draft_with_llm",
    "evaluate",
    "export_dicom",
    "find_topics",
    "mark_reviewed",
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
