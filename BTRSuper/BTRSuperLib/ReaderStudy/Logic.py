"""A reader's session: which case is in the scene, what may be shown of it, and every change to the answers."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.research.review.answers import CaseAnswers, Shift, ShiftKind
from btrsuper.research.review.reading import Reading
from BTRSuperLib.ReaderStudy.CaseNodes import OVERLAYS, CaseFiles, CaseNodes, displayNodes
from BTRSuperLib.ReaderStudy.Rulers import Rulers
from BTRSuperLib.ReaderStudy.ViewGrid import SPACE, Arrangement, OnNewView, ViewGrid
from BTRSuperLib.Scene import Views
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass

FOREIGN = ("vtkMRMLSegmentationNode", "vtkMRMLModelNode", "vtkMRMLMarkupsNode", "vtkMRMLVolumeNode")


class ReviewLogic:
    """Opens on the reader's first unfinished case, or on `case`. Bad input and a failure to save are InputErrors.

    >>> logic = ReviewLogic(slicer.mrmlScene, "study/", "reader 1")
    >>> logic.setShift(ShiftKind.NONE)
    >>> logic.reveal()
    >>> logic.drafts
    >>> logic.close()

    `onChange` hears of what happens in the views, such as a ruler being drawn, with the error if it was not saved.
    """

    def __init__(
        self,
        scene: Any,
        folder: str | PathLike[str],
        reader: str,
        case: str | None = None,
        onNewView: OnNewView = lambda view, onResized: None,
    ) -> None:
        self.scene, self.reading = scene, Reading(Path(folder), reader)
        self.cases = list(self.reading.study.cases)
        self.case = case if case in self.cases else next(iter(self.reading.unfinished()), self.cases[0])
        self.onChange: Callable[[InputError | None], None] = lambda error: None
        self.arrangement, self._wanted = Arrangement.AXIAL, {"idealMidline"}
        self._files = self._read(self.case)
        self._hidden = _hideOthers(scene)
        self.nodes, self.grid, self.rulers = (
            CaseNodes(scene),
            ViewGrid(scene, onNewView),
            Rulers(scene, self._rulersChanged),
        )
        self._closeTag = scene.AddObserver(scene.EndCloseEvent, lambda *_: self._showCase(), -1.0)
        self._showCase()

    @property
    def answers(self) -> CaseAnswers:
        return self.reading.of(self.case)

    @property
    def revealed(self) -> bool:
        """The drafts and the patient's midline both give the automatic shift, so they wait for the reader's."""
        return self.answers.blind_shift is not None

    @property
    def drafts(self) -> list[str]:
        """The texts of Report A, B, C...; none until the case is revealed."""
        return [self._files.about.drafts[draft] for draft in self.answers.order if self.revealed]

    def openCase(self, case: str) -> None:
        self._files, self.case = self._read(case), case
        self._showCase()

    def record(self, answers: CaseAnswers) -> None:
        self.reading.record(self.case, answers)

    def setShift(self, kind: ShiftKind | None) -> None:
        """For a ruler, the reader has yet to draw it. None withdraws the answer."""
        self.record(self.answers.changed(shift=None if kind in (None, ShiftKind.RULER) else Shift(kind=kind)))
        self.rulers.show(self.answers)
        if kind is ShiftKind.RULER:
            if self.arrangement in (Arrangement.SAGITTAL, Arrangement.SPACE):
                self.arrange(Arrangement.AXIAL)
            self.rulers.place(forShift=True)

    def reveal(self) -> None:
        """Fix the reader's shift as their blind measurement, and show the drafts."""
        if self.revealed:
            return
        if not self.answers.shift:
            raise InputError(
                "Measure the midline shift first, or say that there is none or that it cannot be measured."
            )
        self.record(self.answers.changed(blind_shift=self.answers.shift))
        self._showOverlays()

    def clearRulers(self) -> None:
        self.record(self.answers.changed(rulers=[], shift=self._shiftWithoutRuler))
        self.rulers.show(self.answers)

    def arrange(self, how: Arrangement) -> None:
        self.arrangement = how
        with Views.drawnOnce():
            self.grid.arrange(how)
            self._showBrains()
            self._showOverlays()

    def step(self, slices: int) -> None:
        with Views.drawnOnce():
            self.grid.step(slices)
            self._showBrains()

    def offers(self, role: str) -> bool:
        if role == "segmentation":
            return bool(self._files.tumour.array.any())
        return self._files.about.has_midlines and (role == "idealMidline" or self.revealed)

    def shows(self, role: str) -> bool:
        return role in self._wanted and self.offers(role)

    def toggle(self, role: str) -> None:
        if self.offers(role):
            self._wanted ^= {role}
            self._showOverlays()

    def close(self) -> None:
        """Leave the scene as it was found."""
        self.scene.RemoveObserver(self._closeTag)
        with Views.drawnOnce():
            self.rulers.close()
            self.nodes.clear()
            self.grid.close()
            for display in self._hidden:
                display.SetVisibility(True)

    @property
    def _shiftWithoutRuler(self) -> Shift | None:
        return shift if (shift := self.answers.shift) and not shift.ruler else None

    def _read(self, case: str) -> CaseFiles:
        return CaseFiles.read(self.reading.folder / case, self.reading.study.cases[case])

    def _showCase(self) -> None:
        with Views.drawnOnce():
            self.nodes.load(self._files)
            self.grid.showCase(self.nodes.images, self._files.bounds, self._files.focus, self.arrangement)
            self._showBrains()
            self._showOverlays()
            self.rulers.show(self.answers)

    def _showBrains(self) -> None:
        views = {scan: self.grid.view(SPACE, scan) for scan in self.nodes.images if SPACE in self.arrangement.rows}
        self.nodes.showBrains(self._files, views, self.grid.heightMm)

    def _showOverlays(self) -> None:
        """A sagittal view cuts the midlines in loops that look like the outline of a lesion."""
        for role in OVERLAYS:
            views = self.grid.shown(without="Sagittal" if role.endswith("Midline") else None)
            self.nodes.showIn(role, views if self.shows(role) else [])

    def _rulersChanged(self) -> None:
        answers = self.answers.changed(shift=self.rulers.shift or self._shiftWithoutRuler, rulers=self.rulers.others)
        if answers == self.answers:
            return
        try:
            self.record(answers)
        except InputError as error:
            self.onChange(error)
        else:
            self.onChange(None)


def _hideOthers(scene: Any) -> list[Node]:
    """Whatever else is in the scene would be drawn over the study's images, and may be this very case's result."""
    nodes = [node for kind in FOREIGN for node in nodesOfClass(scene, kind) if not node.GetHideFromEditors()]
    displays = [display for node in nodes for display in displayNodes(node) if display.GetVisibility()]
    displays = [display for display in displays if not display.IsA("vtkMRMLVolumeDisplayNode")]
    for display in displays:
        display.SetVisibility(False)
    return displays
