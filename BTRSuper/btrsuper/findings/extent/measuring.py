"""The largest axial section of the abnormality in which a lesion lies."""

import numpy as np

from btrsuper.findings.evidence import Evidence, StudyEvidence
from btrsuper.imaging.shapes import largest_piece
from btrsuper.lesions.sizing import diameters_on
from btrsuper.schema.finding import Feature


def longest(evidence: Evidence) -> Feature:
    return evidence.study.once(_diameters, int(evidence.focus.abnormality[0]))[0]


def perpendicular(evidence: Evidence) -> Feature:
    return evidence.study.once(_diameters, int(evidence.focus.abnormality[0]))[1]


def _diameters(study: StudyEvidence, abnormality: int) -> list[Feature]:
    whole = study.tumour.volume.with_array(study.tumour.abnormalities == abnormality).tight()
    sections = {k: whole.array[..., k] for k in range(whole.grid.shape[2]) if whole.array[..., k].any()}
    sections = {k: largest_piece(section, section) for k, section in sections.items()}
    largest = max(sections, key=lambda k: np.count_nonzero(sections[k]))
    pair = diameters_on(sections[largest], largest, whole.grid.moved(study.head.alignment.head_to_world))
    area = {"area_mm2": float(sections[largest].sum())}
    return [
        Feature(value=length_mm, measurements=area, point=np.mean(np.array(ends), axis=0).tolist())
        for length_mm, ends in ((pair.longest_mm, pair.longest_ends), (pair.perpendicular_mm, pair.perpendicular_ends))
    ]
