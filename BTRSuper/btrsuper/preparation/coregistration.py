"""The rigid motion between two scans of one head, by SimpleITK's mutual information."""

import numpy as np
import SimpleITK as sitk

from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.volume import Volume

LEVELS = ((6.0, 40), (2.5, 30))  # voxel size in mm, iterations
SAMPLES = 12_000
BINS = 32
RADIUS_MM = 60.0  # at which a turn and a shift are weighed alike
TURNS_DEGREES = ((0, 0, 0), (25, 0, 0), (-25, 0, 0), (0, 25, 0), (0, -25, 0), (0, 0, 25), (0, 0, -25))


def coregister(fixed: Volume, brain: Volume, moving: Volume, moving_brain: Volume | None = None) -> np.ndarray:
    """The matrix that lays `moving` over `fixed`, judged in and just around the `brain` of `fixed`.

    The search starts where the headers put the two. Given `moving_brain`, it starts instead from the brains' centres
    with several turns, for scans that do not share the scanner's coordinates.
    """
    centre = _centre(brain)
    motions = [sitk.Euler3DTransform(centre.tolist())]
    if moving_brain is not None:
        offset = (_centre(moving_brain) - centre).tolist()
        motions = [sitk.Euler3DTransform(centre.tolist(), *np.radians(turn), offset) for turn in TURNS_DEGREES]
    for spacing_mm, iterations in LEVELS:
        own = shrink(fixed, spacing_mm)
        near = resample(shrink(brain, 4.0, 3.0), own.grid).array > 0.1
        method = _method(own.with_array(near), spacing_mm, iterations)
        images = _image(own), _image(shrink(moving, spacing_mm))
        motions = [min(motions, key=lambda motion: _descend(method, motion, *images))]
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(motions[0].GetMatrix(), (3, 3))
    matrix[:3, 3] = motions[0].TransformPoint((0.0, 0.0, 0.0))
    return np.linalg.inv(matrix)


def _method(region: Volume, spacing_mm: float, iterations: int) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfThreads(1)  # the sum over threads would differ from run to run
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(BINS)
    method.SetMetricFixedMask(sitk.Cast(_image(region) > 0, sitk.sitkUInt8))
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(1.0, SAMPLES / max(int(np.count_nonzero(region.array)), 1)), seed=1)
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(spacing_mm / 2, spacing_mm / 100, iterations, 0.6, 1e-9)
    method.SetOptimizerScales([RADIUS_MM**2] * 3 + [1.0] * 3)
    return method


def _descend(method: sitk.ImageRegistrationMethod, motion: sitk.Transform, *images: sitk.Image) -> float:
    """Improves `motion` in place, and returns its misfit."""
    method.SetInitialTransform(motion, inPlace=True)
    try:
        method.Execute(*images)
    except RuntimeError:  # the images do not overlap from this start
        return np.inf
    return float(method.GetMetricValue())


def _centre(brain: Volume) -> np.ndarray:
    return np.asarray(brain.with_array(brain.array > 0.5).points_mm().mean(axis=0))


def _image(volume: Volume) -> sitk.Image:
    """In RAS, which does no harm while every image is. The brightest voxels would squeeze the rest into few bins."""
    array = volume.array.astype(np.float32)
    image = sitk.GetImageFromArray(np.minimum(array, np.percentile(array, 99.8), dtype=np.float32).T)
    image.SetSpacing(volume.grid.spacing_mm.tolist())
    image.SetDirection((volume.affine[:3, :3] / volume.grid.spacing_mm).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    return image
