"""One case's inputs, found on disk, and the record that a result made from them would carry."""

import os
from dataclasses import dataclass
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.sources import Channel, InMemory, OnDisk
from btrsuper.research.cohort import fingerprints
from btrsuper.research.cohort.cases import Case, Settings
from btrsuper.research.cohort.metadata import read_metadata
from btrsuper.research.cohort.record import CaseRecord
from btrsuper.workflow.inputs import Inputs


@dataclass(frozen=True)
class CaseInputs:
    images: Inputs
    record: CaseRecord
    about: dict[str, str | float]
    clinical_report: str


def gather(case: Case, settings: Settings) -> CaseInputs:
    chosen = Inputs(case.study, case.scans).choice().sources
    sources = {scan: source for scan, source in chosen.items() if not isinstance(source, InMemory)}
    mask = case.mask or (_mask_in(case.study) if settings.masks else None)
    if mask and not mask.exists():
        raise InputError(f"{mask} does not exist; add the mask, or analyse this case with the model.")
    labels = (case.labels or settings.labels) if mask else None
    stated, report = read_metadata(case.study)
    about = {**stated, **case.about}
    digests = {scan: fingerprints.of_image(source) for scan, source in sources.items()}
    segmenter = fingerprints.of_mask(mask) if mask else settings.weights_digest
    meanings = labels and parse_label_map(labels)  # a label file may change under its name
    record = CaseRecord(
        case=case.name,
        files={scan: _path_of(source) for scan, source in sources.items()},
        channels={scan: source.index for scan, source in sources.items() if isinstance(source, Channel)},
        mask=str(mask) if mask else None,
        labels=labels,
        fingerprint=fingerprints.of_values(digests, segmenter, meanings, about, settings.version),
    )
    images = Inputs(case.study, case.scans, mask, labels, None if mask else settings.weights, settings.mirror)
    return CaseInputs(images, record, about, report)


def _mask_in(study: Path | None) -> Path:
    """A case with no mask fails, so that masks and the model are never mixed unnoticed."""
    if study and (mask := find_image(study / "anat" if (study / "anat").is_dir() else study, MASK)):
        return mask
    raise InputError(f"{study or 'The case'} has no mask; add one with `seg` in its name, or run without --masks.")


def _path_of(source: OnDisk) -> str:
    """One file finds the rest of its DICOM series only if they lie beside it."""
    if isinstance(source, Path | Channel) or len({file.parent for file in source.files}) == 1:
        return os.fspath(source)
    return os.path.commonpath(source.files)
