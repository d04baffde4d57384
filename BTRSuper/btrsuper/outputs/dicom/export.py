"""From an output folder and the series that was analysed to a DICOM Segmentation, report and structure set."""

import io
import warnings
from os import PathLike
from pathlib import Path

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.files import staged
from btrsuper.formats.archives import opened
from btrsuper.formats.dicom_pixels import series_grid
from btrsuper.formats.dicom_series import Series
from btrsuper.formats.sources import files_under, series_in
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.language.document import findings_document
from btrsuper.outputs import folder as documents
from btrsuper.outputs.dicom.common import source_headers
from btrsuper.outputs.dicom.report import report_object
from btrsuper.outputs.dicom.segmentation import segmentation_object
from btrsuper.outputs.dicom.structures import structure_set
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Tissue

SAME_GRID_MM = 0.1


def export_dicom(out: str | PathLike[str], study: str | PathLike[str], folder: str | PathLike[str]) -> list[Path]:
    """Write the result in `out`, with any edits, into `folder`. `study` holds the DICOM series that was analysed.

    >>> btrsuper.export_dicom("out/", "study/", "for-pacs/")
    """
    study = Path(study).expanduser()
    source = documents.open_folder(Path(out).expanduser())
    uid = source.current_result().provenance.reference_uid
    if not uid:
        raise InputError(
            f"{out} is not the result of a DICOM series, so it can refer to none; analyse the DICOM files."
        )
    if not study.exists():
        raise InputError(f"{study} does not exist; check the path.")
    place = opened(study)
    found = series_in(files_under(place if place.is_dir() else place.parent))
    if not (own := [series for series in found if series.first.text("SeriesInstanceUID") == uid]):
        raise InputError(f"{study} does not hold the series that {out} was made from; give that study's folder.")
    return write_dicom(source.path, own, Path(folder).expanduser())


def write_dicom(out: Path, candidates: list[Series], folder: Path) -> list[Path]:
    """`candidates` are the volumes of the series that was analysed. The files that were written are returned."""
    documents.check_dicom_destination(folder)
    result, labels, grid = _contents(documents.open_folder(out))
    analysed = result.provenance.series[result.provenance.reference]  # of two echoes, or of water and fat
    candidates = sorted(candidates, key=lambda one: one.title != analysed)
    series = next((one for one in candidates if one.is_volume and _same_voxels(series_grid(one), grid)), None)
    if series is None:
        raise InputError(
            "The result does not lie on the voxels of its DICOM series, which has been moved, resampled or cut; "
            "analyse the series as it was scanned."
        )
    findings = findings_document(result)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the source's values, which are copied as they are
            headers = source_headers(series)
            segmentation, tissues = segmentation_object(labels, result, series, headers)
            report = report_object(result, findings, headers, segmentation, tissues)
            contours = structure_set(labels, result, series, headers[0], tissues) if tissues else None
    except (AttributeError, ValueError) as error:
        cause = str(error).strip().rstrip(".")
        raise InputError(f"{series} cannot be referred to ({cause}); export it again from the archive.") from error
    objects = {
        documents.DICOM_SEGMENTATION: segmentation,
        documents.DICOM_REPORT: report,
        documents.DICOM_CONTOURS: contours,
    }
    with staged(folder) as scratch:
        for name, dataset in objects.items():
            if dataset is not None:
                dataset.SpecificCharacterSet = "ISO_IR 192"
                encoded = io.BytesIO()  # pydicom would wrap the error of a full disk in one of its own
                dataset.save_as(encoded, enforce_file_format=True)
                (scratch / name).write_bytes(encoded.getvalue())
    return [folder / name for name, dataset in objects.items() if dataset is not None]


def _contents(source: documents.Folder) -> tuple[Result, Volume, Grid]:
    """The result, its labels as the reader's edits have them, and the grid of the scan that they lie over."""
    result = source.current_result()
    if result.wording and result.wording.conflicts:
        cause = f"A measurement has changed under a sentence that was reworded in {source.path / documents.FINDINGS}"
        raise InputError(cause, "check the text, then run `btrsuper redraft` with --text-checked", Code.READERS_WORK)
    labels = source.labels(result.provenance.scheme)
    lesion_map = source.lesion_map()
    # A reader's program may have saved the mask cropped; the map of the lesions is always on the scan's own grid.
    grid = lesion_map.grid if lesion_map and result.provenance.segmentation_edited else labels.grid
    return result, _as_edited(labels, lesion_map, result), grid


def _as_edited(labels: Volume, lesion_map: Volume | None, result: Result) -> Volume:
    """No segment shows a tissue that the reader has denied."""
    if result.automatic is None:
        return labels
    array = labels.array.copy()
    places = [(array > 0, result.automatic.volumes_ml, result.volumes_ml)]
    if lesion_map and lesion_map.grid.matches(labels.grid):
        for before, after in zip(result.automatic.lesions or [], result.lesions or [], strict=True):
            if before.volumes_ml != after.volumes_ml:
                places.append((lesion_map.array == after.id, before.volumes_ml, after.volumes_ml))
    for within, measured, edited in places:
        if edited.enhancing == 0:
            array[within & (array == Tissue.ENHANCING)] = Tissue.NECROSIS
        if edited.necrosis == 0:
            still_core = (edited.enhancing or 0) > (measured.enhancing or 0)
            array[within & (array == Tissue.NECROSIS)] = Tissue.ENHANCING if still_core else Tissue.EDEMA
    if result.volumes_ml.edema == 0:
        array[array == Tissue.EDEMA] = Tissue.BACKGROUND
    return labels.with_array(array)


def _same_voxels(one: Grid, other: Grid) -> bool:
    """In any order of storage."""
    apart_mm = np.linalg.norm(one.corners_mm[:, None] - other.corners_mm, axis=-1).min(axis=1)
    return sorted(one.shape) == sorted(other.shape) and bool(apart_mm.max() <= SAME_GRID_MM)
