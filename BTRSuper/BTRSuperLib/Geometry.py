"""From volume nodes to the engine's world RAS volumes, parent transforms included, and whether either has changed."""

import zlib
from itertools import product
from typing import Any

import numpy as np
import vtk
from vtk.util import numpy_support

import slicer
from btrsuper.errors import InputError
from btrsuper.imaging.volume import Grid, Volume

Node = Any  # MRML classes have no type stubs
Fingerprint = dict[str, Any]  # "voxels": a checksum; "place": world positions of a lattice of 27 voxels

PLACE_TOLERANCE_MM = 0.01  # wider than the rounding in a saved scene
CHECKSUMS_KEPT = 256
_checksums: dict[tuple[int, ...], int] = {}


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
    copy.CopyOrientation(node)
    copy.SetAndObserveImageData(node.GetImageData())
    copy.ApplyNonLinearTransform(toWorld(node))
    warped = localVolume(copy)
    return warped.with_array(warped.array.copy(order="K"))


def addVolume(scene: Any, volume: Volume, name: str) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    fillVolume(node, volume)
    return node


def fillVolume(node: Node, volume: Volume) -> None:
    node.SetIJKToRASMatrix(asMatrix(volume.affine))
    node.SetAndObserveImageData(fillImage(vtk.vtkImageData(), volume.array))
    node.CreateDefaultDisplayNodes()


def place(grid: Grid, node: Node) -> list[list[float]]:
    """Where a grid of the node lies in the world. Slicer reverses K in a left-handed grid when it loads one."""
    steps = [np.linspace(0, size - 1, 3) for size in grid.shape]
    if np.linalg.det(grid.affine) < 0:
        steps[2] = steps[2][::-1]
    transform = toWorld(node)
    return [list(transform.TransformPoint(*point)) for point in grid.to_mm(list(product(*steps)))]


def fingerprint(volume: Volume, node: Node, version: tuple[int, ...]) -> Fingerprint:
    """The same after saving and loading. `version` differs whenever the voxels may, which spares reading them."""
    leftHanded = bool(np.linalg.det(volume.affine) < 0)
    key = (*version, leftHanded)
    if key not in _checksums:
        if len(_checksums) >= CHECKSUMS_KEPT:
            _checksums.clear()
        slices = volume.array.T[::-1] if leftHanded else volume.array.T
        _checksums[key] = zlib.crc32(np.ascontiguousarray(slices).data)
    return {"voxels": _checksums[key], "place": np.round(place(volume.grid, node), 4).tolist()}


def volumeFingerprint(node: Node) -> Fingerprint:
    return fingerprint(localVolume(node), node, (node.GetImageData().GetMTime(),))


def samePlace(one: list[list[float]], other: list[list[float]]) -> bool:
    return bool(np.abs(np.subtract(one, other)).max() <= PLACE_TOLERANCE_MM)


def sameVoxels(one: dict[str, Fingerprint], other: dict[str, Fingerprint]) -> bool:
    return one.keys() == other.keys() and all(one[key]["voxels"] == other[key]["voxels"] for key in one)


def same(one: dict[str, Fingerprint], other: dict[str, Fingerprint]) -> bool:
    return sameVoxels(one, other) and all(samePlace(one[key]["place"], other[key]["place"]) for key in one)
