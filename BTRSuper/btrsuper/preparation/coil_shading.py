"""Strong shading, as of a scan without coil normalisation, divided out before any other step sees the scan."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from btrsuper.formats.study import Study
from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_matrix, resample, shrink
from btrsuper.imaging.shapes import enclosed_by
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.coil_profile import Profile, fit_profile
from btrsuper.preparation.extraction import find_brain
from btrsuper.schema.terms import Scan, Sequence

STRONG = 1.7  # in a profile's strength; a diffuse tumour has raised a training scan's to 1.63
SUSPECT = 1.5  # the same in the depth of a head, from which its brain is looked for to make sure
COARSE_MM, FINE_MM, BLUR_MM = 6.0, 4.0, 1.5
LEAST_ML = 200  # of brain, to fit a profile to
SKIN_SHARE = 0.12  # of the brightest signal
SKULL_MM, VAULT_MM = 22, 120  # what lies this far under the skin, and at most this far below the crown, is mostly brain


def evenly_lit(study: Study, signals: Mapping[Scan, Volume | None]) -> Study:
    """`signals` has the brain of each scan whose skull is off. A scan with ordinary shading is left as it is."""
    images = dict(study.images)
    for scan, image in study.images.items():
        if isinstance(scan, Sequence) and (corrected := _corrected(scan, image.volume, signals[scan])):
            images[scan] = replace(image, volume=corrected)
    return replace(study, images=images)


def _corrected(scan: Sequence, image: Volume, brain: Volume | None) -> Volume | None:
    coarse = shrink(image, COARSE_MM, BLUR_MM)
    if brain is None:
        rough = _profile(scan, coarse, _depth_of_head(coarse))
        if rough is None or rough.strength < SUSPECT:
            return None
        brain = find_brain(_divided(image, coarse, rough))
    profile = _profile(scan, coarse, _wholly_inside(brain, coarse))
    if profile is None or profile.strength < STRONG:
        return None
    fine = shrink(image, FINE_MM, BLUR_MM)
    profile = _profile(scan, fine, _wholly_inside(brain, fine), fine=True)
    return _divided(image, fine, profile) if profile else None


def _profile(scan: Sequence, small: Volume, brain: np.ndarray, fine: bool = False) -> Profile | None:
    brain = brain & (small.array > 0)
    if np.count_nonzero(brain) * small.grid.voxel_ml < LEAST_ML:
        return None
    return fit_profile(scan, small, brain, fine)


def _depth_of_head(small: Volume) -> np.ndarray:
    """Found from the scalp, which shading only brightens."""
    head = small.with_array(enclosed_by(small.array > SKIN_SHARE * np.percentile(small.array, 99), least_sides=5))
    deep = ndimage.distance_transform_edt(head.array, small.grid.spacing_mm) > SKULL_MM
    if deep.any():
        crown_mm = head.points_mm()[:, 2].max()
        deep[deep.copy()] = head.with_array(deep).points_mm()[:, 2] > crown_mm - VAULT_MM
    return deep


def _wholly_inside(brain: Volume, small: Volume) -> np.ndarray:
    return resample(shrink(brain, small.grid.spacing_mm.min(), BLUR_MM), small.grid).array > 0.95


def _divided(image: Volume, small: Volume, profile: Profile) -> Volume:
    """`small` was shrunk from the image, so the profile is enlarged one axis at a time."""
    to_small = np.linalg.inv(small.affine) @ image.affine
    matrices = [
        as_tensor(gaussian_matrix(few, 0.7, to_small[axis, axis] * np.arange(many) + to_small[axis, 3]))
        for axis, (few, many) in enumerate(zip(small.grid.shape, image.grid.shape, strict=True))
    ]
    gain = filter_axes(as_tensor(-profile.everywhere()), matrices).exp_().numpy()
    return image.with_array(np.multiply(image.array, gain, dtype=np.float32))
