"""From volume nodes to the engine's world RAS volumes, parent transforms included."""

from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

import slicer
from btrsuper.errors import InputError
from btrsuper.imaging.volume import Grid, Volume
from BTRSuperLib.Scene.Nodes import Node

THIN_SLICE_MM = 2.0


def asArray(matrix: Any) -> np.ndarray:
    return np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])


def asMatrix(array: np.ndarray) -> Any:
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def imageVolume(image: Any, ijkToRas: Any) -> Volume:
    """A view of a VTK image, indexed I, J, K."""
    extent = image.GetExtent()
    box = tuple(slice(extent[2 * axis], extent[2 * axis + 1] + 1) for axis in range(3))
    grid = Grid(image.GetDimensions(), asArray(ijkToRas)).cropped(box)
    return Volume(
        numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(grid.shape[::-1]).T, grid.affine
    )


def fillImage(image: Any, array: np.ndarray, start: tuple[int, ...] = (0, 0, 0)) -> Any:
    """Give a VTK image a copy of an array that is indexed I, J, K."""
    image.SetExtent(
        [int(end) for first, size in zip(start, array.shape, strict=True) for end in (first, first + size - 1)]
    )
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.ravel(order="F"), deep=True))
    return image


def orientedImage(array: np.ndarray, start: tuple[int, ...], affine: np.ndarray) -> Any:
    image = fillImage(slicer.vtkOrientedImageData(), array, start)
    image.SetGeometryFromImageToWorldMatrix(asMatrix(affine))
    return image


def localVolume(node: Node) -> Volume:
    """The node's own voxels, not copied, before any parent transform."""
    image = node.GetImageData()
    if not image or not image.GetPointData().GetScalars() or not image.GetNumberOfPoints():
        raise InputError(f"“{node.GetName()}” holds no image; choose another volume.")
    if image.GetNumberOfScalarComponents() != 1:
        raise InputError(f"“{node.GetName()}” does not hold one grey value per voxel; choose a greyscale volume.")
    ijkToRas = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijkToRas)
    return imageVolume(image, ijkToRas)


def toWorld(node: Node) -> Any:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node.GetParentTransformNode(), None, transform)
    return transform


def matrixToWorld(node: Node) -> np.ndarray | None:
    """All the node's parent transforms as one matrix, or None if they warp."""
    linear = vtk.vtkTransform()
    isLinear = slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(toWorld(node), linear)
    return asArray(linear.GetMatrix()) if isLinear else None


def worldVolume(node: Node) -> Volume:
    """The volume as the views show it. Under a warping transform that takes a resampled copy."""
    volume, matrix = localVolume(node), matrixToWorld(node)
    if matrix is not None:
        return volume.moved(matrix)
    copy = node.NewInstance()
    source = volume if node.IsA("vtkMRMLLabelMapVolumeNode") else _withThinSlices(volume)
    copy.SetIJKToRASMatrix(asMatrix(source.affine))
    copy.SetAndObserveImageData(fillImage(vtk.vtkImageData(), source.array))
    copy.ApplyNonLinearTransform(toWorld(node))
    warped = localVolume(copy)
    return warped.with_array(warped.array.copy(order="K"))


def _withThinSlices(volume: Volume) -> Volume:
    """The same image on more slices. Warping uneven, thick slices onto as many even ones would blur them again."""
    times, count = round(volume.grid.spacing_mm[2] / THIN_SLICE_MM), volume.grid.shape[2]
    if times < 2 or count < 2:
        return volume
    places = np.arange((count - 1) * times + 1) / times
    below = np.minimum(places.astype(int), count - 2)
    shares = (places - below).astype(np.float32)
    array = (1 - shares) * volume.array[..., below] + shares * volume.array[..., below + 1]
    return Volume(array.astype(np.float32, order="F"), volume.affine @ np.diag([1, 1, 1 / times, 1]))


def addVolume(scene: Any, volume: Volume, name: str) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    fillVolume(node, volume)
    return node


def fillVolume(node: Node, volume: Volume) -> None:
    node.SetIJKToRASMatrix(asMatrix(volume.affine))
    node.SetAndObserveImageData(fillImage(vtk.vtkImageData(), volume.array))
    node.CreateDefaultDisplayNodes()
