"""Which scene a patch shows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from btrsuper.segmentation.inputs import BRAIN
from btrsuper.training.bounds import WHOLE
from btrsuper.training.cases import T1, T1C, Case
from btrsuper.training.scenes import fluids, tumours
from btrsuper.training.scenes.canvas import Canvas
from btrsuper.training.scenes.specimens import Specimens
from btrsuper.training.scenes.studio import Studio

ON_TUMOUR = 0.8  # the share of plain patches that are centred near a lesion
IN_HEALTHY_HEAD = 0.8  # of the painted lesions, where the case has a sound hemisphere
SWOLLEN = 0.06  # of the other scenes


def plain(studio: Studio) -> Canvas:
    rng, truth = studio.rng, studio.case.truth
    regions = [points for points in truth.points_mm if len(points)] if truth and not studio.healthy else []
    if regions and rng.random() < ON_TUMOUR:
        return studio.canvas(rng.choice(regions[rng.integers(len(regions))]))
    return studio.canvas(rng.choice(studio.case.head.points_mm))


def simulated(studio: Studio, donor: Callable[[], Case] | None, specimens: Specimens | None) -> Canvas:
    """One of the scenes that the case can hold."""
    rng, case = studio.rng, studio.case
    assert case.truth
    studio = replace(studio, swollen=rng.random() < SWOLLEN)
    sound = replace(studio, healthy=bool(case.truth.sound_side and len(case.truth.points_mm[WHOLE])))
    host = sound if rng.random() < IN_HEALTHY_HEAD else studio
    either = sound if rng.random() < 0.3 else studio
    scenes: list[tuple[float, Callable[[], Canvas]]] = [
        (1.0 * sound.healthy, lambda: plain(sound)),
        (1.2, lambda: plain(replace(either, swollen=True))),
        (2.0 * bool(case.gain[T1C]), lambda: tumours.meningioma(host, specimens)),
        (2.0 * bool(case.gain[T1C]), lambda: tumours.metastases(host)),
        (2.2, lambda: fluids.cavity(either)),
        (1.0 * fluids.has_tumour(studio), lambda: fluids.cyst(studio)),
        (0.7 * bool(case.gain[T1]), lambda: fluids.haemorrhage(either)),
    ]
    if donor:
        scenes.append((2.0, lambda: tumours.graft(host, donor())))
    weights = np.array([weight for weight, _ in scenes])
    return scenes[rng.choice(len(scenes), p=weights / weights.sum())][1]()


def fade(canvas: Canvas, most: float) -> None:
    """Part of the lesion takes on up to this share of the look of the same place in the other hemisphere."""
    other = canvas.case.images.at(canvas.source_mm * canvas.tensor([-1, 1, 1]))
    lesion = (1.5 * canvas.blurred(canvas.bounds[WHOLE], 1.5)).clamp(max=1) * canvas.brain * other[BRAIN]
    strength = most * torch.sigmoid(2 * canvas.noise(35)[0] + canvas.rng.uniform(-1, 3))
    canvas.images = canvas.images.lerp(other[:BRAIN], lesion * strength)
