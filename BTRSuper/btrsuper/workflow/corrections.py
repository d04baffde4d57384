"""A reader's corrections to a report, after which its values and its text are in step again."""

from collections.abc import Mapping
from typing import Any

from btrsuper.findings.editing import resolved_again, with_changes, with_edits_of
from btrsuper.language.wording import in_step
from btrsuper.schema.result import Result


def override(result: Result, changes: Mapping[str, Any]) -> Result:
    """The result with these changes on top of the earlier ones. A value of None restores the automatic value.

    >>> btrsuper.override(result, {"F16": "no", "lesion3.F2": "left", "shift_mm": 6})

    A key is F1 to F30 or that of any other finding, such as `ap_mm`, `enhancing_ml`, `shift_mm`, `direction`, `ruler`
    (two world points), `asymmetric`, `enlarged` or `effaced`. It is about the leading lesion unless it names another
    by its id, and stays with that lesion.
    """
    return in_step(with_changes(result, changes))


def carried_over(earlier: Result, measured: Result) -> Result:
    """A new measurement of the same study, with the earlier result's edits and text. Its lesions have their ids."""
    return in_step(with_edits_of(earlier, measured))


def brought_up_to_date(stored: Result) -> Result:
    return in_step(resolved_again(stored))
