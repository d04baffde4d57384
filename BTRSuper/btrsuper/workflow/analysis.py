"""A measured study: its result, the maps behind it, and the output folder that they make."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.files import locked
from btrsuper.findings.measuring import Measurements
from btrsuper.formats.labels import CAVITY_MARK
from btrsuper.formats.reading import reoriented
from btrsuper.formats.study import Study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, without_margin
from btrsuper.lesions.matching import map_from_centres, match_lesions
from btrsuper.outputs import folder as names
from btrsuper.outputs.folder import Folder, read_folder, refuse_readers_work
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.manifest import Recipe
from btrsuper.outputs.maps import anatomy_map, anatomy_names, midline_maps
from btrsuper.outputs.pictures import cut_key_slices
from btrsuper.outputs.writing import writing
from btrsuper.preparation.head import Head
from btrsuper.schema.result import NOTICE, Result
from btrsuper.schema.terms import Detail
from btrsuper.workflow.corrections import carried_over


@dataclass(frozen=True)
class Analysis:
    """`segmentation` is in the head frame, on the grid of the given mask or else the reference."""

    study: Study
    head: Head
    segmentation: Segmentation
    registration: Registration
    measurements: Measurements

    @property
    def result(self) -> Result:
        return self.measurements.result

    @property
    def lesion_map(self) -> Volume:
        """In the head frame: each lesion's id in its core, or in all of a lesion that has none."""
        return self.measurements.lesion_map

    @cached_property
    def key_slices(self) -> KeySlices:
        """Of the lesions and the midline as they were measured; the reader's edits are drawn over them."""
        automatic = replace(self.measurements, result=self.result.automatic or self.result)
        return cut_key_slices(self.head, self.segmentation, automatic)

    def with_result(self, result: Result) -> "Analysis":
        """The same measurement as a reader has since edited it."""
        return replace(self, measurements=replace(self.measurements, result=result))

    def following(self, earlier: Result, earlier_map: Volume | None = None) -> "Analysis":
        """This new measurement with the ids of an earlier one's lesions, and with its edits and text."""
        matches = match_lesions(earlier_map or map_from_centres(earlier), self.lesion_map)
        ids, highest = {0: 0}, earlier.highest_lesion_id
        for lesion in self.result.lesions or []:
            if lesion.id not in matches:
                highest += 1
            ids[lesion.id] = matches.get(lesion.id, highest)
        lesions = self.result.lesions and [
            lesion.model_copy(update={"id": ids[lesion.id], "satellite_of": ids[lesion.satellite_of or 0] or None})
            for lesion in self.result.lesions
        ]
        result = carried_over(
            earlier, self.result.model_copy(update={"lesions": lesions, "highest_lesion_id": highest})
        )
        renumbered = np.array(list(ids.values()), np.uint16)[self.lesion_map.array]
        measurements = replace(self.measurements, result=result, lesion_map=self.lesion_map.with_array(renumbered))
        return replace(self, measurements=measurements)

    def save(self, out: Path, recipe: Recipe | None = None) -> None:
        """Write the output folder, which may be new or hold a result that no reader has worked on."""
        with locked(out):
            before = read_folder(out)
            refuse_readers_work(before)
            self.write(out, before, recipe)

    def write(self, out: Path, before: Folder | None, recipe: Recipe | None = None, keep_mask: bool = False) -> None:
        """The caller has held the lock since it read `before`. With `keep_mask`, the folder's own mask stays."""
        measured, head = self.measurements, self.head
        volumes = {names.LESION_MAP: self.lesion_map}
        labels = None if keep_mask else self.on_reference(self.segmentation)
        digest = without_margin(labels).digest() if labels else None
        obsolete = () if measured.midlines else names.NEED_REGISTRATION
        with (
            writing(out, self.result, self.key_slices, before, recipe, obsolete, digest) as scratch,
            ThreadPoolExecutor(2) as pool,
        ):
            jobs = [pool.submit(self._store, labels, scratch / names.SEGMENTATION)] if labels else []
            if measured.midlines:
                lines, shifts = midline_maps(measured.midlines, head.brain.grid)
                on_head = resample_labels(self.segmentation, head.brain.grid)
                anatomy = anatomy_map(head.brain, on_head, lines, measured.ventricles, self.registration)
                volumes |= {names.MIDLINE_SHIFT: shifts, names.MIDLINE: lines, names.ANATOMY: anatomy}
                rows = "".join(f"{label},{name}\n" for label, name in anatomy_names(self.segmentation.scheme).items())
                (scratch / names.ANATOMY_LABELS).write_text(f"label,name\n{rows}", encoding="utf-8")
            jobs += [pool.submit(self._place_and_store, volume, scratch / name) for name, volume in volumes.items()]
            self.registration.save(scratch / names.REGISTRATION)
            for job in jobs:
                job.result()

    def on_reference(self, labels: Volume) -> Volume:
        """Head-frame labels on the reference image's grid."""
        return resample_labels(labels.moved(self.head.alignment.head_to_world), self.study.reference.volume.grid, "F")

    def _place_and_store(self, labels: Volume, path: Path) -> None:
        self._store(self.on_reference(labels), path)

    def _store(self, placed: Volume, path: Path) -> None:
        """As the reference's file stores its voxels, with marks in the header that say what the labels tell apart."""
        affine, provenance = self.study.reference.stored_grid.affine, self.result.provenance
        marks = {
            provenance.detail.value: provenance.detail is not Detail.FULL,
            CAVITY_MARK: provenance.cavity,
            "synthetic": provenance.synthetic,
        }
        description = "; ".join([*(mark for mark, holds in marks.items() if holds), f"BTRSuper {NOTICE}"])
        write_volume(Volume(reoriented(placed, affine).array, affine), path, description)
