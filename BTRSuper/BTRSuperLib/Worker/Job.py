"""A job's private folder, and the scene's nodes written into it."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from btrsuper.apps.worker.exchange import put_volume
from btrsuper.apps.worker.messages import FOLDER_PREFIX, Image, Mask, Segment
from btrsuper.imaging.volume import Grid
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Scan
from BTRSuperLib.Scene import Geometry, Masks
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Origins import fileOf

ABANDONED_AFTER_S = 3600


class Job:
    """Only this user can read the folder, and no file in it is named after the patient."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        self.grids: dict[Node, Grid] = {}

    def images(self, nodes: dict[Scan, Node]) -> dict[Scan, Image]:
        images = {}
        for scan, node in nodes.items():
            volume = Geometry.worldVolume(node)
            self.grids[node] = volume.grid
            images[scan] = Image(name=node.GetName(), file=put_volume(volume, self.folder / f"input-{scan}.npz"))
        return images

    def mask(self, node: Node, scheme: LabelScheme | None = None) -> Mask:
        """Of a segmentation or a label volume. Only a case's own segmentation has a `scheme`."""
        if not node.IsA("vtkMRMLSegmentationNode"):
            file = put_volume(Geometry.worldVolume(node), self.folder / "input-mask.npz")
            return Mask(name=node.GetName(), origin=fileOf(node), file=file)
        parts, meanings = Masks.numbered(node)
        segments = tuple(
            Segment(file=put_volume(part, self.folder / f"segment-{index}.npz"), number=number)
            for index, (number, part) in enumerate(parts)
        )
        return Mask(name=node.GetName(), origin=fileOf(node), segments=segments, meanings=meanings, scheme=scheme)

    def close(self) -> None:
        for folder in self.folder.parent.glob(f"{self.folder.name}*"):  # a worker that is exiting renames it
            shutil.rmtree(folder, ignore_errors=True)


def removeAbandoned() -> None:
    """What a power cut, or the killing of both processes at once, has left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(folder)
