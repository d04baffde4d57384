"""What the network is shown of a study that has a report. Cues are of the whole scan, and false for a crop."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from btrsuper.imaging.resampling import coordinates
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.language.parsing import Cues
from btrsuper.schema.terms import Side
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.signature import Signature
from btrsuper.training.augmentation import degrade, network_input
from btrsuper.training.cases import Case
from btrsuper.training.pieces import find_pieces
from btrsuper.training.report_losses import View
from btrsuper.training.scenes.studio import Studio
from btrsuper.training.shelf import Entry

SCALES = (1.0, 1.15)
BLOCK_VOXELS, LEAST_VOXELS = 8, 32
CONTEXT_MM = 10


@dataclass(frozen=True)
class Framed:
    """A case, the box of the head frame that its views cover, and the cues that are true of that box."""

    entry: Entry
    low_mm: np.ndarray
    high_mm: np.ndarray
    cues: Cues

    @classmethod
    def whole(cls, entry: Entry, case: Case) -> "Framed":
        assert entry.cues is not None
        return cls(entry, *case.head.box_mm, entry.cues)

    @classmethod
    def around(cls, entry: Entry, tumour: Volume) -> "Framed | None":
        """The largest lesion of `tumour`, if it has one, since a whole brain at 1 mm is ten times the work."""
        pieces, count = find_pieces(tumour.array > 0, tumour.grid.voxel_ml)
        if not count:
            return None
        assert entry.cues is not None
        cues, points = entry.cues, tumour.with_array(pieces == 1).points_mm()
        alone = count == 1 and cues.min_count <= 1  # otherwise, what is reported may lie in another lesion
        present = {name: there for name, there in cues.present.items() if alone or not there}
        cues = cues.model_copy(update={"present": present, "min_count": min(cues.min_count, 1)})
        return cls(entry, points.min(axis=0) - CONTEXT_MM, points.max(axis=0) + CONTEXT_MM, cues)

    def shown(
        self, case: Case, stage: Stage, signature: Signature, complete: bool, rng: Generator
    ) -> tuple[Tensor, Grid]:
        """Mirrored and scaled, but not turned. The grid keeps its place in the head, so sides and sizes stay true."""
        spacing_mm = stage.spacing_mm * rng.uniform(*SCALES)
        blocks = np.ceil((self.high_mm - self.low_mm) / spacing_mm / BLOCK_VOXELS)
        half_mm = (blocks * BLOCK_VOXELS).clip(min=LEAST_VOXELS) * spacing_mm / 2
        placement = np.diag([rng.choice([-1.0, 1.0]), 1, 1, 1])
        placement[:3, 3] = (self.low_mm + self.high_mm) / 2
        grid = Grid.spanning(-half_mm, half_mm, spacing_mm).moved(placement)
        canvas = Studio(case, stage, 0, rng, grid=grid).canvas(placement[:3, 3])
        degrade(canvas, signature.inputs, complete)
        return network_input(canvas, signature.inputs), grid

    def view(self, case: Case, logits: Tensor, grid: Grid, signature: Signature, sized: str) -> View:
        depth_mm = case.depth_on(grid)
        allowed = (depth_mm > 0) & on_side(grid, self.cues.side)
        probabilities = logits.to(torch.float32).contiguous().softmax(0)
        return View(probabilities, grid.spacing_mm, allowed, depth_mm, sized, signature)


def on_side(grid: Grid, side: Side | None) -> np.ndarray:
    """The voxels of a head-frame grid where a lesion of that side may lie."""
    sign = {Side.LEFT: -1, Side.RIGHT: 1}.get(side, 0) if side else 0
    return sign * coordinates(grid).numpy()[..., 0] >= 0
