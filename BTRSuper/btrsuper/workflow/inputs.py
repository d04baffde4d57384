"""What an analysis is asked to read, so that it can be read again later."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.sources import InMemory
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.outputs.folder import refuse_inputs
from btrsuper.outputs.manifest import Recipe
from btrsuper.schema.result import Patient
from btrsuper.schema.terms import Scan, Step

if TYPE_CHECKING:
    from btrsuper.workflow.examination import Examination


@dataclass(frozen=True)
class Inputs:
    """As `analyze` takes them."""

    study: Path | None = None
    scans: Mapping[Scan, Path | InMemory] = field(default_factory=dict)
    mask: Path | InMemory | None = None
    labels: str | None = None
    weights: Path | None = None
    mirror: bool = False

    @classmethod
    def of(cls, recipe: Recipe) -> "Inputs":
        study, weights = (Recipe.path(path) if path else None for path in (recipe.study, recipe.weights))
        scans = {name: Recipe.path(path) for name, path in recipe.scans.items()}
        return cls(study, scans, weights=weights, mirror=recipe.mirror)

    @property
    def recipe(self) -> Recipe | None:
        """None if a scan is only in memory."""
        scans = {name: Recipe.encoded(path) for name, path in self.scans.items() if isinstance(path, Path)}
        if len(scans) < len(self.scans):
            return None
        study, weights = (Recipe.encoded(path) if path else None for path in (self.study, self.weights))
        return Recipe(study=study, scans=scans, weights=weights, mirror=self.mirror)

    def examination(
        self,
        patient: Mapping[str, Any] | None = None,
        device: str = "auto",
        progress: Callable[[Step], None] = lambda step: None,
        out: Path | None = None,
    ) -> "Examination":
        """Read them. `patient` adds to what DICOM says, and no input may be among the outputs in `out`."""
        about = _patient(patient or {}).model_dump(exclude_none=True)
        sources = find_sequences(self.study, self.scans)
        if self.labels and not self.mask:
            raise InputError("--labels describes a mask and none was given; add --mask.")
        given = (*sources.values(), self.mask, self.weights)
        files = [Path(source) for source in given if source and not isinstance(source, InMemory)]
        if absent := [path for path in files if not path.exists()]:
            raise InputError(f"{absent[0]} does not exist; check the path.")
        if out:
            refuse_inputs(out, files)

        progress(Step.READ)
        meanings = parse_label_map(self.labels) if self.labels else None
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(read_study, sources, self.mask, meanings, binary=True)
            # Importing torch takes as long as reading, so the two share the time.
            from btrsuper.workflow.examination import Examination

        study = replace(reading.result(), name=self.study.resolve().name if self.study else "")
        known = _patient(study.patient | about)
        return Examination(study, known, weights=self.weights, mirror=self.mirror, device=device, progress=progress)


def _patient(given: Mapping[str, Any]) -> Patient:
    try:
        return Patient.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"The patient's {fault['loc'][0]} cannot be {fault['input']!r}; give an age in years, and name, "
            "study_date, sex, idh and mgmt as text."
        ) from error
