"""A study case in the scene: its images, the tumour and the two midlines."""

import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from btrsuper.errors import InputError
from btrsuper.imaging.image_file import damaged
from btrsuper.imaging.nifti import read_nifti
from btrsuper.imaging.volume import Volume
from btrsuper.research.review.study import MIDLINES, TUMOUR, StudyCase, image_name
from btrsuper.vocabulary import CORE, SCANS, Scan
from BTRSuperLib import Geometry, Midline, Segments
from BTRSuperLib.Case import ROLES
from BTRSuperLib.Geometry import Node
from BTRSuperLib.Views import NO_VIEW

OVERLAYS = ("segmentation", "idealMidline", "patientMidline")
OUTSIDE_BRAIN = 0.5  # the images are 0 there, and are clear below this so that planes in 3D have the brain's shape


@dataclass(frozen=True)
class CaseFiles:
    """Read in full before the scene is touched, so that a damaged case leaves the last one as it was."""

    about: StudyCase
    images: dict[Scan, Volume]
    tumour: Volume
    midlines: dict[str, np.ndarray] | None

    @classmethod
    def read(cls, folder: Path, about: StudyCase) -> "CaseFiles":
        scans = [scan for scan in SCANS.values() if scan in about.windows]
        paths = [folder / TUMOUR, *(folder / image_name(scan) for scan in scans)]
        if absent := [path for path in paths + [folder / MIDLINES] * about.has_midlines if not path.is_file()]:
            raise InputError(f"{absent[0]} is missing; copy the study's folder again.")
        with ThreadPoolExecutor() as pool:
            tumour, *images = pool.map(lambda path: read_nifti(path, least_slices=1).volume, paths)
        midlines = _readMidlines(folder / MIDLINES) if about.has_midlines else None
        return cls(about, dict(zip(scans, images, strict=True)), tumour, midlines)

    @property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner of a box around the brain."""
        image = next(iter(self.images.values()))
        points = image.grid.to_mm(4 * np.argwhere(image.array[::4, ::4, ::4]))
        return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def focus(self) -> np.ndarray:
        """A point in the tumour. The slice of the automatic shift would tell the reader where to measure."""
        core = self.tumour.with_array(np.isin(self.tumour.array, CORE))
        if not len(points := (core if core.array.any() else self.tumour).points_mm()):
            return np.asarray(self.bounds.mean(axis=0))
        return np.asarray(points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()])


class CaseNodes:
    """None of these nodes is saved with a scene, or offered to another module."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._overlays: dict[str, Node] = {}
        self.images: dict[Scan, Node] = {}

    def load(self, files: CaseFiles) -> None:
        self._remove(self.images.values())
        self.images = {scan: self._addImage(scan, files) for scan in files.images}
        tumour = files.tumour
        Segments.fill(self.overlay("segmentation"), tumour.array, (0, 0, 0), tumour.grid, None, files.about.detail)
        Midline.showSurfaces(self.overlay, files.midlines)
        patient = self.overlay("patientMidline")
        patient.GetDisplayNode().SetScalarVisibility(False)  # its colours and their legend would give the shift away
        patient.GetDisplayNode().SetOpacity(0.5)
        for display in displayNodes(patient)[1:]:
            self._scene.RemoveNode(display)
        for node in (*self.images.values(), *self._overlays.values()):
            keepPrivate(node)

    def overlay(self, role: str) -> Node:
        """The node in one of the first module's roles; a missing one is added."""
        if role not in self._overlays or not self._overlays[role].GetScene():
            self._overlays[role] = self._scene.AddNewNodeByClass(*ROLES[role])
        return self._overlays[role]

    def showIn(self, role: str, views: list[Node]) -> None:
        display = self.overlay(role).GetDisplayNode()
        display.SetVisibility(bool(views))
        display.SetViewNodeIDs([view.GetID() for view in views] or [NO_VIEW])

    def clear(self) -> None:
        self._remove([*self.images.values(), *self._overlays.values()])
        self.images, self._overlays = {}, {}

    def _addImage(self, scan: Scan, files: CaseFiles) -> Node:
        node = Geometry.addVolume(self._scene, files.images[scan], scan.title_case)
        node.SetName(scan.title_case)
        display = node.GetDisplayNode()
        modifying = display.StartModify()
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(*files.about.windows[scan])
        display.SetThreshold(OUTSIDE_BRAIN, np.iinfo(np.int16).max)
        display.SetApplyThreshold(True)
        display.EndModify(modifying)
        return node

    def _remove(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            remove(node)


def displayNodes(node: Node) -> list[Node]:
    count = node.GetNumberOfDisplayNodes() if node.IsA("vtkMRMLDisplayableNode") else 0
    return [display for index in range(count) if (display := node.GetNthDisplayNode(index))]


def keepPrivate(node: Node) -> None:
    node.SetHideFromEditors(True)
    for part in (node, *displayNodes(node)):
        part.SetSaveWithScene(False)


def remove(node: Node) -> None:
    """With its display nodes, which a bare scene would keep."""
    for part in (node, *displayNodes(node)):
        if part.GetScene():
            part.GetScene().RemoveNode(part)


def _readMidlines(path: Path) -> dict[str, np.ndarray]:
    """As `showSurfaces` takes them, with no shift to colour them by."""
    try:
        with np.load(path) as saved:
            shapes = {name: saved[name] for name in ("patient", "ideal", "inside")}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        raise damaged(path) from error
    return shapes | dict.fromkeys(("shift_mm", "measured"), np.zeros(shapes["inside"].shape))
