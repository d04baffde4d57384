"""Writing the engine's labels into a segmentation node."""

import numpy as np

import slicer
from btrsuper.findings.declaration import OWN_SCHEME
from btrsuper.imaging.volume import Grid
from btrsuper.outputs.page import COLOURS
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.lesion import Volumes
from btrsuper.schema.terms import Detail, Tissue
from BTRSuperLib.Scene import Geometry
from BTRSuperLib.Scene.Nodes import Node

_LESION = "SCT^52988006^Lesion"
_CODES = {
    Tissue.NECROSIS: "SCT^6574001^Necrosis",
    Tissue.EDEMA: "SCT^79654002^Edema",
    Tissue.ENHANCING: "SCT^4147007^Mass",
    Tissue.CAVITY: f"{OWN_SCHEME}^cavity^Resection cavity",
}
_TERMINOLOGY = (
    "Segmentation category and type - 3D Slicer General Anatomy list~SCT^49755003^Morphologically Altered Structure"
    "~{}~^^~Anatomic codes - DICOM master list~SCT^12738006^Brain~^^"
)
_OPACITY_3D = {Tissue.NECROSIS: 1.0, Tissue.EDEMA: 0.25, Tissue.ENHANCING: 0.7, Tissue.CAVITY: 0.5}
LABELMAP, GEOMETRY = "Binary labelmap", "Reference image geometry"


def colour(name: str) -> tuple[float, ...]:
    """One of the report's colours, so that the views and the export agree."""
    return tuple(channel / 255 for channel in bytes.fromhex(COLOURS[name].removeprefix("#")))


def fill(node: Node, labels: np.ndarray, start: tuple[int, ...], grid: Grid, parent: Node, scheme: LabelScheme) -> None:
    """Replace the segments by `labels`, a box from `start` in `grid`, which lies under the transform `parent`."""
    segmentation, affine = node.GetSegmentation(), Geometry.asMatrix(grid.affine)
    labelmap = Geometry.orientedImage(labels, start, grid.affine)
    extent = [end for size in grid.shape for end in (0, size - 1)]
    node.CreateDefaultDisplayNodes()
    display, modifying = node.GetDisplayNode(), node.StartModify()
    segmentation.RemoveAllSegments()
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)
    segmentation.SetSourceRepresentationName(LABELMAP)
    segmentation.SetConversionParameter(
        GEOMETRY, slicer.vtkSegmentationConverter.SerializeImageGeometry(affine, extent)
    )
    segmentation.SetConversionParameter("Conversion method", "1")  # surface nets keep up with a brush
    segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
    for tissue, name in sorted(scheme.names.items()):
        segment, key = slicer.vtkSegment(), tissue.name.lower()
        segment.SetName(name[0].upper() + name[1:])
        segment.SetColor(*colour(key))
        code = _LESION if (scheme.detail, tissue) == (Detail.WHOLE, Tissue.EDEMA) else _CODES[tissue]
        segment.SetTag(segment.GetTerminologyEntryTagName(), _TERMINOLOGY.format(code))
        segment.SetLabelValue(tissue.value)
        segment.AddRepresentation(LABELMAP, labelmap)
        segmentation.AddSegment(segment, key)
    node.CreateClosedSurfaceRepresentation()
    node.EndModify(modifying)
    for tissue in scheme.names:
        display.SetSegmentOpacity3D(tissue.name.lower(), _OPACITY_3D[tissue])
    display.SetOpacity2DFill(0.15)


def codeCore(node: Node, volumes: Volumes) -> None:
    """Core that does not enhance is coded as necrosis only where most of it is enclosed by enhancement."""
    segment = node.GetSegmentation().GetSegment(Tissue.NECROSIS.name.lower())
    if segment and segment.GetName().lower() == LabelScheme().names[Tissue.NECROSIS]:
        like = Tissue.NECROSIS if volumes.mostly_necrotic else Tissue.ENHANCING
        segment.SetTag(segment.GetTerminologyEntryTagName(), _TERMINOLOGY.format(_CODES[like]))
