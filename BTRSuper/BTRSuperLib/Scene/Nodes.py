"""MRML nodes in general."""

from typing import Any

Node = Any  # MRML classes have no type stubs


def nodesOfClass(scene: Any, className: str) -> list[Node]:
    return [scene.GetNthNodeByClass(index, className) for index in range(scene.GetNumberOfNodesByClass(className))]
