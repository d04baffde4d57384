"""The reader-study module: metadata and wiring. Nothing more is imported until the module is first opened."""

from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

import slicer


class BTRSuperReview(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        slicer.selfTests.pop(self.moduleName, None)  # the tests live in the repository, not in the extension
        parent.title = "BTRSuper Review"
        parent.helpText = (
            "A blinded reader study of draft reports. Open the study's folder under your name, measure each case's "
            "midline shift, then rate and rank its reports. Every answer is saved at once, in that folder. "
            "For research use. Nothing leaves this computer."
        )
        parent.acknowledgementText = "After BTReview, in appendix H of the BTReport paper."
        parent.categories, parent.contributors = ["Quantification"], ["The BTRSuper contributors"]
        parent.dependencies = ["Colors", "Markups", "Models", "Segmentations", "Volumes"]


class BTRSuperReviewWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        from BTRSuperLib.ReaderStudy.Entrance import Entrance

        self.entrance = Entrance()
        self.layout.addWidget(self.entrance.widget)

    def enter(self) -> None:
        self.entrance.enter()

    def exit(self) -> None:
        self.entrance.exit()

    def cleanup(self) -> None:
        self.entrance.exit()
