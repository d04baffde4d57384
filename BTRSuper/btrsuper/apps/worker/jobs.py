"""What the worker does for each kind of request."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.apps.worker import exchange, messages
from btrsuper.apps.worker.keeping import examination_of
from btrsuper.apps.worker.messages import Done, Earlier, MadeBy, Measured, Motion, Segmented, SentStudy, Worded
from btrsuper.findings.midline.measuring import MidlineSurfaces
from btrsuper.formats.reading import read_image
from btrsuper.formats.sources import series_in
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.volume import transform, travel_mm, without_margin
from btrsuper.language.llm.drafting import draft_with_llm
from btrsuper.preparation.head import Head
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Scan, Step
from btrsuper.simulation.simulator import simulate
from btrsuper.workflow.analysis import Analysis
from btrsuper.workflow.demo import MASS, SHIFT_MM
from btrsuper.workflow.examination import Examination
from btrsuper.workflow.reword import read_examples

OnStep = Callable[[str], None]

VISIBLE_MOTION_MM = 1.0


def segment(request: messages.Segmenting, progress: OnStep) -> Segmented:
    examination = examination_of(request.study, _stored(request.study), progress)
    return Segmented(**_left_segmentation(examination, request.study, request.folder))


def measure(request: messages.Measuring, progress: OnStep) -> Measured:
    folder, examination = request.folder, examination_of(request.study, _stored(request.study), progress)
    done = _analysis(examination, request.study, request.earlier)
    to_world, result = done.head.alignment.head_to_world, done.result
    done.registration.save(folder / exchange.REGISTRATION)
    exchange.put_volume(without_margin(done.lesion_map).moved(to_world), folder / exchange.LESION_MAP, compressed=True)
    if done.measurements.midlines:
        _leave_midlines(done.measurements.midlines, result, to_world, folder)
    return Measured(**_left_segmentation(examination, request.study, folder), result=result)


def export(request: messages.Exporting, progress: OnStep) -> Done:
    _as_reported(request.study, request.report, progress).save(request.folder / exchange.OUTPUTS)
    return Done()


def export_dicom(request: messages.ExportingDicom, progress: OnStep) -> Done:
    from btrsuper.outputs.dicom.export import write_dicom

    done, found = _as_reported(request.study, request.report, progress), series_in(list(request.series))
    if request.regularised and len(found) == 1:  # the outputs then go on the voxels of the series itself
        done = replace(done, study=Study({done.study.reference_sequence: read_image(found[0])}))
    done.save(request.folder / exchange.OUTPUTS)
    write_dicom(request.folder / exchange.OUTPUTS, found, request.folder / exchange.DICOM)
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


def _stored(sent: SentStudy) -> Registration | None:
    return Registration.load(sent.registration) if sent.registration else None


def _analysis(examination: Examination, sent: SentStudy, earlier: Earlier | None) -> Analysis:
    """With the ids of the earlier lesions. Slicer adds the reader's edits, which may change while this runs."""
    stated = sent.stated.model_dump(exclude={"made_by"}) if sent.stated else {}
    stated |= _made_by(examination, sent).model_dump()
    if not earlier:
        return examination.analysis(stated=stated)
    unedited = (earlier.result.automatic or earlier.result).model_copy(update={"wording": None, "set_aside": {}})
    to_head = examination.head.alignment.world_to_head
    lesion_map = exchange.get_volume(earlier.lesion_map).moved(to_head) if earlier.lesion_map else None
    return examination.analysis(unedited, lesion_map, stated)


def _as_reported(sent: SentStudy, report: Earlier, progress: OnStep) -> Analysis:
    """The maps behind a result, from the very registration that it was measured with."""
    stored = _stored(sent)
    examination = examination_of(sent, stored, progress)
    if stored:
        examination.registration = stored
    done = _analysis(examination, sent, report).with_result(report.result)
    progress(Step.WRITE)
    return done


def _made_by(examination: Examination, sent: SentStudy) -> MadeBy:
    if sent.stated and sent.stated.made_by:
        return sent.stated.made_by
    fields = examination.provenance.model_dump(include=set(MadeBy.model_fields))
    return MadeBy.model_validate(fields | ({"segmentation_file": sent.mask.name} if sent.mask else {}))


def _left_segmentation(examination: Examination, sent: SentStudy, folder: Path) -> dict[str, Any]:
    """The fields of `Found`, once the file is written."""
    found, head, grid = examination.segmentation, examination.head, examination.study.reference.stored_grid
    labels = found.moved(head.alignment.head_to_world)
    box = grid.box_around(labels.tight().grid.corners_mm if labels.array.any() else grid.corners_mm[:1])
    array = resample_labels(labels, grid.cropped(box)).array
    np.savez(folder / exchange.SEGMENTATION, array=array, start=[side.start for side in box])
    return {"made_by": _made_by(examination, sent), "scheme": found.scheme, "motions": _motions(head)}


def _motions(head: Head) -> dict[Scan, Motion]:
    brain = head.brain.moved(head.alignment.head_to_world)
    return {
        name: Motion(mm=round(mm, 1), matrix=motion.tolist())
        for name, motion in head.motions.items()
        if (mm := travel_mm(motion, brain)) >= VISIBLE_MOTION_MM
    }


def _leave_midlines(surfaces: MidlineSurfaces, result: Result, to_world: np.ndarray, folder: Path) -> None:
    """World points over the head's (y, z). `measured` marks those that the result's profile covers."""
    patient, ideal = (transform(to_world, points) for points in surfaces.points_mm())
    largest = {row.height_mm: abs(row.shift_mm) for row in result.midline.profile}
    limit = np.array([largest.get(round(float(height), 1), -1.0) for height in surfaces.grid.axis_mm(2)])
    inside, shift = surfaces.structures > 0, surfaces.shift_mm
    measured = inside & (surfaces.read | (surfaces.free & ~surfaces.in_core)) & (np.abs(shift).round(1) <= limit)
    np.savez(folder / exchange.MIDLINES, patient=patient, ideal=ideal, shift_mm=shift, inside=inside, measured=measured)
