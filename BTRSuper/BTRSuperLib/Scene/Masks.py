"""Reading any segmentation node or label volume back, for the engine."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import vtk

import slicer
from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.schema.terms import Detail, Tissue
from BTRSuperLib.Scene import Fingerprints, Geometry
from BTRSuperLib.Scene.Fingerprints import Prints
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Origins import fileOf
from BTRSuperLib.Scene.Segments import GEOMETRY, LABELMAP

# A segment means what its name says, by the engine's own reading of label names.
NAMING = "name each segment “necrosis”, “edema”, “enhancing”, “cavity” or “ignore”, or a single one “tumour”"
WARP_MARGIN = 4  # voxels
SEGMENTS_KEPT = 32
_extracted: dict[tuple[int, int], Volume | None] = {}


def place(node: Node) -> list[list[float]]:
    """Where the grid that the segmentation was made on now lies."""
    matrix, extent = vtk.vtkMatrix4x4(), [0] * 6
    geometry = node.GetSegmentation().GetConversionParameter(GEOMETRY)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(geometry, matrix, extent)
    return Fingerprints.place(Grid(tuple(last + 1 for last in extent[1::2]), Geometry.asArray(matrix)), node)


def fingerprints(node: Node) -> Prints:
    """Of a label volume, or of each segment that is not empty; names count, as they carry the meaning."""
    if not node.IsA("vtkMRMLSegmentationNode"):
        return {"": Fingerprints.volumeFingerprint(node)}
    return {
        f"{key} {node.GetSegmentation().GetSegment(key).GetName()}": Fingerprints.fingerprint(
            part, node, _version(node, key)
        )
        for key, part in _parts(node).items()
    }


def numbered(node: Node) -> tuple[list[tuple[int, Volume]], dict[int, Tissue | Detail]]:
    """A segmentation's segments in the world, each with a number, and what the numbers mean if their names say."""
    source, parts, matrix = fileOf(node), _parts(node), Geometry.matrixToWorld(node)
    segments = [node.GetSegmentation().GetSegment(key) for key in parts]
    # Slicer names the labels of a plain label file so. Drawn by hand, "Segment_2" would mean nothing.
    plain = source and not source.name.lower().endswith((".seg.nrrd", ".seg.nhdr"))
    plain = plain and all(segment.GetName() == f"Segment_{segment.GetLabelValue()}" for segment in segments)
    placed, meanings = [], {}
    for index, (part, segment) in enumerate(zip(parts.values(), segments, strict=True), 1):
        number = segment.GetLabelValue() if plain else index
        if not plain:
            meanings[number] = _tissueOf(segment, node)
        if inWorld := _warped(part, node) if matrix is None else part.moved(matrix):
            placed.append((number, inWorld))
    return placed, meanings


def _tissueOf(segment: Any, node: Node) -> Tissue | Detail:
    with suppress(InputError):
        return parse_label_map("1=" + re.sub(r"[,;\s]+", " ", segment.GetName() or ""))[1]
    raise InputError(f"The segment “{segment.GetName()}” of “{node.GetName()}” is not one known tissue", NAMING)


def _version(node: Node, key: str) -> tuple[int, int]:
    segmentation = node.GetSegmentation()
    segment = segmentation.GetSegment(key)
    source = segment.GetRepresentation(segmentation.GetSourceRepresentationName())
    return source.GetMTime() if source else 0, segment.GetLabelValue()


def _parts(node: Node) -> dict[str, Volume]:
    """The segments that are not empty, cropped, before any parent transform."""
    parts = {}
    for key in node.GetSegmentation().GetSegmentIDs():
        version = _version(node, key)
        if version not in _extracted:
            if len(_extracted) >= SEGMENTS_KEPT:
                _extracted.clear()
            _extracted[version] = _extract(node, key) if version[0] else None
        if part := _extracted[version]:
            parts[key] = part
    return parts


def _extract(node: Node, key: str) -> Volume | None:
    segment = node.GetSegmentation().GetSegment(key)
    if image := segment.GetRepresentation(LABELMAP):
        return _labelled(image, segment.GetLabelValue())  # segments share one labelmap
    image = slicer.vtkOrientedImageData()
    if not slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(node, key, image, False):
        raise InputError(f"“{node.GetName()}” cannot be turned into a labelmap; convert it in Segmentations.")
    return _labelled(image, None)


def _warped(part: Volume, node: Node) -> Volume | None:
    image = Geometry.orientedImage(np.pad(part.array, WARP_MARGIN), (-WARP_MARGIN,) * 3, part.affine)
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, Geometry.toWorld(node))
    return _labelled(image, None)


def _labelled(image: Any, label: int | None) -> Volume | None:
    """The voxels with that label, or with any, cropped; None if there are none."""
    if image.IsEmpty() or not image.GetPointData().GetScalars():
        return None
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    volume = Geometry.imageVolume(image, matrix)
    inside = volume.with_array(volume.array != 0 if label is None else volume.array == label)
    if not inside.array.any():
        return None
    cropped = inside.tight()
    return cropped.with_array(cropped.array.astype(np.uint8))
