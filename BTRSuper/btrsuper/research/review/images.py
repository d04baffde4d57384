"""A case's images and overlays for readers: the brain alone, in the head frame, in files that say nothing else."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.errors import InputError
from btrsuper.findings.midline.measuring import MidlineSurfaces, find_midlines
from btrsuper.formats.reading import read_image
from btrsuper.formats.study import Study, read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, bounding_box
from btrsuper.outputs import folder as documents
from btrsuper.outputs.pictures import BRAIN_WINDOW_HU
from btrsuper.preparation.head import Head, prepare_head
from btrsuper.research.cohort.record import CaseRecord
from btrsuper.research.review.study import MIDLINES, TUMOUR, image_name
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Modality, Scan
from btrsuper.workflow.examination import DIGEST_STEP

WHITE_PERCENTILE = 99.8  # of an MRI's brain; vessels saturate, and the enhancing rim hardly does
WHITE_MEDIANS = (1.5, 3.2)  # but a T1 is not washed out, nor a T1c darkened by its sinuses
MOST_STEPS = 4095  # for intensities that are not whole numbers


def write_images(folder: Path, record: CaseRecord, result: Result, out: Path) -> dict[Scan, tuple[float, float]]:
    """From a case's `folder` in a cohort's output. Returns each scan's display window."""
    study, registration = (
        _as_analysed(read_study(record.images), result),
        _registration(folder / documents.REGISTRATION),
    )
    stored = read_image(folder / documents.SEGMENTATION).volume
    if not stored.grid.matches(study.reference.volume.grid):
        raise InputError(f"{study.reference} has changed since {folder} was made; run `btrsuper cohort` again.")
    head = prepare_head(study, registration.alignment, registration.motions)
    tumour = stored.with_array(stored.array.astype(np.uint8)).moved(head.alignment.world_to_head)
    images = {name: _brain_only(image, head, tumour) for name, image in (head.originals or head.images).items()}

    out.mkdir()
    volumes = {image_name(name): _compact(image, name) for name, image in images.items()}
    volumes[TUMOUR] = tumour.tight(margin=2) if tumour.array.any() else tumour
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write_volume, volumes.values(), [out / name for name in volumes]))
    if result.midline.profile:
        foreign = Segmentation(tumour.array, tumour.affine, result.provenance.scheme).foreign()
        _write_midlines(find_midlines(registration, foreign), out / MIDLINES)
    return {name: _window(volumes[image_name(name)], name) for name in images}


def _as_analysed(study: Study, result: Result) -> Study:
    """The record has each file under the name that it came with, which its voxels may have overruled."""
    if not result.provenance.by_image:
        return study
    images = {image.volume.digest(DIGEST_STEP): image for image in study.images.values()}
    digests = result.provenance.scan_digests
    if not images.keys() >= set(digests.values()):
        raise InputError(f"The scans of {result.provenance.study} have changed; run `btrsuper cohort` again.")
    return replace(study, images={scan: images[digest] for scan, digest in digests.items()})


def _registration(path: Path) -> Registration:
    try:
        return Registration.load(path)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged; run `btrsuper cohort` again.") from error


def _brain_only(image: Volume, head: Head, tumour: Volume) -> Volume:
    """The scanner's own voxels, so that nothing is blurred; a mass against the skull is kept whole."""
    kept = resample_labels(head.brain, image.grid).array | (resample_labels(tumour, image.grid).array > 0)
    return image.with_array(image.array * kept).cropped(bounding_box(kept, margin=2))


def _compact(image: Volume, scan: Scan) -> Volume:
    """In 16 bits. Only an MRI's intensities are arbitrary, and may be scaled to fit."""
    values, limit = image.array.astype(np.float32), np.iinfo(np.int16).max
    if scan is not Modality.CT and (values.max() > limit or (values % 1).any()):
        values *= MOST_STEPS / values.max()
    return image.with_array(np.rint(values).clip(-limit, limit).astype(np.int16))


def _window(image: Volume, scan: Scan) -> tuple[float, float]:
    if scan is Modality.CT:
        return BRAIN_WINDOW_HU
    median, white = np.percentile(image.array[image.array > 0], [50, WHITE_PERCENTILE])
    return 0.0, float(np.clip(white, *np.multiply(median, WHITE_MEDIANS)).round())


def _write_midlines(surfaces: MidlineSurfaces, path: Path) -> None:
    """The two shapes, without the shift between them."""
    patient, ideal = (points.astype(np.float32) for points in surfaces.points_mm())
    np.savez_compressed(path, patient=patient, ideal=ideal, inside=surfaces.structures > 0)
