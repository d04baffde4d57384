"""One study, segmented by each model as `analyze` would, and scored against its mask."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.study import Study, find_sequences, read_study
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Grid
from btrsuper.lesions.scoring import dice, hd95_mm, lesion_wise
from btrsuper.research.cohort.cases import Case
from btrsuper.research.evaluation.pictures import Pictures, picture_the_error
from btrsuper.research.evaluation.records import CaseScore, LesionScore
from btrsuper.research.evaluation.truth import drawn_regions, find_mask, placed_truth, stated_meanings
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Sequence
from btrsuper.segmentation.models import Segmenter
from btrsuper.workflow.examination import Examination

LEAST_LESION_ML = 0.002  # BraTS 2023's limit for metastases; a piece of a mask that is no larger is a stray voxel


@dataclass(frozen=True)
class Settings:
    """What all studies share. The models are by their names in the tables."""

    root: Path
    models: Mapping[str, Segmenter]
    labels: str | None
    sequences: tuple[Sequence, ...]
    device: str


@dataclass
class StudyScores:
    regions: list[CaseScore] = field(default_factory=list)
    lesions: list[LesionScore] = field(default_factory=list)

    def add(self, key: tuple[str, str, Region], sequences: str, found: np.ndarray, true: np.ndarray, on: Grid) -> None:
        """`key` is the case, the weights and the region."""
        by_lesion = lesion_wise(found, true, on.spacing_mm)
        lesions = [lesion for lesion in by_lesion.lesions if round(lesion.volume_ml, 6) > LEAST_LESION_ML]
        true_ml, found_ml = (int(np.count_nonzero(mask)) * on.voxel_ml for mask in (true, found))
        score = CaseScore(
            *key,
            sequences=sequences,
            dice=dice(found, true),
            lesion_dice=by_lesion.dice,
            hd95_mm=hd95_mm(found, true, on.spacing_mm),
            true_ml=true_ml,
            found_ml=found_ml,
            volume_error_ml=abs(found_ml - true_ml),
            lesions=len(lesions),
            missed=sum(not lesion.found for lesion in lesions),
            false_finds=len(by_lesion.false_finds_ml),
            false_finds_ml=float(sum(by_lesion.false_finds_ml)),
        )
        self.regions.append(score)
        for number, one in enumerate(lesions, start=1):
            self.lesions.append(
                LesionScore(*key, number, one.volume_ml, one.diameter_mm, one.size, one.found, one.dice)
            )


def score_study(case: Case, settings: Settings) -> tuple[StudyScores, Pictures | None]:
    """A study that any of the models refuses is scored for none. One without an error has no pictures."""
    study, mask, drawn = _read(case, settings)
    examination = Examination(study, device=settings.device)
    truth = placed_truth(mask, study, examination.head)
    true = {region: voxels for region in drawn if (voxels := truth.region(region)) is not None}

    scores, segmentations = StudyScores(), {}
    for name, model in settings.models.items():
        segmentation = examination.segmentation_by(model)
        segmentations[name] = segmentation.with_labels(resample_labels(segmentation, truth.grid))
        sequences = " ".join(scan for scan in model.sequences if scan in study.images)
        for region in true:
            if (found := segmentations[name].region(region)) is not None:
                scores.add((case.name, name, region), sequences, found, true[region], truth.grid)
    if not scores.regions:
        scans = " and ".join(scan.title_case for scan in study.images)
        raise InputError(
            f"{study.mask_path} gives only the region {' and '.join(true)}, which the weights do not outline on "
            f"{scans}; add a sequence that shows it, or say what the mask holds, as in --labels 1=enhancing."
        )
    return scores, picture_the_error(scores.regions, examination.head, truth, segmentations)


def _read(case: Case, settings: Settings) -> tuple[Study, Segmentation, list[Region]]:
    path = find_mask(case)
    meanings = stated_meanings(path, case.labels or settings.labels, settings.root)
    drawn = drawn_regions(meanings, path)
    found = find_sequences(case.study, case.scans)
    sources = {name: source for name, source in found.items() if name in settings.sequences}
    if not sources:
        wanted = " or ".join(name.title_case for name in settings.sequences)
        raise InputError(f"{case.study or case.name} has no {wanted}; add such a scan, or leave this study out.")
    study = read_study(sources, path, meanings, binary=True)
    assert study.mask is not None
    return study, study.mask, drawn
