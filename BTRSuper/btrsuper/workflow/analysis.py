"""The steps from a study that has been read to its measurements and files."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from btrsuper import __version__
from btrsuper.anatomy.registration import Registration, register
from btrsuper.devices import choose_device, with_cpu_fallback
from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.findings.measuring import Measurements, measure
from btrsuper.formats.reading import reoriented
from btrsuper.formats.study import Study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, travel_mm
from btrsuper.outputs import folder as documents
from btrsuper.outputs.maps import anatomy_map, anatomy_names, midline_maps
from btrsuper.outputs.pictures import cut_key_slices
from btrsuper.preparation.head import Head, not_a_head, prepare_head
from btrsuper.preparation.mask_placement import mask_to_head
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.result import NOTICE, WHOLE_BRAIN, Patient, Provenance
from btrsuper.schema.terms import Detail, Modality, Step
from btrsuper.segmentation.detail import as_far_as_shown, as_measured
from btrsuper.segmentation.models import load_segmenter, weights_name

LEAST_SHARE_IN_BRAIN = 0.7  # of a given mask; skull stripping can shave a mass that lies against the bone


@dataclass(frozen=True)
class Analysis:
    """A measured study. `segmentation` is in the head frame, on the grid of the given mask or else the reference."""

    study: Study
    head: Head
    segmentation: Volume
    registration: Registration
    measurements: Measurements

    def save(self, out: Path) -> None:
        """Write the output folder: all of it or, if anything fails, none of it."""
        measured, head = self.measurements, self.head
        obsolete = () if measured.midlines else documents.NEED_REGISTRATION
        with staged(out, obsolete) as scratch, ThreadPoolExecutor(2) as pool:
            on_head = resample_labels(self.segmentation, head.brain.grid)
            volumes = {documents.SEGMENTATION: self.segmentation}
            if measured.midlines:
                lines, shifts = midline_maps(measured.midlines, head.brain.grid)
                anatomy = anatomy_map(head.brain, on_head, lines, measured.ventricles, self.registration)
                volumes |= {documents.MIDLINE_SHIFT: shifts, documents.MIDLINE: lines, documents.ANATOMY: anatomy}
                names = "".join(
                    f"{label},{name}\n" for label, name in anatomy_names(measured.result.provenance.detail).items()
                )
                (scratch / documents.ANATOMY_LABELS).write_text(f"label,name\n{names}", encoding="utf-8")
            writing = [pool.submit(self._write, volume, scratch / name) for name, volume in volumes.items()]
            self.registration.save(scratch / documents.REGISTRATION)
            documents.write_documents(measured.result, cut_key_slices(head, self.segmentation, measured), scratch)
            for job in writing:
                job.result()

    def _write(self, volume: Volume, path: Path) -> None:
        """On the reference image's grid, stored as that file stores it."""
        reference = self.study.reference
        placed = resample_labels(volume.moved(self.head.alignment.head_to_world), reference.volume.grid, "F")
        stored = reoriented(placed, reference.stored_grid.affine).array
        provenance = self.measurements.result.provenance
        marks = [provenance.detail.value] * (provenance.detail is not Detail.FULL) + [
            "synthetic"
        ] * provenance.synthetic
        write_volume(Volume(stored, reference.stored_grid.affine), path, "; ".join([*marks, f"BTRSuper {NOTICE}"]))


def run(
    study: Study,
    patient: Patient,
    weights: Path | None,
    device: str,
    progress: Callable[[Step], None],
    registration: Registration | None = None,
    stated: Mapping[str, Any] | None = None,
    mirror: bool = False,
) -> Analysis:
    """A stored `registration` of this same study spares aligning and registering it again.

    `stated` are fields of the provenance that the caller knows better.
    """
    chosen = choose_device(device)
    progress(Step.ALIGN)
    head = prepare_head(study, registration.alignment, registration.motions) if registration else prepare_head(study)

    progress(Step.SEGMENT)
    segmentation = find_segmentation(study, head, weights, chosen, mirror)

    if registration is None:
        progress(Step.REGISTER)
        on_head = as_measured(resample_labels(segmentation, head.brain.grid), segmentation.detail)
        registration = with_cpu_fallback(lambda on: register(head, on_head, on), chosen)
        if not registration.found_a_head:
            raise not_a_head(study)

    progress(Step.MEASURE)
    provenance = Provenance(
        version=__version__,
        study=_printable(study.name or study.reference.path.absolute().parent.name),
        series={name: _printable(image.name) for name, image in study.images.items()},
        segmentation="model" if study.mask is None else "mask",
        segmentation_file=_printable(study.mask_path.name if study.mask_path else weights_name(weights)),
        synthetic=study.reference.synthetic,
        detail=segmentation.detail,
        reference=head.reference_sequence,
        reference_uid=study.reference.series_uid,
        partial={name: share for name, share in head.coverage().items() if share < WHOLE_BRAIN},
        moved_mm={
            name: travel_mm(motion, head.brain.moved(head.alignment.head_to_world))
            for name, motion in head.motions.items()
            if name is not head.reference_sequence
        },
    )
    provenance = Provenance.model_validate(provenance.model_dump() | dict(stated or {}))
    return Analysis(
        study, head, segmentation, registration, measure(head, segmentation, registration, patient, provenance)
    )


def find_segmentation(
    study: Study, head: Head, weights: Path | None, device: torch.device, mirror: bool = False
) -> Segmentation:
    """The study's mask if it has one, and otherwise the model's on the reference's own voxels; in the head frame."""
    if study.mask is not None:
        given = study.mask.moved(mask_to_head(study.mask, study, head))
        _check_in_brain(given, head, study)
        return study.mask.with_labels(given)
    if head.reference_sequence is Modality.CT:
        return Segmentation(np.zeros(head.brain.grid.shape, np.uint8), head.brain.affine, LabelScheme(Detail.NONE))
    model = load_segmenter(weights, mirror)
    labels = with_cpu_fallback(lambda on: model.predict(head.without_gaps(), on).labels, device)
    found = as_far_as_shown(labels, head, model.sequences)
    if not head.originals:
        return found
    # What is measured is then what is written, and what a reader sees and edits.
    placed = resample_labels(found, head.originals[head.reference_sequence].grid)
    return found.with_labels(placed)


def _check_in_brain(segmentation: Volume, head: Head, study: Study) -> None:
    if segmentation.array.any():
        points = segmentation.tight().points_mm()
        if np.mean(sample_at(head.brain, points[:: len(points) // 5000 + 1])) < LEAST_SHARE_IN_BRAIN:
            raise InputError(
                f"{study.mask_path} lies largely outside the brain of {study.reference.name}; "
                "give the mask that was drawn on this study."
            )


def _printable(name: str) -> str:
    """File names need not be valid text."""
    return name.encode(errors="replace").decode()
