"""The template laid over the patient, with the tumour left out of the match, and whether that can be trusted."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from btrsuper.anatomy.deformation import Level, deform, jacobian
from btrsuper.anatomy.outlines import Outlines
from btrsuper.anatomy.steering import Corridor, Disagreement, compare
from btrsuper.imaging.resampling import (
    as_tensor,
    coordinates,
    filter_axes,
    resample,
    resample_labels,
    sample,
    shrink,
    to_sampling,
)
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.alignment import Alignment
from btrsuper.preparation.contrast import template_like
from btrsuper.preparation.head import Head, Motions
from btrsuper.schema.migrations import Content, migrated, newest_format
from btrsuper.schema.terms import CORE, SCANS, Modality, Scan, Sequence

MIGRATIONS = (lambda saved: saved | {"witnessed": False},)  # format 1 has nothing from the anatomy network
SCHEDULE = ((8.0, 25), (4.0, 50), (2.0, 16))  # voxel size in mm, iterations
# Of each level's corridor. Only on T1 is the registration the more precise of the two.
T1_SLACKS_MM, SLACKS_MM = (0.75, 1.0, 1.5), (0.5, 0.5, 0.75)
BESIDE_MM = 5.0
# 82 real T1 scans reach at least 0.66; T2 and FLAIR given as T1 stay under 0.58.
MIN_CORRELATION = {Sequence.T1: 0.6, Sequence.T1C: 0.3, Sequence.T2: 0.55, Sequence.FLAIR: 0.25, Modality.CT: 0.35}
SWOLLEN_ML, SWOLLEN_SHARE = 120, 0.65  # with lateral ventricles so large, this share of that correlation will do
NO_HEAD_SHARE = 0.5  # of the least correlation; a ball of noise given as T1 reaches 0.23
# With fewer landmarks than T1 has, a supple field fits one ventricle of the template into the other of the patient.
_STIFF = {"fluid": 3.0, "elastic": 0.9, "flat_variance": 1e-2}
STIFFNESS = {Sequence.T1C: _STIFF, Sequence.FLAIR: _STIFF, Modality.CT: {"fluid": 3.0, "elastic": 0.7}}
INTERIOR_MM = 4.0  # the blur that tells the brain's interior from its outline, which any blob would match


@dataclass(frozen=True, eq=False)
class Registration:
    """A point x of the head frame lies at head_to_template · (x + displacement(x)) in the template."""

    alignment: Alignment
    displacement: Volume
    correlation: float
    min_jacobian: float
    scan: Scan = Sequence.T1  # the one that was registered
    motions: Motions = field(default_factory=dict)  # of the others onto it, kept so that they need not be found again
    # From the anatomy network; None if it had no part in this registration.
    disagreement: Disagreement | None = None
    ventricles: Volume | None = None  # as `Outlines.ventricles`

    @property
    def failure(self) -> str | None:
        """Why nothing may be measured with this registration, or None if it is sound."""
        if fault := self.alignment.fault:
            return f"the atlas registration failed: {fault}"
        if not self.correlation >= MIN_CORRELATION[self.scan] * (SWOLLEN_SHARE if self.swollen else 1):
            return f"the atlas registration failed: the image does not match a {self.scan.title_case} of a brain"
        if not self.min_jacobian > 0:
            return "the atlas registration failed: the deformation folds"
        return None

    @property
    def swollen(self) -> bool:
        """Whether the lateral ventricles are so large that no template can match the head well."""
        ventricles = self.ventricles
        return bool(ventricles and ventricles.array[0].sum() / 100 * ventricles.grid.voxel_ml >= SWOLLEN_ML)

    @property
    def found_a_head(self) -> bool:
        return self.correlation >= NO_HEAD_SHARE * MIN_CORRELATION[self.scan]

    def to_template(self, where: Grid | np.ndarray) -> np.ndarray:
        """Template millimetres, shaped (..., 3), of head-frame points or of the voxels of a grid along its axes."""
        own, linear = self.displacement.grid, torch.nn.functional.linear
        to_field, to_template = as_tensor(to_sampling(own)), as_tensor(self.alignment.head_to_template)
        displacement = as_tensor(self.displacement.array)
        if isinstance(where, Grid):  # the interpolation is then separable
            points = coordinates(where)
            moved = filter_axes(displacement, [_linear(own.axis_mm(axis), where.axis_mm(axis)) for axis in range(3)])
        else:
            points = as_tensor(where)
            moved = sample(displacement, linear(points, to_field[:3, :3], to_field[:3, 3]), padding="border")
        return linear(points + moved.movedim(0, -1), to_template[:3, :3], to_template[:3, 3]).numpy()

    def midline_x_mm(self, grid: Grid) -> np.ndarray:
        """Over a grid's (y, z): where each left-to-right line passes template x = 0.

        It is found as the length of the line that lies in the left hemisphere. That is the root if there is one, and
        is still defined, and symmetric, if the surface overhangs.
        """
        template_x = self.to_template(grid)[..., 0]
        low, high = np.minimum(template_x[:-1], template_x[1:]), np.maximum(template_x[:-1], template_x[1:])
        steps_in_left = np.clip(-low / np.maximum(high - low, 1e-6), 0, 1).sum(axis=0, dtype=np.float64)
        return grid.axis_mm(0)[0] + grid.spacing_mm[0] * steps_in_left

    def save(self, path: Path) -> None:
        witness: Content = {"witnessed": False}
        if self.disagreement and self.ventricles:
            witness = {"witnessed": True, "ventricles": self.ventricles.array}
            witness |= {"ventricles_affine": self.ventricles.affine, **vars(self.disagreement)}
        np.savez(
            path,
            format=newest_format(MIGRATIONS),
            displacement_mm=self.displacement.array,
            displacement_affine=self.displacement.affine,
            correlation=self.correlation,
            min_jacobian=self.min_jacobian,
            scan=self.scan.value,
            moved=[name.value for name in self.motions],
            motions=list(self.motions.values()),
            **vars(self.alignment),
            **witness,
        )

    @classmethod
    def load(cls, path: Path) -> "Registration":
        with np.load(path) as file:
            saved = migrated({name: file[name][()] for name in file}, MIGRATIONS, path)
        alignment = Alignment(**{name: saved[name] for name in Alignment.__dataclass_fields__})
        displacement = Volume(saved["displacement_mm"], saved["displacement_affine"])
        motions = {SCANS[name]: motion for name, motion in zip(saved["moved"], saved["motions"], strict=True)}
        quality = float(saved["correlation"]), float(saved["min_jacobian"])
        registration = cls(alignment, displacement, *quality, SCANS[str(saved["scan"])], motions)
        if not saved["witnessed"]:
            return registration
        return replace(
            registration,
            disagreement=Disagreement(**{name: saved[name] for name in Disagreement.__dataclass_fields__}),
            ventricles=Volume(saved["ventricles"], saved["ventricles_affine"]),
        )


def register(head: Head, segmentation: Volume, outlines: Outlines, device: torch.device) -> Registration:
    """`segmentation` lies on the head's own grid. Its core has no counterpart in the template, so it does not pull.

    The coarse levels are held close to the anatomy network's midline, so that they cannot follow a wrong edge. The
    finest has room to correct it. No decision is taken on the way, so a slight change of the mask changes little.
    """
    segmentation = segmentation.with_array(segmentation.array * ~_beside_midline(outlines, segmentation.grid))
    slacks = T1_SLACKS_MM if head.anatomy_scan is Sequence.T1 else SLACKS_MM
    levels = [
        replace(level, constraint=Corridor(outlines, slack, level.grid, head.alignment.head_to_template, device))
        for level, slack in zip(_levels(head), slacks, strict=True)
    ]
    final = _fit(head, segmentation, levels, device)
    disagreement = compare(final.midline_x_mm(outlines.grid), outlines)
    return replace(final, disagreement=disagreement, ventricles=outlines.ventricles)


def _beside_midline(outlines: Outlines, grid: Grid) -> np.ndarray:
    """What always takes part in the match. A mask drawn a little generously would hide a thin, displaced septum."""
    beside = np.abs(outlines.grid.axis_mm(0)[:, None, None] - outlines.midline_x_mm) <= BESIDE_MM
    return resample_labels(Volume(beside, outlines.grid.affine), grid).array


def register_unaided(head: Head, segmentation: Volume, device: torch.device) -> Registration:
    """By the image alone. The anatomy network learns from this, so this cannot need it."""
    return _fit(head, segmentation, _levels(head), device)


def _levels(head: Head) -> list[Level]:
    stiffness: dict[str, Any] = STIFFNESS.get(head.anatomy_scan, {})
    return [Level(head.alignment.grid(spacing_mm), steps, **stiffness) for spacing_mm, steps in SCHEDULE]


def _fit(head: Head, segmentation: Volume, levels: list[Level], device: torch.device) -> Registration:
    normal = head.brain.array & (segmentation.array == 0)
    weight = segmentation.with_array(~np.isin(segmentation.array, CORE))
    model = template_like(head.anatomy_scan)
    moving = _levelled(model, model.array > 0).moved(np.linalg.inv(head.alignment.head_to_template))
    displacement, correlation = deform(_levelled(head.anatomy, normal), weight, moving, levels, device)

    grid = displacement.grid
    interior = resample(shrink(head.brain.with_array(normal), INTERIOR_MM, INTERIOR_MM), grid).array > 0.97
    agreement = float(correlation.array[interior].mean()) if interior.any() else 0.0
    least = float(jacobian(as_tensor(displacement.array), grid.spacing_mm[0]).min())
    return Registration(head.alignment, displacement, agreement, least, head.anatomy_scan, head.motions)


def _linear(known: np.ndarray, wanted: np.ndarray) -> torch.Tensor:
    """The matrix that interpolates between two sets of positions on a line."""
    return as_tensor(np.stack([np.interp(wanted, known, unit) for unit in np.eye(len(known))], axis=1))


def _levelled(image: Volume, normal: np.ndarray) -> Volume:
    """White matter at about 1, with fat and contrast agent capped just above it."""
    white = np.percentile(image.array[normal], 80) if normal.any() else 1.0
    return image.with_array(np.clip(image.array / np.float32(white), 0, 1.2))
