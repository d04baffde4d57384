"""What the worker does. A request carries its whole study, so no job can meet another patient's data.

    images      {sequence: NIfTI file}
    mask        absent for the model; or {"file": NIfTI file of labels}; or {"segments": [{"file", "number"}, ...],
                "labels": "1=necrosis,..." or null}, each segment an .npz of `array` and `affine`.
                "origin" is the file that it was loaded from, near which a dataset.json may lie. "detail"
                is what it told apart before the reader edited it, and marks it as the engine's own.
    weights, mirror, device, patient, provenance (fields that replace the engine's own), and for an export, result
    dicom       for a DICOM export: the files of the reference's series; with findings, the reader's text,
                and regularised, if Slicer has put a tilted or uneven series on voxels of its own choice

A stored registration in the job's folder is used; a new one is left there. `motions`, in a reply, has each sequence
that lies visibly off the reference: how far in `mm`, and the `matrix` that brings it there.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.devices import choose_device
from btrsuper.errors import InputError
from btrsuper.findings.midline.measuring import MidlineSurfaces
from btrsuper.formats.dicom_pixels import series_grid
from btrsuper.formats.labels import OVERLAP_ORDER, as_segmentation, parse_label_map
from btrsuper.formats.reading import ImageFile, read_image
from btrsuper.formats.sources import series_in
from btrsuper.formats.study import Study, read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, transform, travel_mm
from btrsuper.outputs import folder as documents
from btrsuper.preparation.head import Head, prepare_head
from btrsuper.schema.result import Patient, Result
from btrsuper.schema.terms import SCANS, Detail, Step
from btrsuper.segmentation.models import weights_name
from btrsuper.segmentation.weights import BUNDLED
from btrsuper.workflow import analysis

Message = dict[str, Any]
Progress = Callable[[str], None]

VISIBLE_MOTION_MM = 1.0


def segment(request: Message, progress: Progress) -> Message:
    """Leaves segmentation.npz."""
    study, device = _study(request, progress), choose_device(request["device"])
    progress(Step.ALIGN)
    head = prepare_head(study)
    progress(Step.SEGMENT)
    found = analysis.find_segmentation(study, head, _weights(request), device, request.get("mirror", False))
    _leave_segmentation(found.moved(head.alignment.head_to_world), study, request)
    return {"weights": weights_name(_weights(request)), "detail": found.detail, "motions": _motions(head)}


def measure(request: Message, progress: Progress) -> Message:
    """Leaves segmentation.npz, the registration, and midlines.npz if there are any."""
    folder, done = Path(request["folder"]), _analysis(request, progress)
    to_world, result = done.head.alignment.head_to_world, done.measurements.result
    _leave_segmentation(done.segmentation.moved(to_world), done.study, request)
    if not (folder / documents.REGISTRATION).exists():
        done.registration.save(folder / documents.REGISTRATION)
    if done.measurements.midlines:
        _leave_midlines(done.measurements.midlines, result, to_world, folder)
    return {
        "result": result.model_dump(mode="json"),
        "weights": weights_name(_weights(request)),
        "detail": result.provenance.detail,
        "motions": _motions(done.head),
    }


def export(request: Message, progress: Progress) -> Message:
    """Leaves the command line's output folder as `out`."""
    done = _analysis(request, progress)
    progress(Step.WRITE)
    result = Result.model_validate(request["result"])
    replace(done, measurements=replace(done.measurements, result=result)).save(Path(request["folder"]) / "out")
    return {}


def export_dicom(request: Message, progress: Progress) -> Message:
    """Leaves the DICOM files in `dicom`."""
    from btrsuper.outputs.dicom.export import write_dicom

    export(request, progress)
    folder = Path(request["folder"])
    (folder / "out" / documents.FINDINGS).write_text(request["findings"], encoding="utf-8")
    found, labels = series_in([Path(file) for file in request["dicom"]]), folder / "out" / documents.SEGMENTATION
    if request.get("regularised") and len(found) == 1:
        write_volume(resample_labels(read_image(labels).volume, series_grid(found[0])), labels)
    write_dicom(folder / "out", found, folder / "dicom")
    return {}


JOBS = {job.__name__: job for job in (segment, measure, export, export_dicom)}


def _analysis(request: Message, progress: Progress) -> analysis.Analysis:
    stored = Path(request["folder"]) / documents.REGISTRATION
    study, registration = _study(request, progress), Registration.load(stored) if stored.exists() else None
    skipped = [Step.SEGMENT] * (study.mask is not None) + [Step.ALIGN] * (registration is not None)

    def report(step: Step) -> None:
        if step not in skipped:
            progress(step)

    patient = Patient.model_validate(request.get("patient", {}))
    return analysis.run(
        study,
        patient,
        _weights(request),
        request["device"],
        report,
        registration,
        request.get("provenance"),
        request.get("mirror", False),
    )


def _motions(head: Head) -> Message:
    brain = head.brain.moved(head.alignment.head_to_world)
    return {
        name.value: {"mm": round(mm, 1), "matrix": motion.tolist()}
        for name, motion in head.motions.items()
        if (mm := travel_mm(motion, brain)) >= VISIBLE_MOTION_MM
    }


def _weights(request: Message) -> Path:
    return Path(request.get("weights") or BUNDLED).expanduser()


def _study(request: Message, progress: Progress) -> Study:
    progress(Step.READ)
    study = read_study({SCANS[name]: Path(path) for name, path in request["images"].items()})
    if not (mask := request.get("mask")):
        return study
    origin = Path(mask["origin"])
    if "file" in mask:
        labels = as_segmentation(replace(read_image(Path(mask["file"])), path=origin), None)
    else:
        labels = _merged(mask, study, origin)
    return replace(
        study,
        mask=labels.limited_to(Detail(mask.get("detail", Detail.FULL))),
        mask_path=origin,
        mask_on_reference="detail" in mask,
    )


def _merged(mask: Message, study: Study, origin: Path) -> Segmentation:
    """Segments as one volume of Tissue labels, on the grid of the sequence that they were drawn on."""
    meanings = parse_label_map(mask["labels"]) if mask["labels"] else None
    entries = mask["segments"]
    if meanings:
        entries = [
            entry
            for tissue in (*OVERLAP_ORDER, Detail.WHOLE)
            for entry in entries
            if meanings[entry["number"]] == tissue
        ]
    parts = []
    for entry in entries:
        with np.load(entry["file"]) as saved:
            parts.append(Volume(saved["array"], saved["affine"]))
    grids = [image.volume.grid for image in (study.reference, *study.images.values())]
    grid = next((one for one in grids if parts and one.shares_voxels(parts[0].grid)), grids[0])
    numbers = np.zeros(grid.shape, np.uint8)
    for entry, part in zip(entries, parts, strict=True):
        seen = grid.holds(part.points_mm())
        if seen.mean() < analysis.LEAST_SHARE_IN_BRAIN:  # resampling would drop it, and leave "no lesion"
            raise InputError(f"{origin} lies largely outside the images; give the mask that was drawn on this study.")
        box = grid.box_around(part.grid.corners_mm)
        numbers[box][resample_labels(part, grid.cropped(box)).array > 0] = entry["number"]
    return as_segmentation(ImageFile(origin, Volume(numbers, grid.affine), grid), meanings)


def _leave_segmentation(labels: Volume, study: Study, request: Message) -> None:
    """On the voxels of the reference as it was sent, cropped to the tumour."""
    grid = study.reference.stored_grid
    box = grid.box_around(labels.tight().grid.corners_mm if labels.array.any() else grid.corners_mm[:1])
    array = resample_labels(labels, grid.cropped(box)).array
    np.savez(Path(request["folder"]) / "segmentation.npz", array=array, start=[side.start for side in box])


def _leave_midlines(surfaces: MidlineSurfaces, result: Result, to_world: np.ndarray, folder: Path) -> None:
    """World points over the head's (y, z). `measured` marks those that the result's profile covers."""
    patient, ideal = (transform(to_world, points) for points in surfaces.points_mm())
    largest = {row.height_mm: abs(row.shift_mm) for row in result.midline.profile}
    limit = np.array([largest.get(round(float(height), 1), -1.0) for height in surfaces.grid.axis_mm(2)])
    inside, shift = surfaces.structures > 0, surfaces.shift_mm
    measured = inside & surfaces.free & ~surfaces.in_core & (np.abs(shift).round(1) <= limit)
    np.savez(folder / "midlines.npz", patient=patient, ideal=ideal, shift_mm=shift, inside=inside, measured=measured)
