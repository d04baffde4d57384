"""Whether a volume still has the voxels, and the place in the world, that it had."""

import zlib
from collections.abc import Mapping
from itertools import product

import numpy as np

from btrsuper.imaging.volume import Grid, Volume
from btrsuper.schema.stored import Record
from btrsuper.schema.terms import Scan
from BTRSuperLib.Scene.Geometry import localVolume, toWorld
from BTRSuperLib.Scene.Nodes import Node

PLACE_TOLERANCE_MM = 0.01  # wider than the rounding in a saved scene
CHECKSUMS_KEPT = 256
_checksums: dict[tuple[int, ...], int] = {}


class Fingerprint(Record):
    """A checksum of the voxels, and the world positions of a lattice of 27 of them."""

    voxels: int
    place: list[list[float]]


Prints = dict[str, Fingerprint]  # of a study's images by sequence, or of a mask's segments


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
    return Fingerprint(voxels=_checksums[key], place=np.round(place(volume.grid, node), 4).tolist())


def volumeFingerprint(node: Node) -> Fingerprint:
    return fingerprint(localVolume(node), node, (node.GetImageData().GetMTime(),))


def ofImages(images: Mapping[Scan, Node]) -> Prints:
    return {scan.value: volumeFingerprint(node) for scan, node in images.items()}


def motion(earlier: Prints, later: Prints, key: str) -> np.ndarray:
    """The matrix that takes a point of one image to where it now lies; none is known if its voxels have changed."""
    if key not in earlier or key not in later or earlier[key].voxels != later[key].voxels:
        return np.eye(4)
    if samePlace(earlier[key].place, later[key].place):
        return np.eye(4)
    before, after = (np.pad(prints[key].place, ((0, 0), (0, 1)), constant_values=1) for prints in (earlier, later))
    return np.linalg.lstsq(before, after, rcond=None)[0].T


def samePlace(one: list[list[float]], other: list[list[float]]) -> bool:
    return bool(np.abs(np.subtract(one, other)).max() <= PLACE_TOLERANCE_MM)


def sameVoxels(one: Prints, other: Prints) -> bool:
    return one.keys() == other.keys() and all(one[key].voxels == other[key].voxels for key in one)


def same(one: Prints, other: Prints) -> bool:
    return sameVoxels(one, other) and all(samePlace(one[key].place, other[key].place) for key in one)
