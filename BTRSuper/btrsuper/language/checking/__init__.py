"""The checker: whether a result supports each statement of a draft or of a radiologist's report."""

from btrsuper.findings.verdicts import Verdict
from btrsuper.language.checking.omissions import Omission
from btrsuper.language.checking.review import Marked, Review, check_report

__all__ = ["Marked", "Omission", "Review", "Verdict", "check_report"]
