"""A finding, declared once. Measuring, edits, text, checking, tables, the page, DICOM and the panel follow from it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from btrsuper.findings.needs import Needs
from btrsuper.findings.phrases import Sentence
from btrsuper.findings.subject import Hearing, Subject
from btrsuper.findings.values import Number, Values
from btrsuper.findings.verdicts import Judgement, by_category
from btrsuper.schema.claims import Claim, Topic
from btrsuper.schema.finding import Feature, FeatureValue, not_assessed
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import VASARI_KEYS

LEFT_TO_READER = "left to the reader"
OWN_SCHEME = "99BTRSUPER"  # DICOM keeps names that begin with 99 for private codes

Edits = Mapping[str, Any]
Judge = Callable[[Hearing, Claim], Judgement]


class Scope(StrEnum):
    LESION = "lesion"
    STUDY = "study"


class Section(StrEnum):
    BRAIN = "BRAIN / ENHANCEMENT"
    MASS_EFFECT = "MASS EFFECT & VENTRICLES"


class Concept(NamedTuple):
    """A finding's code in DICOM. Its meaning is the finding's title."""

    value: str
    scheme: str = OWN_SCHEME


@dataclass(frozen=True, kw_only=True, eq=False)
class Finding:
    """Its value comes from `measure`, or from `read`, or with neither from the reader alone.

    Declarations are imported wherever a result is shown, Slicer included, so they import neither torch nor scipy.
    """

    key: str  # in edits and in result.json, such as "F7"
    name: str  # of its column in tables
    title: str
    values: Values
    code: Concept
    scope: Scope = Scope.LESION
    group: str = ""  # the heading of the study's findings that are shown together
    needs: Needs = field(default_factory=Needs)
    rests_on: Aspect | None = Aspect.OUTLINE  # a doubt about which makes it an estimate

    # "module:function", imported only to measure. It makes a Feature from Evidence, or for a study from StudyEvidence.
    measure: str | None = None
    # For a value that the Lesion or the Result has in a field of its own.
    read: Callable[[Subject], FeatureValue] | None = None
    # Any reason of its own why that value is an estimate.
    doubt: Callable[[Subject], str | None] | None = None
    # For a row of the VASARI table that covers all lesions: its value from theirs, once the reader has edited one.
    pool: Callable[[Result, str], Feature] | None = None

    # The Lesion, or for a study the Result, with all that follows from its edits. Findings may share one function.
    settle: Callable[[Any, Edits], Any] | None = None
    # Other keys by which the findings that share `settle` can be given instead, and the function that reads each.
    entered_as: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)

    section: Section = Section.BRAIN
    wording: Callable[[Subject], Iterable[Sentence]] | None = None  # findings may share one function
    once_given: Mapping[str, str] = field(default_factory=dict)  # by category: what is said only if the reader gave it
    unassessed: str = ""  # its name in the "Not assessed" line, if silence would reassure
    judges: Mapping[Topic, Judge] = field(default_factory=lambda: {Topic.FEATURE: by_category})

    @property
    def in_vasari(self) -> bool:
        return self.key in VASARI_KEYS

    @property
    def left_to_reader(self) -> bool:
        return self.measure is None and self.read is None

    @property
    def unit(self) -> str:
        return self.values.unit if isinstance(self.values, Number) else ""

    @property
    def heading(self) -> str:
        """The title, with any unit."""
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def of(self, subject: Subject) -> Feature:
        """Its value and status for one lesion. For the study, a lesion's finding is as the VASARI table views it."""
        if self.scope is Scope.STUDY:
            subject = subject.study
        elif subject.index is None and not self.in_vasari:
            subject = Subject.leading(subject.result)
        if self.scope is Scope.LESION and subject.index is None and self.key not in subject.features:
            return not_assessed(LEFT_TO_READER if self.left_to_reader else self.needs.unmet(subject))
        if self.read is None or self.key in subject.features:
            return subject.feature(self.key)

        value, automatic = self.read(subject), self.read(subject.automatic)
        if value != automatic:
            if value is None:
                return not_assessed("the reader's edits contradict the measurement")
            return Feature(value=value, status=Status.EDITED, reason="follows from the reader's edits")
        reason = self.needs.unmet(subject)
        if reason or value is None:
            return not_assessed(reason)
        doubt = subject.result.doubt_about(self.rests_on) or (self.doubt(subject) if self.doubt else None)
        return Feature(value=value, status=Status.ESTIMATED if doubt else Status.MEASURED, reason=doubt)


def following(value: FeatureValue, key: str, **measurements: float) -> Feature:
    """A value that follows from the reader's edit of another finding."""
    return Feature(
        value=value, status=Status.EDITED, reason=f"follows from the reader's {key}", measurements=measurements
    )


def contradicted(key: str) -> Feature:
    return not_assessed(f"the reader's {key} contradicts the measurement")
