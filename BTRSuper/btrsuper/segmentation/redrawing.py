"""A segmentation redrawn around a click that says "this is tumour" or "this is not"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from btrsuper.imaging.resampling import as_tensor, coordinates, resample, sample_at
from btrsuper.imaging.shapes import NEIGHBOURS_26
from btrsuper.imaging.volume import Box, Grid, Volume
from btrsuper.preparation.head import Head
from btrsuper.schema.labels import Region
from btrsuper.schema.terms import Detail, Tissue
from btrsuper.segmentation.hints import hint_channels
from btrsuper.segmentation.inputs import Channels, Stage
from btrsuper.segmentation.prediction import CONTEXT_MM, FINE_SHARE, Pass, divided
from btrsuper.segmentation.weights import Weights

REACH_MM = 64.0  # from the click, along each axis
MOST_FINE_ML = 700.0  # of the box that is redrawn at 1 mm; a larger change is drawn at 2 mm alone
LARGE_ML, LARGE_FINE_SHARE = 64.0, 0.5  # in a box this large the coarse network, which sees more, has an equal say
NEAR_MM = 3.0  # a change must come this near the click
# The network's agreement with the click must pass this, or else this share of what it is at the click.
AGREED, RELUCTANT = 0.5, 0.5
FAR, FADING_MM = 0.6, 30.0  # and from this far from the click on, it must pass that
LEAST_AGREED = 0.02  # where it is less, only the voxels within NEAR_MM change
IN_THE_HEART = 0.7  # of the depth of a lesion's deepest point
LEFT_OVER = 0.5  # a piece of a lesion that is smaller than this share of what a click took from it goes too


@dataclass(frozen=True)
class Click:
    """`point_mm` is in the head frame."""

    point_mm: np.ndarray
    tumour: bool


class Redrawer:
    """Both networks, ready for any click in one head. `detail` is how far its labels divide a tumour."""

    def __init__(self, head: Head, weights: Weights, detail: Detail, device: torch.device) -> None:
        channels = Channels.of(head, weights.signature.inputs)
        self.passes = {stage: Pass(weights.networks[stage], stage, channels, device) for stage in Stage}
        self.head, self.thresholds, self.detail = head, weights.thresholds, detail
        self.region = Region.CORE if detail is Detail.CORE else Region.WHOLE

    def __call__(self, labels: np.ndarray, click: Click, earlier: Sequence[Click] = ()) -> np.ndarray:
        """Labels on the head's grid. Only one connected piece changes, and it reaches the click."""
        brain, alignment = self.head.brain, self.head.alignment
        outline = brain.with_array((labels > 0) & (labels != Tissue.CAVITY))
        low_mm = np.maximum(click.point_mm - REACH_MM, alignment.low_mm).round()
        high_mm = np.minimum(click.point_mm + REACH_MM, alignment.high_mm).round()
        coarse = self._opinion(Stage.COARSE, low_mm, high_mm, outline, click)
        if not click.tumour and self._doubted(coarse, click) and (lesion := _lesion_around(outline, click)) is not None:
            affirmed = np.array([each.point_mm for each in earlier if each.tumour]).reshape(-1, 3)
            if not sample_at(outline.with_array(lesion), affirmed).any():
                return labels * ~lesion
        rough = self._change(coarse, resample(outline, coarse.grid).array > 0.5, click)
        points = np.vstack([coarse.with_array(rough).points_mm(), click.point_mm])
        low_mm, high_mm = (points.min(axis=0) - CONTEXT_MM).round(), (points.max(axis=0) + CONTEXT_MM).round()

        box = brain.grid.box_around(np.stack([low_mm, high_mm]))
        likely = resample(coarse, brain.grid.cropped(box), padding="border")
        if (box_ml := np.prod(high_mm - low_mm) / 1000) <= MOST_FINE_ML:
            context_mm = np.maximum(48 - (high_mm - low_mm), 0) // 2
            fine = self._opinion(Stage.FINE, low_mm - context_mm, high_mm + context_mm, outline, click)
            share = FINE_SHARE if box_ml < LARGE_ML else LARGE_FINE_SHARE
            likely = likely.with_array(
                share * resample(fine, likely.grid, padding="border").array + (1 - share) * likely.array
            )
        change = self._change(likely, outline.array[box], click) & brain.array[box]
        opposed = [
            each.point_mm for each in earlier if each.tumour != click.tumour and likely.grid.holds(each.point_mm)
        ]
        for point_mm in opposed:  # each keeps what is nearer to it
            change &= _distances_mm(likely.grid, click.point_mm) < _distances_mm(likely.grid, point_mm)
        if click.tumour:
            return self._added(labels, box, change, likely)
        return _removed(labels, box, change, 0 if opposed else LEFT_OVER)

    def _opinion(self, stage: Stage, low_mm: np.ndarray, high_mm: np.ndarray, outline: Volume, click: Click) -> Volume:
        def hints(grid: Grid) -> Tensor:
            sign = torch.tensor(1.0 if click.tumour else -1.0)
            shown = as_tensor(resample(outline, grid).array > 0.5)
            return hint_channels(shown, coordinates(grid), [(as_tensor(click.point_mm), sign)])

        # Every click is seen as if it were on the right, so that a mirrored head gets the mirrored answer.
        return self.passes[stage].hinted(low_mm, high_mm, hints, mirror=bool(click.point_mm[0] < 0))

    def _probability(self, likely: Volume) -> Volume:
        return likely.with_array(likely.array[list(self.passes[Stage.FINE].regions).index(self.region)])

    def _doubted(self, likely: Volume, click: Click) -> bool:
        """Whether the network still takes a point for tumour that the reader says is none."""
        return bool(sample_at(self._probability(likely), click.point_mm[None])[0] > AGREED)

    def _change(self, likely: Volume, outline: np.ndarray, click: Click) -> np.ndarray:
        """The voxels that go over to the click's side."""
        probability = self._probability(likely).array
        open_to_change = outline != click.tumour
        agreement = (probability if click.tumour else 1 - probability) * open_to_change
        away_mm = _distances_mm(likely.grid, click.point_mm)
        near = away_mm <= NEAR_MM
        if (at_click := agreement[near].max(initial=0)) < LEAST_AGREED:
            return near & open_to_change
        pieces, _ = ndimage.label(
            agreement > np.interp(away_mm, (0, FADING_MM), (min(AGREED, RELUCTANT * at_click), FAR))
        )
        return np.isin(pieces, np.unique(pieces[near & (pieces > 0)]))

    def _added(self, labels: np.ndarray, box: Box, change: np.ndarray, likely: Volume) -> np.ndarray:
        regions = dict(zip(self.passes[Stage.FINE].regions, likely.array, strict=True))
        parts = divided(likely.with_array(change), regions, self.thresholds)
        if self.detail is Detail.WHOLE:
            parts = {Tissue.EDEMA: change}
        elif self.detail is Detail.CORE:
            enhances = regions[Region.ENHANCING] > self.thresholds.enhancing * regions[Region.CORE]
            parts = {Tissue.NECROSIS: change, Tissue.ENHANCING: change & enhances}
        redrawn = labels.copy()
        for tissue, mask in parts.items():
            redrawn[box][mask] = tissue
        return redrawn


def _distances_mm(grid: Grid, point_mm: np.ndarray) -> np.ndarray:
    return (coordinates(grid) - as_tensor(point_mm)).norm(dim=-1).numpy()


def _lesion_around(outline: Volume, click: Click) -> np.ndarray | None:
    """The piece in whose heart the click lies. The reader then denies all of it, and has the last word."""
    at = tuple(np.rint(outline.grid.to_index(click.point_mm)).astype(int).clip(0, np.subtract(outline.grid.shape, 1)))
    if not outline.array[at]:
        return None
    pieces, _ = ndimage.label(outline.array, NEIGHBOURS_26)
    piece = outline.with_array(pieces == pieces[at])
    around = piece.tight(1)
    depth_mm = around.with_array(ndimage.distance_transform_edt(around.array, around.grid.spacing_mm))
    in_heart = sample_at(depth_mm, click.point_mm[None])[0] >= IN_THE_HEART * depth_mm.array.max()
    return piece.array if in_heart else None


def _removed(labels: np.ndarray, box: Box, change: np.ndarray, crumb_share: float) -> np.ndarray:
    """With the crumbs that the change leaves behind, up to that share of its size."""
    redrawn = labels.copy()
    redrawn[box][change] = Tissue.BACKGROUND
    pieces, _ = ndimage.label(redrawn[box], NEIGHBOURS_26)
    crumb = np.bincount(pieces.ravel()) < crumb_share * np.count_nonzero(change)
    beside = np.unique(pieces[ndimage.binary_dilation(change, NEIGHBOURS_26)])
    faces = np.concatenate([np.take(pieces, (0, -1), axis).ravel() for axis in range(3)])
    redrawn[box][np.isin(pieces, np.setdiff1d(beside[crumb[beside]], faces))] = Tissue.BACKGROUND
    return redrawn
