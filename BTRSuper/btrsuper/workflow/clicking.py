"""Correcting a study's segmentation by clicks."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from btrsuper.errors import InputError
from btrsuper.formats.sources import Given
from btrsuper.imaging.resampling import resample, resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import bounding_box, transform
from btrsuper.outputs.folder import SEGMENTATION, refuse_inputs
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Detail
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.redrawing import Click, Redrawer
from btrsuper.segmentation.weights import Weights, load_weights
from btrsuper.workflow.analyze import Where, as_path, inputs_of
from btrsuper.workflow.examination import Examination
from btrsuper.workflow.images import with_images
from btrsuper.workflow.inputs import Inputs
from btrsuper.workflow.updating import as_edited


def correct(
    study: Where = None,
    *,
    mask: "Given | None" = None,
    labels: str | None = None,
    weights: Where = None,
    device: str = "auto",
    **scans: Given,
) -> "Corrections":
    """Segment a study as `analyze` does, or take its `mask`, and get ready for clicks.

    >>> corrections = btrsuper.correct("study/")
    >>> corrections.click([-32.0, 14.5, 20.0])
    >>> corrections.click([18.0, -40.0, 33.0], tumour=False)
    >>> result = corrections.result("out/")
    """
    inputs = inputs_of(study, scans, mask, labels, weights, mirror=False)
    return Corrections(inputs.examination(device=device), inputs)


class Corrections:
    """A segmentation that clicks change. `segmentation` is in the head frame."""

    def __init__(self, examination: Examination, inputs: Inputs) -> None:
        self.examination, self._inputs = examination, inputs
        self.segmentation, head = examination.segmentation, examination.head
        if self.segmentation.detail is Detail.NONE:
            raise InputError("Tumour is not outlined on a CT, so there is nothing to correct; give an MRI.")
        self._redraw = Redrawer(head.without_gaps(), _weights(inputs), self.segmentation.detail, examination.device)
        self._earlier: list[tuple[Segmentation, Click]] = []  # each click, with what it changed

    @property
    def clicks(self) -> int:
        """How many can be taken back."""
        return len(self._earlier)

    def click(self, point_mm: ArrayLike, tumour: bool = True) -> float:
        """Say that a point, in the scans' RAS millimetres, is tumour or is not. Returns the mL that changed."""
        head, point = self.examination.head, np.asarray(point_mm, float)
        if point.shape != (3,) or not np.isfinite(point).all():
            raise InputError(f"{point_mm!r} is not a point; give three numbers, in RAS millimetres.")
        in_head = transform(head.alignment.world_to_head, point)
        if not sample_at(head.brain, in_head[None]).any():
            raise InputError(f"{point.tolist()} lies outside the brain; give a point in it, in RAS millimetres.")
        before, array = self.segmentation, self.segmentation.array.copy()
        on_head = resample_labels(before, head.brain.grid).array
        click = Click(in_head, tumour)
        redrawn = self._redraw(on_head, click, [earlier for _, earlier in self._earlier])
        changed = redrawn != on_head
        if changed.any():  # the segmentation's own voxels stay as they are everywhere else
            marked = head.brain.with_array(changed * (redrawn + 1)).cropped(bounding_box(changed, 1))
            box = before.grid.box_around(marked.grid.corners_mm)
            placed = resample(marked, before.grid.cropped(box), "nearest").array
            array[box] = np.where(placed > 0, placed - 1, array[box])
        self._earlier.append((before, click))
        self.segmentation = before.with_labels(before.with_array(array))
        return float(np.count_nonzero(array != before.array) * before.grid.voxel_ml)

    def undo(self) -> None:
        """Take back the last click."""
        if not self._earlier:
            raise InputError("There is no click to take back.")
        self.segmentation, _ = self._earlier.pop()

    def result(self, out: Where = None) -> Result:
        """Measure the segmentation as it now is, and write the output folder if `out` is given."""
        examination, stated = self.examination, dict[str, Any]()
        if self._earlier:
            stated = as_edited(examination.provenance)
            in_world = self.segmentation.moved(examination.head.alignment.head_to_world)
            examination = examination.with_mask(self.segmentation.with_labels(in_world), Path(SEGMENTATION))
        analysis = examination.analysis(stated=stated)
        if folder := as_path(out):
            study = self.examination.study
            given = [study.mask_path, *(image.path for image in study.images.values())]
            refuse_inputs(folder, [path for path in given if path])
            analysis.save(folder, self._inputs.recipe)
        return with_images(analysis, self._inputs, str(examination.device))


def _weights(inputs: Inputs) -> Weights:
    """Those that made the segmentation if they take clicks, and else the bundled ones."""
    if inputs.weights and not is_nnunet(inputs.weights) and (own := load_weights(inputs.weights)).signature.clicks:
        return own
    return load_weights()
