"""A job's private folder and request, and the engine's messages about its files in terms of the nodes."""

import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from btrsuper.apps.worker.server import FOLDER_PREFIX, Message
from btrsuper.errors import InputError
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.volume import Grid
from btrsuper.schema.terms import Scan
from BTRSuperLib.Scene import Geometry, Masks
from BTRSuperLib.Scene.Nodes import Node

ABANDONED_AFTER_S = 3600
_LABEL_REMEDY = f"load it as a segmentation and {Masks.NAMING}"


class WorkerError(RuntimeError):
    """The worker failed or stopped. The message is fit to show."""


class Cancelled(WorkerError):
    pass


class Job:
    """Only this user can read the folder, and no file in it is named after the patient."""

    def __init__(self, name: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        self.request: Message = {"job": name, "folder": str(self.folder), "images": {}}
        self.grids: dict[Node, Grid] = {}
        self._names: dict[str, str] = {}

    def addImages(self, images: dict[Scan, Node]) -> None:
        for name, node in images.items():
            volume, path = Geometry.worldVolume(node), self.folder / f"input-{name}.nii"
            if volume.array.dtype.itemsize == 8:  # NIfTI readers shun 64-bit integers
                volume = volume.with_array(volume.array.astype("float32"))
            write_volume(volume, path)
            self.request["images"][name.value], self.grids[node] = str(path), volume.grid
            self._name(path, node)

    def addMask(self, node: Node) -> None:
        mask = self.request["mask"] = Masks.send(node, self.folder)
        for key in mask.keys() & {"origin", "file"}:
            self._name(Path(mask[key]), node)

    def error(self, reply: Message) -> Exception:
        if reply["event"] != "refused":
            return (Cancelled if reply["event"] == "cancelled" else WorkerError)(reply["message"])
        message = re.sub(r"(?<=; )[^;]*--labels.*", f"{_LABEL_REMEDY}.", reply["message"])
        message = re.sub(r"give one that `.*", "choose other weights in Settings.", message)
        if self._names:
            files = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
            message = re.sub(files, lambda match: self._names[match[0]], message)
        return InputError(message)

    def close(self) -> None:
        for folder in self.folder.parent.glob(f"{self.folder.name}*"):  # a worker that is exiting renames it
            shutil.rmtree(folder, ignore_errors=True)

    def _name(self, path: Path, node: Node) -> None:
        self._names |= dict.fromkeys((str(path), path.name), f"“{node.GetName()}”")


def removeAbandoned() -> None:
    """What a power cut, or the killing of both processes at once, has left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(folder)
