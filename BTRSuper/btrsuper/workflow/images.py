"""The images behind a result, on the grid of its reference scan.

A result keeps only what is small, so that a thousand of them fit in memory. Scans and probabilities are made again.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.reading import read_image
from btrsuper.formats.writing import as_itk, as_nifti
from btrsuper.imaging.resampling import resample, resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Grid, Volume, without_margin
from btrsuper.outputs.folder import LESION_MAP, SEGMENTATION, open_own_folder
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.schema.labels import Region
from btrsuper.schema.origin import Origin
from btrsuper.schema.result import Library, Result
from btrsuper.segmentation.outcome import predicted_regions
from btrsuper.workflow.analysis import Analysis
from btrsuper.workflow.examination import Examination
from btrsuper.workflow.inputs import Inputs


@dataclass(frozen=True)
class Kept:
    """The labels are in the world, cropped to themselves; `grid` is the reference's as its file stores it."""

    inputs: Inputs
    device: str
    grid: Grid
    labels: Volume
    lesion_map: Volume
    key_slices: KeySlices


def with_images(analysis: Analysis, inputs: Inputs, device: str) -> Result:
    to_world = analysis.head.alignment.head_to_world
    labels, lesion_map = (without_margin(one).moved(to_world) for one in (analysis.segmentation, analysis.lesion_map))
    scans = {name: one.absolute() if isinstance(one, Path) else one for name, one in inputs.scans.items()}
    study, weights = (path and path.absolute() for path in (inputs.study, inputs.weights))
    again = replace(inputs, study=study, scans=scans, weights=weights, mask=None, labels=None)
    kept = Kept(again, device, analysis.study.reference.stored_grid, labels, lesion_map, analysis.key_slices)
    return analysis.result.from_origin(Origin(kept=kept))


def masks(result: Result, library: Library) -> dict[str, Any]:
    if kept := result.origin.kept:
        grid, labels, lesion_map = kept.grid, kept.labels, kept.lesion_map
    else:
        folder = open_own_folder(result)
        labels, lesion_map = folder.labels(folder.current_result().provenance.scheme), folder.lesion_map()
        grid = read_image(folder.path / (LESION_MAP if lesion_map else SEGMENTATION), least_slices=1).stored_grid
    segmentation = Segmentation(resample_labels(labels, grid).array, grid.affine, result.provenance.scheme)
    volumes: dict[str, Volume] = {"segmentation": segmentation}
    if lesion_map:
        volumes["lesions"] = resample_labels(lesion_map, grid)
    for region in Region:
        if (voxels := segmentation.region(region)) is not None:
            volumes[region.value] = segmentation.with_array(voxels.astype(np.uint8))
    return _images(volumes, library)


def scans(result: Result, library: Library) -> dict[str, Any]:
    examination = _reopened(result)
    return _images(
        {name.value: _placed(image, examination) for name, image in examination.head.images.items()}, library
    )


def probabilities(result: Result, library: Library) -> dict[str, Any]:
    provenance = result.provenance
    if provenance.weights_digest is None:
        raise InputError("No model made this result's segmentation; analyse the MRI without a mask.")
    examination = _reopened(result)
    if not examination.prediction or not examination.model or examination.model.digest != provenance.weights_digest:
        raise InputError(
            f"{provenance.segmentation_file} is no longer the model that was used; analyse the study again."
        )
    prediction, brain = examination.prediction, examination.head.brain
    regions = filter(provenance.scheme.knows, predicted_regions(prediction.labels.scheme))
    known = {region.value: _placed(prediction.on_brain(region, brain), examination) for region in regions}
    return _images(known, library)


def _reopened(result: Result) -> Examination:
    if kept := result.origin.kept:
        examination = kept.inputs.examination(device=kept.device)
    elif recipe := open_own_folder(result).recipe:
        examination = Inputs.of(recipe).examination()
    else:
        raise InputError(f"{result.origin.folder} does not say where its scans are; analyse the study again.")
    if examination.scan_digests != result.provenance.scan_digests:
        raise InputError("The scans have changed since this result was made; analyse the study again.")
    return examination


def _placed(volume: Volume, examination: Examination) -> Volume:
    return resample(volume.moved(examination.head.alignment.head_to_world), examination.study.reference.stored_grid)


def _images(volumes: dict[str, Volume], library: Library) -> dict[str, Any]:
    if library.lower() not in ("nibabel", "simpleitk"):
        raise InputError(f"{library!r} is not a library of images; choose nibabel or SimpleITK.")
    return {name: as_nifti(one) if library.lower() == "nibabel" else as_itk(one) for name, one in volumes.items()}
