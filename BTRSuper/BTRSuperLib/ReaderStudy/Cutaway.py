"""The brain in 3D: its surface, cut off at an axial slice and painted with a sequence. It needs no graphics card."""

import numpy as np
import vtk
from scipy import ndimage
from vtk.util import numpy_support

from btrsuper.imaging.volume import Grid, Volume
from BTRSuperLib.Scene.Geometry import fillImage

SIGNAL = "Signal"
SPACING_MM, MARGIN_MM, BLUR_MM = 1.5, 8, 2.5
INSIDE = 0.88  # of the blurred outline: about 3 mm in, where gyri show and the dura does not


class Cutaway:
    def __init__(self, image: Volume, bounds: np.ndarray) -> None:
        """The brain is where `image` has signal."""
        self._grid = Grid.spanning(bounds[0] - MARGIN_MM, bounds[1] + MARGIN_MM, SPACING_MM)
        toImage = np.linalg.inv(image.affine) @ self._grid.affine
        brain = ndimage.affine_transform(image.array != 0, toImage, 0, self._grid.shape, np.float32, order=0)
        self._depthMm = 4 * BLUR_MM * (ndimage.gaussian_filter(brain, BLUR_MM / SPACING_MM, truncate=3) - INSIDE)

    def below(self, heightMm: float) -> "vtk.vtkPolyData":
        depthMm = np.minimum(self._depthMm, (heightMm - self._grid.axis_mm(2)).astype(np.float32))
        field, contour = fillImage(vtk.vtkImageData(), depthMm), vtk.vtkFlyingEdges3D()
        field.SetSpacing(*self._grid.spacing_mm)
        field.SetOrigin(*self._grid.affine[:3, 3])
        contour.SetInputData(field)
        contour.SetValue(0, 0)
        contour.Update()
        return contour.GetOutput()


def painted(surface: "vtk.vtkPolyData", image: Volume) -> "vtk.vtkPolyData":
    copy = vtk.vtkPolyData()
    copy.ShallowCopy(surface)
    if surface.GetNumberOfPoints():
        indices = image.grid.to_index(numpy_support.vtk_to_numpy(surface.GetPoints().GetData()))
        signal = numpy_support.numpy_to_vtk(ndimage.map_coordinates(image.array, indices.T, np.float32, order=1), True)
        signal.SetName(SIGNAL)
        copy.GetPointData().SetScalars(signal)
    return copy
