"""The keys of a reader's edits, and the lesion that each is about.

"lesion3.F2" is about that lesion. A bare "F2" is about the leading one, as the VASARI table is; where a row of that
table covers all lesions, a bare key that denies it does so for each.
"""

import re
from typing import Any, NamedTuple

from btrsuper.findings.declaration import Finding, Scope
from btrsuper.findings.registry import BEYOND_VASARI, BY_KEY, FINDINGS
from btrsuper.findings.values import bad_edit
from btrsuper.schema.result import Result
from btrsuper.schema.vasari import NO, NONE, NOT_APPLICABLE

# Each key that can be given, and its finding.
_FINDING_OF = {key: finding for finding in FINDINGS for key in (finding.key, *finding.entered_as)}
_SPELLINGS = {key.lower(): key for key in _FINDING_OF}


class EditKey(NamedTuple):
    name: str
    lesion: int | None = None

    @classmethod
    def parse(cls, text: str) -> "EditKey":
        found = re.fullmatch(r"(?:lesion\s*(\d{1,9})\s*\.\s*)?(\w+)", str(text).strip().lower())
        if not found or found[2] not in _SPELLINGS:
            others = ", ".join(key for finding in BEYOND_VASARI for key in (finding.key, *finding.entered_as))
            remedy = f"use F1 to F30, {others}, reviewed, or a key such as lesion2.F1"
            raise bad_edit(f"{text!r} cannot be overridden", remedy)
        key = cls(_SPELLINGS[found[2]], int(found[1]) if found[1] else None)
        if key.lesion is not None and key.finding.scope is Scope.STUDY:
            raise bad_edit(f"{key.name} describes the study and not one lesion", f"give it as {key.name} alone")
        return key

    @property
    def finding(self) -> Finding:
        return _FINDING_OF[self.name]

    def __str__(self) -> str:
        return self.name if self.lesion is None else f"lesion{self.lesion}.{self.name}"

    def checked(self, value: Any) -> Any:
        """The value as it is stored, whether it came typed or as text."""
        if self.name in self.finding.entered_as:
            return self.finding.entered_as[self.name](value)
        return self.finding.values.parse(str(self), value)

    def plainest(self, result: Result) -> "EditKey":
        """The bare key, if it would mean the same."""
        lesions = result.lesions or []
        if lesions and self.lesion == lesions[0].id and (len(lesions) == 1 or not self.finding.pool):
            return EditKey(self.name)
        return self

    def is_twin_of(self, other: "EditKey", result: Result) -> bool:
        """Whether one is the bare key and the other names the leading lesion, so that either undoes the other."""
        leading = result.lesions[0].id if result.lesions else None
        return self.name == other.name and {self.lesion, other.lesion} == {None, leading}

    def lesions(self, value: Any, result: Result) -> list[int]:
        """The ids of the lesions that the edit is about. One about the study has none."""
        if self.lesion is not None:
            return [self.lesion]
        if self.finding.scope is Scope.STUDY:
            return []
        ids = [lesion.id for lesion in result.lesions or []]
        return ids if self.finding.pool and value in (NONE, NO, NOT_APPLICABLE) else ids[:1]

    def displaces(self, other: "EditKey") -> bool:
        """A ruler takes the place of a typed shift, and the reverse."""
        same_subject = self.lesion == other.lesion and self.finding.settle is other.finding.settle
        return same_subject and (self.name in BY_KEY) != (other.name in BY_KEY)
