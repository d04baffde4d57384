"""Why the reader should look first. Each reason goes to its place in the images."""

from typing import Any

import qt

from btrsuper.findings.editing import REVIEWED
from btrsuper.schema.terms import Sequence
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.FeatureTable import OnOverride
from BTRSuperLib.Scene import Views
from BTRSuperLib.Scene.Case import Case


class Doubts:
    """One reason at a time, so that the Findings keep their room."""

    def __init__(self, scene: Any, onOverride: OnOverride) -> None:
        self._scene = scene
        self._case: Case | None = None
        self._index, self._visited = 0, False
        self.banner = Widgets.Banner()
        self.showButton = Widgets.button("Show", "Go to the place in the images.", self._visit)
        self.reviewed = qt.QCheckBox("Reviewed")
        self.reviewed.toolTip = "I have looked, and the values that were in doubt may be stated as they now stand."
        self.reviewed.connect("clicked(bool)", lambda checked: onOverride({REVIEWED: checked}))
        self.widget = Widgets.row((self.banner.widget, 1), Widgets.column(self.showButton, self.reviewed))

    def show(self, case: Case | None) -> None:
        quality = case.result.quality if case and case.result else None
        if case is not self._case or not quality or self._index >= len(quality.reasons):
            self._index, self._visited = 0, False
        self._case = case
        self.widget.setVisible(bool(quality and quality.review))
        if not quality or not quality.review:
            self.banner.show(None)
            return
        count = len(quality.reasons)
        heading = "Reviewed" if quality.reviewed else "Look first"
        if count > 1:
            heading += f" ({self._index + 1} of {count})"
        self.banner.show(f"{heading}: {quality.reasons[self._index]}", "note" if quality.reviewed else "warning")
        self.banner.widget.toolTip = "\n".join(quality.reasons)
        self.showButton.text = "Next" if self._visited and count > 1 else "Show"
        self.reviewed.checked = quality.reviewed

    @Views.drawnOnce()
    def _visit(self) -> None:
        case = self._case
        assert case and case.result and case.result.quality
        doubts = case.result.quality.doubts
        self._index, self._visited = (self._index + self._visited) % len(doubts), True
        doubt = doubts[self._index]
        if doubt.about.seen_on_flair:
            Views.showImage(self._scene, case.shown, Sequence.FLAIR)
        else:
            Views.showOwnImage(self._scene, case.shown)
        Views.jump(self._scene, doubt.point, "?")
        self.show(case)
