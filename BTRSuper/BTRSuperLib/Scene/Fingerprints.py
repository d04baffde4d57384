"""Whether a volume still has the voxels, and the place in the world, that it had."""

import zlib
from itertools import product
from typing import Any

import numpy as np

from btrsuper.imaging.volume import Grid, Volume
from BTRSuperLib.Scene.Geometry import localVolume, toWorld
from BTRSuperLib.Scene.Nodes import Node

Fingerprint = dict[str, Any]  # "voxels": a checksum; "place": world positions of a lattice of 27 voxels

PLACE_TOLERANCE_MM = 0.01  # wider than the rounding in a saved scene
CHECKSUMS_KEPT = 256
_checksums: dict[tuple[int, ...], int] = {}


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
