"""What a finding is said of: one lesion of a result, or the whole study."""

from dataclasses import KW_ONLY, dataclass

from btrsuper.schema.claims import Statement
from btrsuper.schema.finding import Feature, FeatureValue, not_assessed
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.result import Result

NOT_STORED = "not measured by the release that made this result"


@dataclass(frozen=True)
class Subject:
    """`index` is a lesion's place in the result's list, or None for the study."""

    result: Result
    index: int | None = None

    @classmethod
    def leading(cls, result: Result) -> "Subject":
        """The leading lesion, or the study if there is none."""
        return cls(result, 0 if result.lesions else None)

    @classmethod
    def lesions(cls, result: Result) -> list["Subject"]:
        return [cls(result, index) for index in range(len(result.lesions or ()))]

    @property
    def lesion(self) -> Lesion:
        assert self.result.lesions and self.index is not None
        return self.result.lesions[self.index]

    @property
    def study(self) -> "Subject":
        return Subject(self.result)

    @property
    def automatic(self) -> "Subject":
        """The same before the reader's edits."""
        return Subject(self.result.automatic or self.result, self.index)

    @property
    def features(self) -> dict[str, Feature]:
        if self.index is None:
            return self.result.vasari | self.result.findings
        return self.lesion.findings

    def feature(self, key: str) -> Feature:
        return self.features.get(key) or not_assessed(NOT_STORED)

    def stated(self, key: str) -> FeatureValue:
        """The value if the Findings may say it; otherwise None."""
        return self.feature(key).stated

    def given(self, key: str) -> FeatureValue:
        """The value if the reader gave it; otherwise None."""
        return self.feature(key).given

    def fields(self, *names: str) -> list[str]:
        """Paths to fields of the lesion, as the sources of a sentence."""
        return [f"lesions.{self.index}.{name}" for name in names]

    def sources(self, *keys: str) -> list[str]:
        """Paths to findings, as the sources of a sentence."""
        paths = []
        for key in keys:
            if not self.index and key in self.result.vasari:
                paths.append(f"vasari.{key}")
            elif key in self.features:
                paths.append(f"findings.{key}" if self.index is None else f"lesions.{self.index}.findings.{key}")
        return paths


@dataclass(frozen=True)
class Hearing(Subject):
    """A subject, with the statement that makes a claim about it and the tolerance for lengths."""

    _: KW_ONLY
    statement: Statement
    tolerance_mm: float
