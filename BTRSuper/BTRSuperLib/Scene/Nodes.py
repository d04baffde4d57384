"""MRML nodes in general."""

from typing import Any

Node = Any  # MRML classes have no type stubs


def nodesOfClass(scene: Any, className: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, className) for index in range(scene.GetNumberOfNodesByClass(className))]


def textOf(node: Node) -> str:
    """Of a text node, or nothing if there is none."""
    return (node.GetText() or "") if node else ""
