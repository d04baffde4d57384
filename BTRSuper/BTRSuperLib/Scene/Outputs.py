"""The nodes that hold and show a case's results. The case's node refers to each by its role."""

import base64
from typing import Any

from btrsuper.schema.terms import Sequence
from BTRSuperLib.Scene.Nodes import Node, textOf

LINE = 1024  # characters of a stored file
ROLES = {
    "segmentation": ("vtkMRMLSegmentationNode", "tumour"),
    "patientMidline": ("vtkMRMLModelNode", "patient's midline"),
    "idealMidline": ("vtkMRMLModelNode", "ideal midline"),
    "shiftColours": ("vtkMRMLProceduralColorNode", "shift colours"),
    "ruler": ("vtkMRMLMarkupsLineNode", "ruler"),
    "profile": ("vtkMRMLTableNode", "shift by slice"),
    "series": ("vtkMRMLPlotSeriesNode", "shift"),
    "chart": ("vtkMRMLPlotChartNode", "shift plot"),
    "vasari": ("vtkMRMLTableNode", "VASARI"),
    "lesions": ("vtkMRMLTableNode", "lesions"),
    "findings": ("vtkMRMLTextNode", "findings"),
    "registration": ("vtkMRMLTextNode", "stored registration"),
    "lesionMap": ("vtkMRMLTextNode", "stored lesion map"),
    **{f"{name}Aligned": ("vtkMRMLScalarVolumeNode", f"{name.title_case} aligned") for name in Sequence},
}


def add(owner: Node, role: str, study: str, reference: Node) -> Node:
    """A new node in that role, in the folder of the study's other results or else in a new one beside `reference`."""
    (className, title), scene = ROLES[role], owner.GetScene()
    node = scene.AddNewNodeByClass(className, scene.GenerateUniqueName(f"{study} {title}"))
    if node.IsA("vtkMRMLTextNode"):
        node.SetForceCreateStorageNode(True)  # a file keeps line breaks and any script
    owner.SetNodeReferenceID(role, node.GetID())
    if not node.GetHideFromEditors():
        hierarchy = scene.GetSubjectHierarchyNode()
        item = hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
        hierarchy.SetItemParent(item, _folder(hierarchy, owner, role, reference))
    return node


def content(node: Node) -> bytes:
    """The file that a text node holds; nothing if there is no such node."""
    return base64.b64decode(textOf(node))


def hold(node: Node, file: bytes) -> None:
    text = base64.b64encode(file).decode()
    node.SetText("\n".join(text[at : at + LINE] for at in range(0, len(text), LINE)))


def _folder(hierarchy: Any, owner: Node, newRole: str, reference: Node) -> int:
    sibling = owner.GetNodeReference("vasari" if newRole == "segmentation" else "segmentation")
    if sibling and (item := hierarchy.GetItemByDataNode(sibling)):
        return int(hierarchy.GetItemParent(item))
    beside = hierarchy.GetItemByDataNode(reference)
    parent = hierarchy.GetItemParent(beside) if beside else hierarchy.GetSceneItemID()
    return int(hierarchy.CreateFolderItem(parent, owner.GetName()))
