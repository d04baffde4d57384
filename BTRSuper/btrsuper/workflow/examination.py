"""One patient's scans of one date, and the stages of their analysis."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper import __version__
from btrsuper.anatomy.outlines import Outlines, find_outlines
from btrsuper.anatomy.registration import Registration, register
from btrsuper.devices import choose_device, with_cpu_fallback
from btrsuper.doubt.outline import check_outline
from btrsuper.doubt.overview import Overview
from btrsuper.doubt.reasons import judge_quality
from btrsuper.doubt.sequences import sequence_doubts
from btrsuper.errors import InputError
from btrsuper.findings.doubting import with_quality
from btrsuper.findings.measuring import Measurements, measure
from btrsuper.formats.labels import Assumed
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, travel_mm, without_margin
from btrsuper.preparation.appearance import Odds, looks_like
from btrsuper.preparation.head import Head, not_a_head, prepare_head
from btrsuper.preparation.identification import looks_plain, shows_contrast
from btrsuper.preparation.mask_placement import mask_to_head
from btrsuper.preparation.mask_signal import refuse_contradicted, truly_enhances
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.quality import SelfCheck
from btrsuper.schema.result import WHOLE_BRAIN, PassedOver, Patient, Provenance, Result
from btrsuper.schema.terms import Detail, Modality, Scan, Sequence, Step
from btrsuper.segmentation.detail import as_far_as_shown
from btrsuper.segmentation.models import Segmenter, load_segmenter, weights_name
from btrsuper.segmentation.outcome import Prediction
from btrsuper.segmentation.ventricles import without_ventricles
from btrsuper.workflow.analysis import Analysis

LEAST_SHARE_IN_BRAIN = 0.7  # of a given mask; skull stripping can shave a mass that lies against the bone
DIGEST_STEP = 3  # voxels; enough to know a scan again, and quick


class Examination:
    """Its stages are `head`, `outlines`, `segmentation`, `registration` and `measurements`, each computed once.

    >>> examination = Examination(read_study(find_sequences(Path("study"))))
    >>> examination.analysis().result.midline.shift_mm

    `patient` is what the files say unless it is given. A `stored` registration of these same scans spares aligning
    them again; its deformation is not used, as that depends on the mask.
    """

    def __init__(
        self,
        study: Study,
        patient: Patient | None = None,
        *,
        weights: Path | None = None,
        mirror: bool = False,
        device: str = "auto",
        progress: Callable[[Step], None] = lambda step: None,
        stored: Registration | None = None,
    ) -> None:
        self.study, self.patient = study, patient or Patient.model_validate(study.patient)
        self.weights, self.mirror, self.device = weights, mirror, choose_device(device)
        self.progress, self._stored = progress, stored

    @property
    def name(self) -> str:
        """That of its folder."""
        return _printable(self.study.name or self.study.reference.path.absolute().parent.name)

    @property
    def date(self) -> str | None:
        return self.patient.study_date

    @property
    def study_uid(self) -> str | None:
        return self.study.reference.study_uid

    @property
    def slice_mm(self) -> dict[Scan, float]:
        return {name: image.slice_mm for name, image in self.study.images.items()}

    @cached_property
    def scan_digests(self) -> dict[Scan, str]:
        return {name: image.volume.digest(DIGEST_STEP) for name, image in self.study.images.items()}

    @cached_property
    def head(self) -> Head:
        self.progress(Step.ALIGN)
        if self._stored:
            return prepare_head(self.study, self._stored.alignment, self._stored.motions)
        return prepare_head(self.study)

    @cached_property
    def appearance(self) -> dict[Scan, Odds]:
        """Which sequence each MRI looks like."""
        return {name: looks_like(image) for name, image in self.head.images.items() if name is not Modality.CT}

    @cached_property
    def contrast_seen(self) -> bool:
        """False if the model is to segment a T1c in which neither the vessels nor a tumour enhance."""
        t1c = self.study.images.get(Sequence.T1C)
        if t1c is None or t1c.synthetic or self.study.mask is not None:  # a synthetic study has no vessels
            return True
        if shows_contrast(self.appearance) or self.prediction is None:
            return True
        return truly_enhances(self.prediction.labels, self.head.images, looks_plain(self.appearance[Sequence.T1C]))

    @cached_property
    def outlines(self) -> Outlines:
        head = self.head
        return with_cpu_fallback(lambda on: find_outlines(head, on), self.device)

    @cached_property
    def model(self) -> Segmenter | None:
        """None if a mask is given, and for a CT."""
        if self.study.mask is not None or self.study.reference_sequence is Modality.CT:
            return None
        return load_segmenter(self.weights, self.mirror)

    @cached_property
    def prediction(self) -> Prediction | None:
        model, head = self.model, self.head
        if model is None:
            return None
        return with_cpu_fallback(lambda on: model.predict(head.without_gaps(), on), self.device)

    @cached_property
    def segmentation(self) -> Segmentation:
        """The study's mask if it has one, or else the model's on the reference's own voxels; in the head frame."""
        study, head = self.study, self.head
        self.progress(Step.SEGMENT)
        if study.mask is not None:
            given = study.mask.with_labels(study.mask.moved(mask_to_head(study.mask, study, head)))
            self._check_in_brain(given)
            if isinstance(study.mask, Assumed):
                refuse_contradicted(given, head.images, study.mask_path)
            return given
        if self.model is None or self.prediction is None:
            return Segmentation(np.zeros(head.brain.grid.shape, np.uint8), head.brain.affine, LabelScheme(Detail.NONE))
        labels = self.prediction.labels
        labels = labels.with_labels(without_ventricles(labels, self.outlines, head))
        used = [name for name in self.model.sequences if name is not Sequence.T1C or self.contrast_seen]
        found = as_far_as_shown(labels, head, used)
        if not head.originals:
            return found
        # What is measured is then what is written, and what a reader sees and edits.
        return found.with_labels(resample_labels(found, head.originals[head.reference_sequence].grid))

    @property
    def foreign(self) -> Volume:
        """What the template has no counterpart for, on the head's own grid."""
        return self.segmentation.with_labels(resample_labels(self.segmentation, self.head.brain.grid)).foreign()

    @cached_property
    def registration(self) -> Registration:
        head, on_head = self.head, self.foreign
        self.progress(Step.REGISTER)
        registration = with_cpu_fallback(lambda on: register(head, on_head, self.outlines, on), self.device)
        if not registration.found_a_head:
            raise not_a_head(self.study)
        return registration

    @cached_property
    def measurements(self) -> Measurements:
        head, segmentation, registration = self.head, self.segmentation, self.registration
        self.progress(Step.MEASURE)
        measured = measure(head, segmentation, registration, self.patient, self.provenance)
        contrast_seen = self.provenance.contrast_seen or segmentation.detail is not Detail.WHOLE  # as a reader painted
        about_scans = sequence_doubts(self.appearance, contrast_seen, self.provenance.by_image)
        quality = judge_quality(measured, self.overview, registration, about_scans)
        return replace(measured, result=with_quality(measured.result, quality))

    @cached_property
    def overview(self) -> Overview:
        return Overview(self.head, self.segmentation, self.outlines)

    @cached_property
    def self_check(self) -> SelfCheck | None:
        if self.model is None or self.prediction is None:
            return None
        return check_outline(self.prediction, self.segmentation.detail, self.overview, self.model.digest)

    @cached_property
    def provenance(self) -> Provenance:
        study, head, scheme = self.study, self.head, self.segmentation.scheme
        brain = head.brain.moved(head.alignment.head_to_world)
        return Provenance(
            version=__version__,
            study=self.name,
            series={name: _printable(image.name) for name, image in study.images.items()},
            passed_over=[PassedOver(name=_printable(name), reason=reason) for name, reason in study.passed_over],
            by_image=dict(study.by_image),
            contrast_seen=self.contrast_seen,
            segmentation="model" if study.mask is None else "mask",
            segmentation_file=_printable(study.mask_path.name if study.mask_path else weights_name(self.weights)),
            weights_digest=self.model.digest if self.model else None,
            self_check=self.self_check,
            mask_digest=None if study.mask is None else without_margin(study.mask).digest(),
            scan_digests=self.scan_digests,
            study_uid=self.study_uid,
            slice_mm=self.slice_mm,
            synthetic=study.reference.synthetic,
            detail=scheme.detail,
            cavity=scheme.cavity,
            reference=head.reference_sequence,
            reference_uid=study.reference.series_uid,
            partial={name: share for name, share in head.coverage().items() if share < WHOLE_BRAIN},
            moved_mm={
                name: travel_mm(motion, brain)
                for name, motion in head.motions.items()
                if name is not head.reference_sequence
            },
        )

    def of(self, study: Study) -> "Examination":
        """With the same patient and settings."""
        device, progress = str(self.device), self.progress
        return Examination(
            study, self.patient, weights=self.weights, mirror=self.mirror, device=device, progress=progress
        )

    def with_mask(self, mask: Segmentation, path: Path, on_reference: bool = True) -> "Examination":
        """The same scans and head with a mask that lies in the world. All that depends on the mask is done afresh."""
        study = replace(self.study, mask=mask, mask_path=path, mask_on_reference=on_reference)
        other = Examination(study, self.patient, device=str(self.device), progress=self.progress, stored=self._stored)
        for stage in vars(self).keys() & {"head", "appearance", "outlines", "scan_digests"}:
            setattr(other, stage, getattr(self, stage))
        return other

    def segmentation_by(self, model: Segmenter) -> Segmentation:
        """What `segmentation` would be with this model and no mask. The head and its outlines serve every model."""
        other = Examination(replace(self.study, mask=None), self.patient, device=str(self.device))
        other.head, other.outlines, other.model = self.head, self.outlines, model
        return other.segmentation

    def analysis(
        self,
        earlier: Result | None = None,
        earlier_map: Volume | None = None,
        stated: Mapping[str, Any] | None = None,
    ) -> Analysis:
        """The measured study. `stated` are fields of the provenance that the caller knows better.

        Given an `earlier` result of this study, and its `lesion_map` if there is one, the lesions keep their ids and
        the reader's edits and text are carried over.
        """
        if stated:
            provenance = Provenance.model_validate(self.provenance.model_dump() | dict(stated))
            if provenance != self.provenance:
                self.provenance = provenance
                vars(self).pop("measurements", None)
        done = Analysis(self.study, self.head, self.segmentation, self.registration, self.measurements)
        return done.following(earlier, earlier_map) if earlier else done

    def _check_in_brain(self, mask: Volume) -> None:
        if mask.array.any():
            points = mask.tight().points_mm()
            if np.mean(sample_at(self.head.brain, points[:: len(points) // 5000 + 1])) < LEAST_SHARE_IN_BRAIN:
                raise InputError(
                    f"{self.study.mask_path} lies largely outside the brain of {self.study.reference.name}; "
                    "give the mask that was drawn on this study."
                )


def _printable(name: str) -> str:
    """File names need not be valid text."""
    return name.encode(errors="replace").decode()
