"""The midline: the reported shift and its ruler, the shift in the slice on screen, and the plot."""

from collections.abc import Callable
from typing import Any

import qt
import vtk

import slicer
from btrsuper.errors import Code
from btrsuper.findings.registry import OF_THE_STUDY
from btrsuper.findings.subject import Subject
from btrsuper.schema.result import Displacement, direction_of
from btrsuper.schema.terms import Status
from BTRSuperLib.Panel import ValuesDialog, Widgets
from BTRSuperLib.Panel.ShiftPlot import ShiftPlot
from BTRSuperLib.Scene import Midline, Views
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Midline import shiftText
from BTRSuperLib.Scene.Nodes import Node, nodesOfClass

FINDINGS = [finding for finding in OF_THE_STUDY if finding.group == "Midline"]
REMEDIES = {Code.BAD_EDIT: "type both the shift and its direction"}
KEY = "Drag the orange ruler to correct it. Blue: ideal midline. Pink to purple: the patient's, by shift."


class MidlineTab:
    def __init__(self, scene: Any, onOverride: Callable[..., None]) -> None:
        self._scene, self._onOverride = scene, onOverride
        self._case: Case | None = None
        self._observed: dict[Node, int] = {}
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._readSlice)
        self.headline, self.maximum, self.slice, self.plot = (
            Widgets.label(),
            Widgets.label(),
            Widgets.label(),
            ShiftPlot(),
        )
        self._key = Widgets.label(KEY)
        Widgets.embolden(self.headline)
        self.rulerButton = Widgets.button("Go to ruler", "Show the ruler, or draw one if there is none.", self._toRuler)
        self.maximumButton = Widgets.button("Go to maximum", "The largest shift at any level.", self._toMaximum)
        self.typeButton = Widgets.button("Type…", "Enter the shift and its direction.", self._type)
        self.resetButton = Widgets.button("Reset", "Restore the automatic shift and ruler.", self._reset)
        buttons = Widgets.row(self.rulerButton, self.maximumButton, self.typeButton, self.resetButton)
        parts = (self.headline, self._key, buttons, self.maximum, self.slice, (Widgets.column(self.plot.widget), 1))
        self.widget = Widgets.column(*parts, margin=4)

    def show(self, case: Case | None) -> None:
        self._case = case if case and case.result else None
        self._observe(nodesOfClass(self._scene, "vtkMRMLSliceNode") if self._case else [])
        if not case or not case.result:
            return
        midline, automatic = case.result.midline, (case.result.automatic or case.result).midline
        if midline.shift_mm is None:
            self.headline.text = f"Shift not assessed: {midline.reason}"
        elif midline.status is Status.EDITED:
            was = (
                Status.NOT_ASSESSED
                if automatic.shift_mm is None
                else shiftText(automatic.shift_mm, automatic.direction)
            )
            self.headline.text = (
                f"Shift {shiftText(midline.shift_mm, midline.direction)}, set by you (automatic: {was})"
            )
        else:
            kind = "Uncertain: an estimated shift of" if midline.status is Status.ESTIMATED else "Shift"
            self.headline.text = f"{kind} {shiftText(midline.shift_mm, midline.direction)} at the {midline.level}"
        self._key.setVisible(bool(midline.ruler))
        self.maximum.text = f"Maximum at any level: {_displacement(midline.maximum)}"
        self.rulerButton.text = "Go to ruler" if midline.ruler else "Draw ruler"
        self.rulerButton.enabled = case.result.registration.status is not Status.NOT_ASSESSED
        self.maximumButton.enabled, self.resetButton.enabled = bool(midline.maximum), midline.status is Status.EDITED
        self._readSlice()

    def _observe(self, views: list[Node]) -> None:
        for view in [view for view in self._observed if view not in views]:
            view.RemoveObserver(self._observed.pop(view))
        for view in [view for view in views if view not in self._observed]:
            self._observed[view] = view.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: self._timer.start())

    def _readSlice(self) -> None:
        case, view = self._case, Views.axialView(self._scene)
        if not case or not case.result or not case.node.GetScene():
            return
        own = view and Views.belongs(Views.background(self._scene, view), case)
        reading = Midline.readSlice(case.patientMidline, view, case.result) if own else None
        text = "none is measured here" if own else "no axial view shows this study"
        if reading:
            text = shiftText(abs(reading.rightwardMm), direction_of(reading.rightwardMm))
        overruled = reading and not case.result.midline.profile
        self.slice.text = f"Largest in this axial slice: {text}{' before your change' if overruled else ''}"
        self.plot.show(case, reading)

    def _toRuler(self) -> None:
        assert self._case and self._case.result
        Views.showOwnImage(self._scene, self._case.shown)
        if ruler := self._case.result.midline.ruler:
            self._case.show(self._case.result)  # in case the ruler was deleted
            Views.jumpToRuler(self._scene, ruler)
            return
        self._case.output("ruler").RemoveAllControlPoints()
        slicer.modules.markups.logic().SetActiveList(self._case.ruler)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.SetPlaceModePersistence(False)
        interaction.SetCurrentInteractionMode(interaction.Place)
        slicer.util.showStatusMessage("Click the ideal midline, then the patient's midline, on an axial slice.", 10000)

    def _toMaximum(self) -> None:
        if self._case and self._case.result and (peak := self._case.result.midline.maximum):
            Views.showOwnImage(self._scene, self._case.shown)
            Views.jump(self._scene, peak.ruler[1], f"Maximum {shiftText(peak.shift_mm, peak.direction)}")

    def _reset(self) -> None:
        self._onOverride({key: None for finding in FINDINGS for key in (finding.key, *finding.entered_as)})

    def _type(self) -> None:
        case = self._case
        assert case and case.result
        features = {finding: finding.of(Subject(case.result)) for finding in FINDINGS}
        typed = ValuesDialog.ask(self.widget, "Midline, in the patient's left and right", features, FINDINGS[0])
        if typed and case is self._case:  # what was left as it stood may come from a ruler, which this replaces
            self._onOverride({one.key: typed.get(one, features[one].value) for one in FINDINGS}, REMEDIES)


def _displacement(found: Displacement | None) -> str:
    return f"{shiftText(found.shift_mm, found.direction)} ({found.level})" if found else Status.NOT_ASSESSED
