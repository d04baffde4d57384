"""What the worker does for each kind of request."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.apps.worker import exchange, messages
from btrsuper.apps.worker.messages import Done, Measured, Motion, Segmented, SentStudy, Worded
from btrsuper.apps.worker.receiving import received_scans, with_received_mask
from btrsuper.devices import choose_device
from btrsuper.findings.midline.measuring import MidlineSurfaces
from btrsuper.formats.dicom_pixels import series_grid
from btrsuper.formats.reading import read_image
from btrsuper.formats.sources import series_in
from btrsuper.formats.study import Study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.volume import Volume, transform, travel_mm
from btrsuper.language.llm.drafting import draft_with_llm
from btrsuper.outputs import folder as documents
from btrsuper.preparation.head import Head, prepare_head
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Scan, Step
from btrsuper.segmentation.digest import BUNDLED
from btrsuper.segmentation.models import weights_name
from btrsuper.simulation.simulator import simulate
from btrsuper.workflow import analysis
from btrsuper.workflow.demo import MASS, SHIFT_MM
from btrsuper.workflow.reword import read_examples

OnStep = Callable[[str], None]

VISIBLE_MOTION_MM = 1.0


def segment(request: messages.Segmenting, progress: OnStep) -> Segmented:
    sent = request.study
    study, device = _study(sent, progress), choose_device(sent.options.device)
    progress(Step.ALIGN)
    head = prepare_head(study)
    progress(Step.SEGMENT)
    found = analysis.find_segmentation(study, head, _weights(sent), device, sent.options.mirror)
    _leave_segmentation(found.moved(head.alignment.head_to_world), study, request.folder)
    return Segmented(weights=weights_name(_weights(sent)), scheme=found.scheme, motions=_motions(head))


def measure(request: messages.Measuring, progress: OnStep) -> Measured:
    folder, done = request.folder, _analysis(request.study, request.folder, progress)
    to_world, result = done.head.alignment.head_to_world, done.measurements.result
    _leave_segmentation(done.segmentation.moved(to_world), done.study, folder)
    done.registration.save(folder / exchange.REGISTRATION)
    if done.measurements.midlines:
        _leave_midlines(done.measurements.midlines, result, to_world, folder)
    weights = weights_name(_weights(request.study))
    return Measured(weights=weights, scheme=result.provenance.scheme, motions=_motions(done.head), result=result)


def export(request: messages.Exporting | messages.ExportingDicom, progress: OnStep) -> Done:
    done = _analysis(request.study, request.folder, progress)
    progress(Step.WRITE)
    replace(done, measurements=replace(done.measurements, result=request.result)).save(
        request.folder / exchange.OUTPUTS
    )
    return Done()


def export_dicom(request: messages.ExportingDicom, progress: OnStep) -> Done:
    from btrsuper.outputs.dicom.export import write_dicom

    export(request, progress)
    outputs = request.folder / exchange.OUTPUTS
    (outputs / documents.FINDINGS).write_text(request.findings, encoding="utf-8")
    found, labels = series_in(list(request.series)), outputs / documents.SEGMENTATION
    if request.regularised and len(found) == 1:
        write_volume(resample_labels(read_image(labels).volume, series_grid(found[0])), labels)
    write_dicom(outputs, found, request.folder / exchange.DICOM)
    return Done()


def reword(request: messages.Rewording, progress: OnStep) -> Worded:
    progress("Waiting for the language model")
    examples = read_examples(request.examples.expanduser()) if request.examples else []
    return Worded(draft=draft_with_llm(request.result, request.server, examples, request.kind))


def simulate_study(request: messages.Simulating, progress: OnStep) -> Done:
    progress("Generating the synthetic study")
    for name, image in simulate([MASS], SHIFT_MM)[0].items():
        exchange.put_volume(image, request.folder / f"{name}.npz")
    return Done()


JOBS: dict[type, Callable[[Any, OnStep], messages.Answer]] = {
    messages.Segmenting: segment,
    messages.Measuring: measure,
    messages.Exporting: export,
    messages.ExportingDicom: export_dicom,
    messages.Rewording: reword,
    messages.Simulating: simulate_study,
}


def _analysis(sent: SentStudy, folder: Path, progress: OnStep) -> analysis.Analysis:
    stored = folder / exchange.REGISTRATION
    study, registration = _study(sent, progress), Registration.load(stored) if stored.exists() else None
    skipped = [Step.SEGMENT] * (study.mask is not None) + [Step.ALIGN] * (registration is not None)

    def report(step: Step) -> None:
        if step not in skipped:
            progress(step)

    stated = sent.stated.model_dump(exclude_none=True) if sent.stated else None
    options = sent.options
    return analysis.run(
        study, sent.patient, _weights(sent), options.device, report, registration, stated, options.mirror
    )


def _motions(head: Head) -> dict[Scan, Motion]:
    brain = head.brain.moved(head.alignment.head_to_world)
    return {
        name: Motion(mm=round(mm, 1), matrix=motion.tolist())
        for name, motion in head.motions.items()
        if (mm := travel_mm(motion, brain)) >= VISIBLE_MOTION_MM
    }


def _weights(sent: SentStudy) -> Path:
    return Path(sent.options.weights or BUNDLED).expanduser()


def _study(sent: SentStudy, progress: OnStep) -> Study:
    progress(Step.READ)
    return with_received_mask(received_scans(sent), sent.mask)


def _leave_segmentation(labels: Volume, study: Study, folder: Path) -> None:
    grid = study.reference.stored_grid
    box = grid.box_around(labels.tight().grid.corners_mm if labels.array.any() else grid.corners_mm[:1])
    array = resample_labels(labels, grid.cropped(box)).array
    np.savez(folder / exchange.SEGMENTATION, array=array, start=[side.start for side in box])


def _leave_midlines(surfaces: MidlineSurfaces, result: Result, to_world: np.ndarray, folder: Path) -> None:
    """World points over the head's (y, z). `measured` marks those that the result's profile covers."""
    patient, ideal = (transform(to_world, points) for points in surfaces.points_mm())
    largest = {row.height_mm: abs(row.shift_mm) for row in result.midline.profile}
    limit = np.array([largest.get(round(float(height), 1), -1.0) for height in surfaces.grid.axis_mm(2)])
    inside, shift = surfaces.structures > 0, surfaces.shift_mm
    measured = inside & surfaces.free & ~surfaces.in_core & (np.abs(shift).round(1) <= limit)
    np.savez(folder / exchange.MIDLINES, patient=patient, ideal=ideal, shift_mm=shift, inside=inside, measured=measured)
