"""Segmentation nodes: writing the engine's labels into one, and reading any one back for the engine."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import vtk

import slicer
from btrsuper.errors import InputError
from btrsuper.formats.labels import parse_label_map
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.outputs.page import COLOURS
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.result import Volumes
from btrsuper.schema.terms import Detail, Tissue
from BTRSuperLib import Geometry
from BTRSuperLib.Geometry import Fingerprint, Node
from BTRSuperLib.Studies import fileOf

# A segment means what its name says, by the engine's own reading of label names.
NAMING = "name each segment “necrosis”, “edema”, “enhancing” or “ignore”, or a single one “tumour”, in Segment Editor"
_LESION = "52988006^Lesion"
_SNOMED = {Tissue.NECROSIS: "6574001^Necrosis", Tissue.EDEMA: "79654002^Edema", Tissue.ENHANCING: "4147007^Mass"}
_TERMINOLOGY = (
    "Segmentation category and type - 3D Slicer General Anatomy list~SCT^49755003^Morphologically Altered Structure"
    "~SCT^{}~^^~Anatomic codes - DICOM master list~SCT^12738006^Brain~^^"
)
_OPACITY_3D = {Tissue.NECROSIS: 1.0, Tissue.EDEMA: 0.25, Tissue.ENHANCING: 0.7}
_LABELMAP, _GEOMETRY = "Binary labelmap", "Reference image geometry"
WARP_MARGIN = 4  # voxels
SEGMENTS_KEPT = 32
_extracted: dict[tuple[int, int], Volume | None] = {}


def colour(name: str) -> tuple[float, ...]:
    """One of the report's colours, so that the views and the export agree."""
    return tuple(channel / 255 for channel in bytes.fromhex(COLOURS[name].removeprefix("#")))


def fill(node: Node, labels: np.ndarray, start: tuple[int, ...], grid: Grid, parent: Node, detail: Detail) -> None:
    """Replace the segments by `labels`, a box from `start` in `grid`, which lies under the transform `parent`."""
    segmentation, affine = node.GetSegmentation(), Geometry.asMatrix(grid.affine)
    labelmap = _orientedImage(labels, start, grid.affine)
    extent = [end for size in grid.shape for end in (0, size - 1)]
    node.CreateDefaultDisplayNodes()
    display, modifying = node.GetDisplayNode(), node.StartModify()
    segmentation.RemoveAllSegments()
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)
    segmentation.SetSourceRepresentationName(_LABELMAP)
    segmentation.SetConversionParameter(
        _GEOMETRY, slicer.vtkSegmentationConverter.SerializeImageGeometry(affine, extent)
    )
    segmentation.SetConversionParameter("Conversion method", "1")  # surface nets keep up with a brush
    segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
    for tissue, name in sorted(LabelScheme(detail).names.items()):
        segment, key = slicer.vtkSegment(), tissue.name.lower()
        segment.SetName(name[0].upper() + name[1:])
        segment.SetColor(*colour(key))
        code = _LESION if detail is Detail.WHOLE else _SNOMED[tissue]
        segment.SetTag(segment.GetTerminologyEntryTagName(), _TERMINOLOGY.format(code))
        segment.SetLabelValue(tissue.value)
        segment.AddRepresentation(_LABELMAP, labelmap)
        segmentation.AddSegment(segment, key)
    node.CreateClosedSurfaceRepresentation()
    node.EndModify(modifying)
    for tissue in LabelScheme(detail).names:
        display.SetSegmentOpacity3D(tissue.name.lower(), _OPACITY_3D[tissue])
    display.SetOpacity2DFill(0.15)


def codeCore(node: Node, volumes: Volumes) -> None:
    """Core that does not enhance is coded as necrosis only where most of it is enclosed by enhancement."""
    segment = node.GetSegmentation().GetSegment(Tissue.NECROSIS.name.lower())
    if segment and segment.GetName().lower() == LabelScheme().names[Tissue.NECROSIS]:
        like = Tissue.NECROSIS if volumes.mostly_necrotic else Tissue.ENHANCING
        segment.SetTag(segment.GetTerminologyEntryTagName(), _TERMINOLOGY.format(_SNOMED[like]))


def place(node: Node) -> list[list[float]]:
    """Where the grid that the segmentation was made on now lies."""
    matrix, extent = vtk.vtkMatrix4x4(), [0] * 6
    geometry = node.GetSegmentation().GetConversionParameter(_GEOMETRY)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(geometry, matrix, extent)
    return Geometry.place(Grid(tuple(last + 1 for last in extent[1::2]), Geometry.asArray(matrix)), node)


def fingerprints(node: Node) -> dict[str, Fingerprint]:
    """Of a label volume, or of each segment that is not empty; names count, as they carry the meaning."""
    if not node.IsA("vtkMRMLSegmentationNode"):
        return {"": Geometry.volumeFingerprint(node)}
    return {
        f"{key} {node.GetSegmentation().GetSegment(key).GetName()}": Geometry.fingerprint(
            part, node, _version(node, key)
        )
        for key, part in _parts(node).items()
    }


def send(node: Node, folder: Path) -> dict[str, Any]:
    """Write a segmentation or a label volume into a job's folder, and describe it for the worker."""
    source = fileOf(node)
    mask: dict[str, Any] = {"origin": str(source or folder / "mask" / "input-mask")}
    if not node.IsA("vtkMRMLSegmentationNode"):
        write_volume(Geometry.worldVolume(node), folder / "input-mask.nii")
        return mask | {"file": str(folder / "input-mask.nii")}

    parts, matrix = _parts(node), Geometry.matrixToWorld(node)
    segments = [node.GetSegmentation().GetSegment(key) for key in parts]
    # Slicer names the labels of a plain label file so. Drawn by hand, "Segment_2" would mean nothing.
    numbered = source and not source.name.lower().endswith((".seg.nrrd", ".seg.nhdr"))
    numbered = numbered and all(segment.GetName() == f"Segment_{segment.GetLabelValue()}" for segment in segments)
    entries, labels = [], []
    for index, (part, segment) in enumerate(zip(parts.values(), segments, strict=True), 1):
        number = segment.GetLabelValue() if numbered else index
        if not numbered:
            labels.append(f"{number}={_tissueOf(segment, node).name}")
        if placed := _warped(part, node) if matrix is None else part.moved(matrix):
            np.savez(path := folder / f"segment-{index}.npz", array=placed.array, affine=placed.affine)
            entries.append({"file": str(path), "number": number})
    return mask | {"segments": entries, "labels": ",".join(labels) or None}


def _tissueOf(segment: Any, node: Node) -> Tissue | Detail:
    with suppress(InputError):
        return parse_label_map("1=" + re.sub(r"[,;\s]+", " ", segment.GetName() or ""))[1]
    raise InputError(f"The segment “{segment.GetName()}” of “{node.GetName()}” is not one known tissue; {NAMING}.")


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
    if image := segment.GetRepresentation(_LABELMAP):
        return _labelled(image, segment.GetLabelValue())  # segments share one labelmap
    image = slicer.vtkOrientedImageData()
    if not slicer.vtkSlicerSegmentationsModuleLogic.GetSegmentBinaryLabelmapRepresentation(node, key, image, False):
        raise InputError(f"“{node.GetName()}” cannot be turned into a labelmap; convert it in Segmentations.")
    return _labelled(image, None)


def _warped(part: Volume, node: Node) -> Volume | None:
    image = _orientedImage(np.pad(part.array, WARP_MARGIN), (-WARP_MARGIN,) * 3, part.affine)
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, Geometry.toWorld(node))
    return _labelled(image, None)


def _orientedImage(array: np.ndarray, start: tuple[int, ...], affine: np.ndarray) -> Any:
    image = Geometry.fillImage(slicer.vtkOrientedImageData(), array, start)
    image.SetGeometryFromImageToWorldMatrix(Geometry.asMatrix(affine))
    return image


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
