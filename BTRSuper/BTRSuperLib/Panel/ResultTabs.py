"""The tabs that show one case's result, and what a click in them does to the case and the views."""

from collections.abc import Callable, Mapping
from typing import Any

import qt

from btrsuper.errors import Code, InputError
from btrsuper.findings.declaration import Finding
from btrsuper.findings.registry import OF_THE_STUDY, VASARI
from btrsuper.findings.subject import Subject
from btrsuper.outputs.tables import EXTRA_AXIAL
from btrsuper.schema.finding import Point
from btrsuper.schema.labels import Region
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.terms import Sequence
from BTRSuperLib.Panel import Descriptions, MidlineTab, Widgets
from BTRSuperLib.Panel.CheckTab import CheckTab
from BTRSuperLib.Panel.FeatureTable import FeatureTable
from BTRSuperLib.Panel.FindingsTab import FindingsTab
from BTRSuperLib.Panel.LesionsTab import LesionsTab
from BTRSuperLib.Scene import Views
from BTRSuperLib.Scene.Case import Case

VENTRICLES = [finding for finding in OF_THE_STUDY if finding.group == "Ventricles"]
# Any finding of the study that has no tab of its own follows the VASARI table.
FURTHER = [finding for finding in OF_THE_STUDY if finding not in (*VASARI, *VENTRICLES, *MidlineTab.FINDINGS)]
SEEN_ON_FLAIR = ("F6", "F10", "F14", "F22")  # although they need the core too


class ResultTabs:
    """`onMessage` gets what the reader should be told about an override: why it was refused, or None."""

    def __init__(self, scene: Any, onMessage: Callable[[str | None], None]) -> None:
        self._scene, self._onMessage = scene, onMessage
        self._case: Case | None = None
        self.findings, self.midline, self.check = FindingsTab(), MidlineTab.MidlineTab(scene, self.override), CheckTab()
        self.vasari = FeatureTable((*VASARI, *FURTHER), self.override, self._showFinding)
        self.ventricles = FeatureTable(VENTRICLES, self.override, self._showFinding)
        self.lesions = LesionsTab(self.override, self._showFinding, self._showLesion)
        self.extraAxial, self.volumes = Widgets.Banner(), Widgets.label()
        for table, top in ((self.vasari, self.extraAxial.widget), (self.ventricles, self.volumes)):
            table.widget.layout().insertWidget(0, top)
            table.widget.layout().setContentsMargins(4, 4, 4, 4)
        self.widget = qt.QTabWidget()
        tabs: dict[str, Any] = {"Findings": self.findings, "Midline": self.midline, "VASARI": self.vasari}
        tabs.update(Lesions=self.lesions, Ventricles=self.ventricles, Check=self.check)
        for title, tab in tabs.items():
            self.widget.addTab(tab.widget, title)

    def show(self, case: Case | None) -> None:
        if case is not self._case:
            self.lesions.show(None)  # another study's lesion may have the chosen one's id
        self._case, result = case, case.result if case else None
        self.widget.setVisible(bool(result))
        for tab in (self.findings, self.midline, self.check):
            tab.show(case)
        for table in (self.vasari, self.ventricles):
            table.show(Subject(result) if result else None)
        self.lesions.show(result)
        self.extraAxial.show(EXTRA_AXIAL if result and result.looks_extra_axial else None)
        self.volumes.text = Descriptions.ventricles(result) if result else ""

    def override(self, changes: dict[str, Any], remedies: Mapping[Code, str] | None = None) -> None:
        try:
            if self._case:
                self._case.override(changes)
            self._onMessage(None)
        except InputError as error:
            self._onMessage(str(error.with_remedies(remedies or {})))

    @Views.drawnOnce()
    def _showFinding(self, finding: Finding, subject: Subject) -> None:
        if self._case and (point := _evidence(finding, subject)):
            onFlair = finding.key in SEEN_ON_FLAIR or finding.needs.regions in ((Region.WHOLE,), (Region.EDEMA,))
            Views.showImage(self._scene, self._case.shown, Sequence.FLAIR if onFlair else Sequence.T1C)
            Views.jump(self._scene, point, finding.key if finding.in_vasari else " ")
        else:
            Views.hidePointer(self._scene)

    @Views.drawnOnce()
    def _showLesion(self, lesion: Lesion) -> None:
        if self._case:
            sequence = Sequence.T1C if lesion.volumes_ml.enhancing else Sequence.FLAIR
            Views.showImage(self._scene, self._case.shown, sequence)
            Views.jump(self._scene, lesion.centre, f"Lesion {lesion.id}")


def _evidence(finding: Finding, subject: Subject) -> Point | None:
    """The finding's own point, or else one in what it describes."""
    if point := finding.of(subject).point:
        return point
    if finding in VENTRICLES:
        horns = sorted(subject.result.ventricles.horns, key=lambda horn: not horn.effaced)
        return horns[0].point if horns else None
    return None if subject.index is None else subject.lesion.centre
