"""The tabs that show one case's result, and what a click in them does to the case and the views."""

from collections.abc import Callable
from typing import Any

import qt

from btrsuper.errors import InputError
from btrsuper.findings.ventricles.editing import EFFACEABLE
from btrsuper.outputs.tables import EXTRA_AXIAL
from btrsuper.schema.finding import Feature
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.terms import Sequence
from btrsuper.schema.vasari import FEATURES, NO, NONE, YES, Definition
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.CheckTab import CheckTab
from BTRSuperLib.Panel.FeatureTable import FeatureTable
from BTRSuperLib.Panel.FindingsTab import FindingsTab
from BTRSuperLib.Panel.LesionsTab import LesionsTab
from BTRSuperLib.Panel.MidlineTab import MidlineTab
from BTRSuperLib.Scene import Tables, Views
from BTRSuperLib.Scene.Case import Case

VENTRICLES = {
    "effaced": Definition("Effaced", (NONE, *EFFACEABLE), several=True),
    "asymmetric": Definition("Lateral ventricles asymmetric", (NO, YES)),
    "enlarged": Definition("Lateral ventricles enlarged", (NO, YES)),
}
SEEN_ON_FLAIR = ("F6", "F10", "F13", "F14", "F15", "F22", "F29", "F30")


class ResultTabs:
    """`onMessage` gets what the reader should be told about an override: why it was refused, or None."""

    def __init__(self, scene: Any, onMessage: Callable[[str | None], None]) -> None:
        self._scene, self._onMessage = scene, onMessage
        self._case: Case | None = None
        self.findings, self.midline = FindingsTab(), MidlineTab(scene, self.override)
        self.vasari = FeatureTable(FEATURES, self.override, self._showFeature)
        self.ventricles = FeatureTable(VENTRICLES, self.override, self._showFeature)
        self.lesions, self.extraAxial = LesionsTab(self._showLesion), Widgets.Banner()
        self.vasari.widget.layout().insertWidget(0, self.extraAxial.widget)
        self.widget = qt.QTabWidget()
        tabs: dict[str, Any] = {"Findings": self.findings, "Midline": self.midline, "VASARI": self.vasari}
        self.check = CheckTab()
        tabs.update(Lesions=self.lesions, Ventricles=self.ventricles, Check=self.check)
        for title, tab in tabs.items():
            self.widget.addTab(tab.widget, title)

    def show(self, case: Case | None) -> None:
        if case is not self._case:
            for table in (self.vasari, self.ventricles):
                table.menu.close()
        self._case, result = case, case.result if case else None
        self.widget.setVisible(bool(result))
        self.findings.show(case)
        self.midline.show(case)
        self.check.show(case)
        if result:
            automatic = result.automatic or result
            self.vasari.show(result.vasari, automatic.vasari)
            self.ventricles.show(Tables.ventricleFeatures(result), Tables.ventricleFeatures(automatic))
            self.lesions.show(result)
            self.extraAxial.show(EXTRA_AXIAL if result.looks_extra_axial else None)

    def override(self, changes: dict[str, Any]) -> None:
        try:
            if self._case:
                self._case.override(changes)
            self._onMessage(None)
        except InputError as error:
            self._onMessage(str(error).replace("set shift_mm and direction", "type both the shift and its direction"))

    @Views.drawnOnce()
    def _showFeature(self, key: str, feature: Feature) -> None:
        if self._case and feature.point:
            Views.showImage(self._scene, self._case.shown, Sequence.FLAIR if key in SEEN_ON_FLAIR else Sequence.T1C)
            Views.jump(self._scene, feature.point, key if key in FEATURES else " ")
        else:
            Views.hidePointer(self._scene)

    @Views.drawnOnce()
    def _showLesion(self, number: int, lesion: Lesion) -> None:
        if self._case:
            Views.showImage(
                self._scene, self._case.shown, Sequence.T1C if lesion.volumes_ml.enhancing else Sequence.FLAIR
            )
            Views.jump(self._scene, lesion.centre, f"Lesion {number}")
