"""A paragraph for a paper's Methods, from what was really done to the cases in the tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from btrsuper.findings.phrases import listed
from btrsuper.research.cohort.features import EDITED_MASK, EDITED_TEXT
from btrsuper.schema.terms import SCANS
from btrsuper.schema.vasari import YES
from btrsuper.segmentation.digest import weights_digest

_PREPARED = "Scans that did not come prepared were skull-stripped, co-registered rigidly and corrected for shading."
_MEASURED = (
    "The ICBM152 2009a symmetric template was registered non-rigidly to each study, with the tumour core left out of "
    "the match and a network for the hemispheres and ventricles as a guide, to give sides, locations, the midline and "
    "the ventricles. Midline shift was the largest distance of "
    "the septum pellucidum and third ventricle from the line between the attachments of the falx. Lesions were "
    "measured along the axes of the head, and their enhancing part by RANO's two perpendicular axial diameters. "
    "VASARI features were derived by fixed rules, following BTReport (Heras Rivera et al. 2026)."
)
_LIMITS = (
    "Values that the scans could not show were left missing, and those that rest on an unvalidated rule were marked as "
    "estimates. The software is for research use and has not been clinically validated."
)


@dataclass
class Methods:
    """Counts of cases, taken from their rows of features.csv."""

    cases: int = 0
    versions: Counter[str] = field(default_factory=Counter)
    libraries: dict[str, set[str]] = field(default_factory=dict)
    scans: Counter[str] = field(default_factory=Counter)
    models: Counter[tuple[str | None, bool]] = field(default_factory=Counter)  # by digest and mirroring
    others: Counter[str] = field(default_factory=Counter)  # with a given mask, or with no segmentation
    corrected: int = 0
    overridden: int = 0
    synthetic: int = 0
    flagged: int = 0
    reviewed: int = 0  # of those flagged

    def count(self, row: Mapping[str, Any], libraries: Mapping[str, str], mirror: bool, synthetic: bool) -> None:
        self.cases += 1
        self.versions[row["version"]] += 1
        for name, version in libraries.items():
            self.libraries.setdefault(name, set()).add(version)
        self.scans[listed(SCANS[name].title_case for name in row["sequences"].split())] += 1
        if row["segmentation"] == "model":
            self.models[row["weights_digest"], mirror] += 1
        else:
            self.others[row["segmentation"]] += 1
        edits = set(row["edited"].split())
        self.corrected += EDITED_MASK in edits
        self.overridden += bool(edits - {EDITED_MASK, EDITED_TEXT})
        self.synthetic += synthetic
        self.flagged += row["review"] == YES
        self.reviewed += row["review"] == row["reviewed"] == YES

    def paragraph(self, failed: int) -> str:
        if not self.cases:
            return "No study could be analysed."
        made = [*self._studies(failed), _PREPARED, *self._segmentation(), _MEASURED]
        return " ".join([*made, self._review(), self._edits(), _LIMITS])

    def _studies(self, failed: int) -> Iterator[str]:
        software = f"BTRSuper {listed(sorted(self.versions))}"
        if self.libraries:
            software += f" ({', '.join(f'{name} {_versions(found)}' for name, found in self.libraries.items())})"
        yield f"We analysed {_studies(self.cases)} with {software}."
        if failed:
            yield f"We left out {_studies(failed, 'further')} that it could not analyse."
        if self.synthetic:
            yield f"The images were synthetic in {self._some(self.synthetic)}."
        scans = (f"{names} in {self._some(count)}" for names, count in self.scans.most_common())
        yield f"The scans used were {'; '.join(scans)}."

    def _segmentation(self) -> Iterator[str]:
        bundled = weights_digest(None)
        for (digest, mirror), count in self.models.most_common():
            if digest is None:
                model = "a model whose weights were not recorded"
            elif digest == bundled:
                model = f"the bundled model, a pair of 3D U-Nets (SHA-256 {digest})"
            else:
                mirroring = ", with mirroring" if mirror else ""
                model = f"other weights than the bundled ones{mirroring} (SHA-256 {digest})"
            yield f"Tumours were segmented in {self._some(count)} by {model}."
        if count := self.others["mask"]:
            yield f"Existing tumour masks were measured in {self._some(count)}."
        if count := self.others["none"]:
            yield f"No tumour was looked for in {self._some(count)}."

    def _review(self) -> str:
        if not self.flagged:
            return "Automatic checks flagged no study for review."
        marked = f"{self.reviewed} of these" if self.reviewed else "none of these"
        return f"Automatic checks flagged {self._some(self.flagged)}, and a reader marked {marked} as reviewed."

    def _edits(self) -> str:
        counts = {"corrected the segmentation": self.corrected, "changed measured values": self.overridden}
        edits = [f"{what} in {self._some(count)}" for what, count in counts.items() if count]
        return f"A reader {listed(edits)}." if edits else "No segmentation or value was edited afterwards."

    def _some(self, count: int) -> str:
        if count < self.cases:
            return _studies(count)
        return "this study" if count == 1 else "every study"


def _studies(count: int, kind: str = "") -> str:
    return " ".join(filter(None, (str(count), kind, "study" if count == 1 else "studies")))


def _versions(found: Iterable[str]) -> str:
    return listed(sorted(found))
