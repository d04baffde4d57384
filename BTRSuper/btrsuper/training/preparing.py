"""From a study's folder to a case, by way of the examination that `analyze` makes."""

import numpy as np

from btrsuper.anatomy.outlines import Outlines
from btrsuper.formats.labels import LabelMap
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample, resample_labels, sample_at
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Detail
from btrsuper.segmentation.inputs import Channels, Stage
from btrsuper.training.anatomy.lessons import freedom_to_move, way_inward
from btrsuper.training.bounds import Drawn, bounds_of_mask
from btrsuper.training.cases import SEQUENCES, T1C, Case, Surroundings, spread
from btrsuper.training.compartments import depth_below_dura
from btrsuper.training.examples import Example
from btrsuper.training.fields import Field
from btrsuper.workflow.examination import Examination

FLUID_PERCENTILE = 99.5  # of the brain, by its share of ventricle


def examine(example: Example, labels: LabelMap | None) -> Examination:
    """A mask of one label is refused unless the collection says what it outlines."""
    partial = example.collection.drawn in (Drawn.WHOLE, Drawn.ENHANCING) or Detail.WHOLE in (labels or {}).values()
    return Examination(read_study(find_sequences(example.folder), example.mask, labels, binary=partial), device="cpu")


def prepare_cases(example: Example, examination: Examination) -> dict[Stage, Case]:
    head = examination.head
    channels = Channels.of(head.without_gaps(), SEQUENCES)
    around = surroundings(head, channels, examination.outlines, examination.study.reference.synthetic)
    bounds = None
    if example.mask:
        mask = examination.segmentation
        drawn = example.collection.drawn or (Drawn.WHOLE if mask.detail is Detail.WHOLE else Drawn.ALL)
        t1c = channels.volume.array[T1C] if channels.gain[T1C] else None
        bounds = bounds_of_mask(resample_labels(mask, head.brain.grid), drawn, t1c, example.collection.margin_mm)
    return {stage: Case.of(channels, around, bounds, stage) for stage in Stage}


def surroundings(head: Head, channels: Channels, outlines: Outlines, synthetic: bool) -> Surroundings:
    depth = depth_below_dura(head.brain, head.alignment.head_to_template)
    lateral = resample(Volume(outlines.lateral_ventricles, outlines.grid.affine), depth.grid)
    inward = way_inward(lateral)
    freedom = resample(freedom_to_move(resample(head.brain, depth.grid)), inward.grid)
    points = spread(depth.with_array((depth.array > 0) & (resample(outlines.all_ventricles, depth.grid).array < 0.1)))
    in_fluid = lateral.array >= min(np.percentile(lateral.array[depth.array > 0], FLUID_PERCENTILE), 0.99)
    grids = {name: (head.originals.get(name) or image).grid for name, image in head.images.items()}
    return Surroundings(
        Field.of(depth),
        Field.of(inward.with_array(np.concatenate([inward.array, freedom.array[None]]))),
        points,
        sample_at(depth, points),
        np.median(resample(channels.volume, depth.grid).array[: len(SEQUENCES), in_fluid], axis=1),
        max(float(grid.spacing_mm.max()) for grid in grids.values()),
        np.stack([_stack(grids[name]) if head.originals.get(name) else np.zeros(5) for name in SEQUENCES]),
        head.alignment.head_to_template,
        synthetic,
    )


def _stack(grid: Grid) -> np.ndarray:
    """A scan's slices lie across its coarsest axis, or across the most upright one if its voxels are nearly cubes."""
    thick = grid.spacing_mm.max() > 1.5 * grid.spacing_mm.min()
    axis = int(np.argmax(grid.spacing_mm if thick else np.abs(grid.affine[2, :3])))
    return np.append(np.linalg.inv(grid.affine)[axis], grid.shape[axis])
