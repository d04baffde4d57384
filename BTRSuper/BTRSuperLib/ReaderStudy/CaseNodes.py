"""A study case in the scene: its images, the tumour and the two midlines."""

import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import vtk

from btrsuper.errors import InputError
from btrsuper.formats.image_file import damaged
from btrsuper.formats.nifti import read_nifti
from btrsuper.imaging.volume import Volume
from btrsuper.research.review.study import MIDLINES, TUMOUR, StudyCase, image_name
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import CORE, SCANS, Scan
from BTRSuperLib.ReaderStudy.Cutaway import SIGNAL, Cutaway, painted
from BTRSuperLib.Scene import Geometry, Midline, Segments
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Outputs import ROLES
from BTRSuperLib.Scene.Views import NO_VIEW

OVERLAYS = ("segmentation", "idealMidline", "patientMidline")


@dataclass(frozen=True)
class CaseFiles:
    """Read in full before the scene is touched, so that a damaged case leaves the last one as it was."""

    name: str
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
        return cls(folder.name, about, dict(zip(scans, images, strict=True)), tumour, midlines)

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner of a box around the brain."""
        points = self._fullest.grid.to_mm(3 * np.argwhere(self._fullest.array[::3, ::3, ::3]))
        return np.array([points.min(axis=0), points.max(axis=0)])

    @cached_property
    def cutaway(self) -> Cutaway:
        return Cutaway(self._fullest, self.bounds)

    @cached_property
    def _fullest(self) -> Volume:
        """A scan may cover only part of the head."""
        return max(self.images.values(), key=lambda image: np.count_nonzero(image.array) * image.grid.voxel_ml)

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
        self.brains: dict[Scan, Node] = {}

    def load(self, files: CaseFiles) -> None:
        self._remove(node for scan, node in self.images.items() if scan not in files.images)
        self.images = {scan: self._image(scan, files) for scan in files.images}
        tumour = files.tumour
        Segments.fill(
            self.overlay("segmentation"), tumour.array, (0, 0, 0), tumour.grid, None, LabelScheme(files.about.detail)
        )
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

    def showBrains(self, files: CaseFiles, views: Mapping[Scan, Node], heightMm: float) -> None:
        """Each in its own 3D view, cut off at that height. Without views there are none."""
        self._remove([self.brains.pop(scan) for scan in self.brains.keys() - views])
        surface = files.cutaway.below(heightMm) if views else None
        for scan, view in views.items():
            if scan not in self.brains or not self.brains[scan].GetScene():
                self.brains[scan] = self._addBrain(scan, view)
            grey, display = self.images[scan].GetDisplayNode(), self.brains[scan].GetDisplayNode()
            self.brains[scan].SetAndObservePolyData(painted(surface, files.images[scan]))
            display.SetAndObserveColorNodeID(grey.GetColorNodeID())
            display.SetScalarRange(grey.GetWindowLevelMin(), grey.GetWindowLevelMax())

    def clear(self) -> None:
        self._remove([*self.images.values(), *self._overlays.values(), *self.brains.values()])
        self.images, self._overlays, self.brains = {}, {}, {}

    def _image(self, scan: Scan, files: CaseFiles) -> Node:
        """The last case's node takes the new voxels, as adding and removing nodes is slower than reading the files."""
        node = self.images.get(scan)
        if not node or not node.GetScene():
            node = self._scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
        modifying = node.StartModify()
        node.SetName(files.name)  # under its sequence's name, the first module would take it for a study to analyse
        Geometry.fillVolume(node, files.images[scan])
        node.EndModify(modifying)
        display = node.GetDisplayNode()
        modifying = display.StartModify()
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(*files.about.windows[scan])
        display.EndModify(modifying)
        return node

    def _addBrain(self, scan: Scan, view: Node) -> Node:
        node = self._scene.AddNewNodeByClass("vtkMRMLModelNode", f"{scan.title_case} brain")
        node.CreateDefaultDisplayNodes()
        keepPrivate(node)
        display = node.GetDisplayNode()
        display.SetViewNodeIDs([view.GetID()])
        display.SetActiveScalar(SIGNAL, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarVisibility(True)
        display.SetAmbient(0.45)
        display.SetDiffuse(0.65)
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
