"""A study brought into the head frame, which is all that later steps see of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from btrsuper.errors import InputError
from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import antialiased, coordinates, resample, to_sampling
from btrsuper.imaging.volume import Grid, Volume, bounding_box, transform
from btrsuper.preparation.alignment import Alignment, align
from btrsuper.preparation.brain_mask import BRAIN_ML, check_brain_size, refuse_normalised, rough_brain, stripped_signal
from btrsuper.preparation.coil_shading import evenly_lit
from btrsuper.preparation.consistency import in_register, refuse_wrong_sequences
from btrsuper.preparation.contrast import anatomy_image
from btrsuper.preparation.extraction import refine_brain
from btrsuper.preparation.sharpness import is_far_sharper
from btrsuper.preparation.template import template
from btrsuper.schema.result import WHOLE_BRAIN
from btrsuper.schema.terms import T2_WEIGHTED, Modality, Scan, Sequence

MARGIN_MM = 4
WORKING_MM = 1.0  # the voxels on which scans of different grids meet
FEATURELESS = 0.05  # the range of signal in a brain, as a share of its mean
BRAIN_HU = (1, 80)

Motions = Mapping[Scan, np.ndarray]


@dataclass(frozen=True)
class Head:
    """Skull-stripped images and their brain mask on one grid, with head-frame affines.

    A study that came prepared keeps its own voxels, cropped, and has no `originals`. Any other is resampled.
    """

    images: Mapping[Scan, Volume]
    brain: Volume
    reference_sequence: Scan
    alignment: Alignment
    originals: Mapping[Scan, Volume] = field(default_factory=dict)  # as scanned but evenly lit, in the head frame
    motions: Motions = field(default_factory=dict)  # from each scan's own world to the reference's

    @cached_property
    def anatomy_scan(self) -> Scan:
        """The one that the atlas is matched to: the reference, unless that is a blurred T1 beside a sharp T1c."""
        t1, t1c = self.images.get(Sequence.T1), self.images.get(Sequence.T1C)
        if self.reference_sequence is not Sequence.T1 or t1 is None or t1c is None:
            return self.reference_sequence
        return Sequence.T1C if is_far_sharper(t1c, t1) and self.coverage()[Sequence.T1C] >= WHOLE_BRAIN else Sequence.T1

    @cached_property
    def anatomy(self) -> Volume:
        """That scan, with fluid dark."""
        return anatomy_image(self.anatomy_scan, self.images[self.anatomy_scan])

    def coverage(self) -> dict[Scan, float]:
        """The share of the whole brain that each scan shows."""
        if not self.originals:
            steps = np.s_[::3, ::3, ::3]
            brain = self.brain.array[steps]
            return {name: float(np.mean(image.array[steps][brain] != 0)) for name, image in self.images.items()}
        model = template()  # which, unlike the brain mask, goes on where the field of view ends
        points = model.grid.to_mm(6 * np.argwhere(model.array[::6, ::6, ::6]))
        points = transform(np.linalg.inv(self.alignment.head_to_template), points)
        return {name: float(image.grid.holds(points).mean()) for name, image in self.originals.items()}

    def without_gaps(self) -> "Head":
        """For the network: brain outside a scan's field of view looks as it does when that scan is missing."""
        if not self.originals:
            return self
        images = {}
        for name, image in self.images.items():
            seen = image.array > 0
            images[name] = image.with_array(np.where(self.brain.array & ~seen, image.array[seen].mean(), image.array))
        return replace(self, images=images)


def prepare_head(study: Study, alignment: Alignment | None = None, motions: Motions | None = None) -> Head:
    """An `alignment` and `motions` from an earlier run on this study are used as they are."""
    signals = {name: stripped_signal(name, image.volume) for name, image in study.images.items()}
    study = evenly_lit(study, signals)
    stripped = {name: signal for name, signal in signals.items() if signal}
    for name, signal in stripped.items():
        check_brain_size(study.images[name], signal, BRAIN_ML[0] / (1 if name is study.reference_sequence else 2))
        refuse_normalised(study.images[name], study.images[name].volume.array)
    own = signals[study.reference_sequence]
    one_grid = own and len(stripped) == len(signals) and all(s.grid.matches(own.grid) for s in stripped.values())
    if own and one_grid and all(in_register(study, name, stripped) for name in stripped):
        return _as_prepared(study, stripped, alignment)

    from btrsuper.preparation.motion import find_motions  # needs SimpleITK, which is slow to import

    brain = rough_brain(study.reference_sequence, study.reference, own)
    check_brain_size(study.reference, brain)
    return _resampled(study, own, brain, alignment, motions or find_motions(study, brain, signals))


def _as_prepared(study: Study, signals: Mapping[Scan, Volume], alignment: Alignment | None) -> Head:
    """Sequences on one grid, whose brain is wherever they have signal."""
    brain, *others = (signal.array for signal in signals.values())
    for other in others:
        brain = brain | other
    grid = study.reference.volume.grid
    box = bounding_box(brain, MARGIN_MM / grid.spacing_mm)
    cropped = Volume(np.ascontiguousarray(brain[box]), grid.cropped(box).affine)
    images = {
        name: cropped.with_array(image.volume.array[box].astype(np.float32, order="C"))
        for name, image in study.images.items()
    }
    refuse_wrong_sequences(study, images)
    alignment = alignment or _aligned(study, images[study.reference_sequence], cropped)
    to_head = alignment.world_to_head
    moved = {name: image.moved(to_head) for name, image in images.items()}
    return Head(moved, cropped.moved(to_head), study.reference_sequence, alignment)


def _resampled(
    study: Study, signal: Volume | None, rough: Volume, alignment: Alignment | None, motions: Motions
) -> Head:
    """`signal` is the reference's if its skull is off, and `rough` its brain."""
    reference = study.reference_sequence
    if alignment is None:
        coarse = _stripped(study, reference, study.reference.volume, rough.with_array(rough.array > 0.5))
        alignment = _aligned(study, coarse, coarse.with_array(coarse.array > 0))
        # The network outlines a brain in nearly anything, so its word alone does not make a head.
        inside = coarse.array[coarse.array > 0]
        if not signal and (alignment.fault or np.ptp(np.percentile(inside, [5, 95])) < FEATURELESS * inside.mean()):
            raise not_a_head(study)
    grid, to_head = alignment.grid(WORKING_MM), alignment.world_to_head
    originals = {name: image.volume.moved(to_head @ motions[name]) for name, image in study.images.items()}

    outline = (signal or rough).moved(to_head)
    if not signal and reference is not Modality.CT:
        witness = next((originals[name] for name in T2_WEIGHTED if name in originals and name is not reference), None)
        outline = refine_brain(originals[reference], witness)
    inside = resample(antialiased(outline, WORKING_MM), grid).array > 0.5
    brain = Volume(inside & _field_of_view(originals[reference].grid, grid), grid.affine)
    check_brain_size(study.reference, brain)
    brain = brain.tight(MARGIN_MM / WORKING_MM)
    brain = brain.with_array(np.ascontiguousarray(brain.array))
    images = {name: _stripped(study, name, image, brain) for name, image in originals.items()}
    refuse_wrong_sequences(study, images)
    return Head(images, brain, reference, alignment, originals, motions)


def _stripped(study: Study, name: Scan, image: Volume, brain: Volume) -> Volume:
    """The image on the brain's grid: unshaded, and 0 outside the brain and outside its own field of view."""
    from btrsuper.preparation.shading import unshaded

    seen = brain.array & _field_of_view(image.grid, brain.grid)
    if name is Modality.CT:  # bone would bleed into the brain beside it
        image = image.with_array(np.clip(image.array, *BRAIN_HU))
    values = resample(antialiased(image, brain.grid.spacing_mm.min()), brain.grid, padding="border").array * seen
    refuse_normalised(study.images[name], values)
    check_brain_size(study.images[name], brain.with_array(values > 0), BRAIN_ML[0] / 2)
    stripped = brain.with_array(values.clip(min=0))
    return stripped if name is Modality.CT else unshaded(stripped)


def _field_of_view(scanned: Grid, grid: Grid) -> np.ndarray:
    return (coordinates(grid.moved(to_sampling(scanned))).abs().amax(dim=-1) <= 1).numpy()


def _aligned(study: Study, image: Volume, brain: Volume) -> Alignment:
    try:
        return align(anatomy_image(study.reference_sequence, image), brain, study.reference_sequence)
    except np.linalg.LinAlgError as error:
        raise not_a_head(study) from error


def not_a_head(study: Study) -> InputError:
    scan = study.reference_sequence
    return InputError(
        f"{study.reference} does not look like a {scan.title_case} of a whole head; check the file and its orientation."
    )
