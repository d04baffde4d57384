"""From an output folder and the series that was analysed to a DICOM Segmentation and Structured Report."""

import warnings
from os import PathLike
from pathlib import Path

import numpy as np

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.formats.dicom_pixels import series_grid
from btrsuper.formats.dicom_series import Series
from btrsuper.formats.reading import read_image
from btrsuper.formats.sources import files_under, series_in
from btrsuper.imaging.volume import Grid
from btrsuper.outputs import folder as documents
from btrsuper.outputs.dicom.common import source_headers
from btrsuper.outputs.dicom.report import report_object
from btrsuper.outputs.dicom.segmentation import segmentation_object
from btrsuper.schema.result import Result

SAME_GRID_MM = 0.1


def export_dicom(out: str | PathLike[str], study: str | PathLike[str], folder: str | PathLike[str]) -> list[Path]:
    """Write the result in `out`, with any edits, into `folder`. `study` holds the DICOM series that was analysed.

    >>> btrsuper.export_dicom("out/", "study/", "for-pacs/")
    """
    out, study = Path(out).expanduser(), Path(study).expanduser()
    uid = Result.load(out / documents.RESULT).provenance.reference_uid
    if not uid:
        raise InputError(
            f"{out} is not the result of a DICOM series, so it can refer to none; analyse the DICOM files."
        )
    if not study.exists():
        raise InputError(f"{study} does not exist; check the path.")
    found = series_in(files_under(study if study.is_dir() else study.parent))
    if not (own := [series for series in found if series.first.text("SeriesInstanceUID") == uid]):
        raise InputError(f"{study} does not hold the series that {out} was made from; give that study's folder.")
    return write_dicom(out, own, Path(folder).expanduser())


def write_dicom(out: Path, candidates: list[Series], folder: Path) -> list[Path]:
    """`candidates` are the volumes of the series that was analysed. The files that were written are returned."""
    documents.check_dicom_destination(folder)
    result, labels = Result.load(out / documents.RESULT), read_image(out / documents.SEGMENTATION).volume
    series = next((one for one in candidates if one.is_volume and _same_voxels(series_grid(one), labels.grid)), None)
    if series is None:
        raise InputError(
            "The result does not lie on the voxels of its DICOM series, which has been moved, resampled or cut; "
            "analyse the series as it was scanned."
        )
    findings = (out / documents.FINDINGS).read_text(encoding="utf-8")
    try:
        with warnings.catch_warnings(action="ignore"):  # about the source's values, which are copied as they are
            headers = source_headers(series)
            segmentation, tissues = segmentation_object(labels, result, series, headers)
            report = report_object(result, findings, headers, segmentation, tissues)
    except (AttributeError, ValueError) as error:
        cause = str(error).strip().rstrip(".")
        raise InputError(f"{series} cannot be referred to ({cause}); export it again from the archive.") from error
    objects = {documents.DICOM_SEGMENTATION: segmentation, documents.DICOM_REPORT: report}
    with staged(folder) as scratch:
        for name, dataset in objects.items():
            if dataset is not None:
                dataset.SpecificCharacterSet = "ISO_IR 192"
                dataset.save_as(scratch / name, enforce_file_format=True)
    return [folder / name for name, dataset in objects.items() if dataset is not None]


def _same_voxels(one: Grid, other: Grid) -> bool:
    """In any order of storage."""
    apart_mm = np.linalg.norm(one.corners_mm[:, None] - other.corners_mm, axis=-1).min(axis=1)
    return sorted(one.shape) == sorted(other.shape) and bool(apart_mm.max() <= SAME_GRID_MM)
