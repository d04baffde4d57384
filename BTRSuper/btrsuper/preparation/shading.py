"""The slow shading that receive coils leave, removed by SimpleITK's N4."""

import numpy as np
import SimpleITK as sitk

from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.volume import Volume

SPACING_MM = 6.0
ITERATIONS = [30]  # one level, so the field is a single cubic and too stiff to flatten a tumour


def unshaded(image: Volume) -> Volume:
    """`image` is 0 outside the brain."""
    small, inside = shrink(image, SPACING_MM, 1.5), shrink(image.with_array(image.array > 0), SPACING_MM, 1.5)
    values = sitk.GetImageFromArray(small.array)
    corrector = sitk.N4BiasFieldCorrectionImageFilter()
    corrector.SetNumberOfWorkUnits(1)
    corrector.SetMaximumNumberOfIterations(ITERATIONS)
    corrector.Execute(values, sitk.GetImageFromArray((inside.array > 0.95).astype(np.uint8)))
    shading = sitk.GetArrayFromImage(corrector.GetLogBiasFieldAsImage(values))
    gain = small.with_array(np.exp(np.median(shading[inside.array > 0.5]) - shading))
    return image.with_array(image.array * resample(gain, image.grid, padding="border").array)
