"""The part of BTRSuper that runs inside Slicer. It never imports torch.

>>> from BTRSuperLib import BTRSuperLogic

Logic and Scene need no Qt, and work on a bare scene.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    """The logic is imported on first use, because the packages that it needs may not be installed yet."""
    if name != "BTRSuperLogic":
        raise AttributeError(f"module 'BTRSuperLib' has no attribute {name!r}")
    from BTRSuperLib.Setup.Requirements import missing

    if absent := missing(forWorker=False):
        raise ImportError(f"BTRSuper needs {', '.join(absent)}; open the BTRSuper module and press Install.")
    from BTRSuperLib.Logic import BTRSuperLogic

    return BTRSuperLogic
