"""What an analysis is asked to read, so that it can be read again later."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from btrsuper.errors import InputError
from btrsuper.formats.discovery import Choice, choose_scans
from btrsuper.formats.intensities import with_true_zero
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.reading import read_image
from btrsuper.formats.sources import InMemory, OnDisk
from btrsuper.formats.study import read_study
from btrsuper.outputs.folder import refuse_inputs, refuse_read_only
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

    def choice(self) -> Choice:
        """Which image is which scan. Voxels are read only where names and tags leave that open."""
        return choose_scans(self.study, self.scans, _look)

    def examination(
        self,
        patient: Mapping[str, Any] | None = None,
        device: str = "auto",
        progress: Callable[[Step], None] = lambda step: None,
        out: Path | None = None,
    ) -> "Examination":
        """Read them. `patient` adds to what DICOM says, and no input may be among the outputs in `out`."""
        about = _patient(patient or {}).model_dump(exclude_none=True)
        choice = self.choice()
        if self.labels and not self.mask:
            raise InputError("--labels describes a mask and none was given; add --mask.")
        given = (*choice.sources.values(), self.mask, self.weights)
        files = [Path(source) for source in given if source and not isinstance(source, InMemory)]
        if absent := [path for path in files if not path.exists()]:
            raise InputError(f"{absent[0]} does not exist; check the path.")
        if out:
            refuse_inputs(out, files)
            refuse_read_only(out)

        progress(Step.READ)
        meanings = parse_label_map(self.labels) if self.labels else None
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(read_study, choice.sources, self.mask, meanings, binary=True)
            # Importing torch takes as long as reading, so the two share the time.
            from btrsuper.workflow.believing import as_seen
            from btrsuper.workflow.examination import Examination

        study = reading.result()
        study = replace(
            study,
            name=self.study.resolve().name if self.study else "",
            found=choice.found,
            passed_over=(*choice.passed_over, *study.passed_over),
            by_image=choice.by_image,
        )
        known = _patient(study.patient | about)
        named = Examination(study, known, weights=self.weights, mirror=self.mirror, device=device, progress=progress)
        return as_seen(named)


def _look(source: OnDisk) -> tuple[Scan, ...]:
    image = with_true_zero(read_image(source))

    from btrsuper.preparation.identification import possible_scans

    return possible_scans(image)


def _patient(given: Mapping[str, Any]) -> Patient:
    try:
        return Patient.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"The patient's {fault['loc'][0]} cannot be {fault['input']!r}; give an age in years, and name, "
            "study_date, sex, idh and mgmt as text."
        ) from error
