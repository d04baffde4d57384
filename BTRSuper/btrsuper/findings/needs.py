"""What must be there for a finding to be assessed."""

from collections.abc import Callable
from dataclasses import dataclass

from btrsuper.findings.subject import Subject
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Sequence
from btrsuper.schema.vasari import is_present


@dataclass(frozen=True)
class Needs:
    lesion: bool = True
    regions: tuple[Region, ...] = ()  # that the segmentation tells apart
    atlas: bool = False  # a sound registration
    scans: tuple[tuple[Sequence, ...], ...] = ()  # one of each group
    if_enhancing: bool = False  # the atlas and scans only then: that nothing enhances is the mask's word
    also: Callable[[Subject], str | None] | None = None  # gives any other reason not to assess it

    def unmet(self, subject: Subject) -> str | None:
        """Why the finding cannot be assessed, or None if it can."""
        result = subject.result
        provenance = result.provenance
        if Region.CAVITY in self.regions and not provenance.cavity:
            return "the segmentation does not outline cavities"
        if (self.lesion and result.lesions is None) or not all(map(provenance.scheme.knows, self.regions)):
            return provenance.why_limited
        if self.lesion and not result.lesions:
            return "no lesion was segmented"
        if self.if_enhancing and not enhances(subject):
            return None
        if self.atlas and result.registration.reason:
            return result.registration.reason
        if missing := [group[-1].title_case for group in self.scans if not provenance.series.keys() & set(group)]:
            return f"needs {' and '.join(missing)}"
        return self.also(subject) if self.also else None


def enhances(subject: Subject) -> bool:
    volumes = subject.result.volumes_ml if subject.index is None else subject.lesion.volumes_ml
    return is_present(volumes.enhancing, volumes.focus)


NOTHING = Needs(lesion=False)
