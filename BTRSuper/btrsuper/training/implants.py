"""Whole studies with simulated meningiomas and metastases, for want of real ones with masks."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.random import Generator

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.formats.labels import LabelMap
from btrsuper.imaging.volume import Volume
from btrsuper.schema import terms
from btrsuper.schema.terms import Tissue
from btrsuper.segmentation.inputs import Stage
from btrsuper.simulation.simulator import write_synthetic_study
from btrsuper.training.bounds import CORE, ENHANCING, MOST, WHOLE
from btrsuper.training.cases import SEQUENCES, Case
from btrsuper.training.dictation import dictate
from btrsuper.training.examples import REPORT, find_examples
from btrsuper.training.preparing import examine, prepare_cases
from btrsuper.training.scenes import tumours
from btrsuper.training.scenes.specimens import Specimens, read_specimens
from btrsuper.training.scenes.studio import Studio

MEAN_SIGNAL = 1000
MOST_LEFT_OVER_ML = 0.02  # of a host's own tumour in the hemisphere that is kept


class Kind(StrEnum):
    TUMOUR_FREE = "tumour-free"
    MENINGIOMA = "meningioma"
    METASTASES = "metastases"


def simulate_studies(
    root: Path,
    out: Path,
    seed: int = 0,
    labels: LabelMap | None = None,
    meningiomas: Sequence[Path] = (),
    progress: Callable[[str], None] = lambda message: None,
) -> int:
    """Write OUT/<kind>/<kind>-<number> with mask and report from each study that has a sound hemisphere; count them."""
    examples = [example for example in find_examples([root]) if example.mask]
    if any((out / kind).exists() for kind in Kind):
        raise InputError(f"{out} already holds simulated studies; choose another output folder.")
    hosts, specimens = 0, read_specimens(meningiomas) if meningiomas else None
    for number, example in enumerate(examples):
        progress(f"Study {number + 1} of {len(examples)}")
        examination = examine(example, labels)
        case, to_world = prepare_cases(example, examination)[Stage.FINE], examination.head.alignment.head_to_world
        if not (case.gain.all() and _has_sound_half(case)):
            continue
        hosts += 1
        for index, kind in enumerate(Kind):
            rng = np.random.default_rng([seed, number, index])
            images, truth = implant(case, kind, specimens, rng)
            folder = out / kind / f"{kind}-{seed}-{number:04}"
            images = {name: image.moved(to_world) for name, image in images.items()}
            write_synthetic_study(images, truth.moved(to_world), folder)
            with staged(folder) as scratch:
                (scratch / REPORT).write_text(dictate(truth, case.head, kind is Kind.MENINGIOMA, rng), encoding="utf-8")
    if not hosts:
        raise InputError(f"{root} has no study with four sequences, a mask and a hemisphere free of tumour; add one.")
    return hosts * len(Kind)


def _has_sound_half(case: Case) -> bool:
    assert case.truth
    tumour = case.truth.bounds.volume
    rightward = tumour.with_array(tumour.array[MOST + WHOLE] > 0.5).points_mm()[:, 0]
    left_over_ml = np.count_nonzero(rightward * case.truth.sound_side >= 0) * tumour.grid.voxel_ml
    return bool(case.truth.sound_side and left_over_ml <= MOST_LEFT_OVER_ML)


def implant(
    case: Case, kind: Kind, specimens: Specimens | None, rng: Generator
) -> tuple[dict[terms.Sequence, Volume], Volume]:
    """The sound hemisphere and its mirror image with lesions of this kind, and their true segmentation."""
    grid = case.images.grid
    studio = Studio(case, Stage.FINE, 0, rng, healthy=True, grid=grid)
    if kind is Kind.MENINGIOMA:
        canvas = tumours.meningioma(studio, specimens)
    else:
        canvas = tumours.metastases(studio) if kind is Kind.METASTASES else studio.canvas(np.zeros(3))
    brain, inside = canvas.brain.numpy() > 0.5, canvas.bounds.numpy() > 0.5
    arrays = (MEAN_SIGNAL * canvas.images / canvas.brain.clamp(min=0.5)).clamp(1, 30_000).numpy() * brain
    images = {name: Volume(array.astype(np.int16), grid.affine) for name, array in zip(SEQUENCES, arrays, strict=True)}
    truth = np.select(list(inside[[ENHANCING, CORE, WHOLE]]), [Tissue.ENHANCING, Tissue.NECROSIS, Tissue.EDEMA])
    return images, Volume((truth * brain).astype(np.uint8), grid.affine)
