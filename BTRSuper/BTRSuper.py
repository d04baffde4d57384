"""The clinician's module: metadata and wiring. Nothing more is imported until the module is first opened."""

from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

import slicer


class BTRSuper(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "BTRSuper"
        parent.categories = ["Quantification"]
        parent.dependencies = ["Colors", "Markups", "Models", "Plots", "Segmentations", "Tables", "Texts", "Volumes"]
        parent.contributors = ["The BTRSuper contributors"]
        parent.helpText = (
            "Brain tumour MRI in one click: segmentation, midline shift, the VASARI table and draft findings. "
            "Load a T1, T1c, T2 and FLAIR, or as many of them as there are, and press Analyse. "
            "For research use, and for untreated tumours in adults. Nothing leaves this computer, unless you agree "
            "to send the measurements to a language model elsewhere."
        )
        parent.acknowledgementText = (
            "After the methods of BTReport and MS-RSuper. The atlas derives from ICBM152 and FreeSurfer, and the model "
            "was trained on BraTS data; their notices are in the extension's data folder."
        )
        slicer.selfTests.pop(self.moduleName, None)  # the tests live in the repository, not in the extension
        slicer.app.connect("startupCompleted()", self._registerSampleData)

    def _registerSampleData(self) -> None:
        if hasattr(slicer.modules, "sampledata"):
            from SampleData import SampleDataLogic

            SampleDataLogic.registerCustomSampleDataSource(
                category="BTRSuper",
                sampleName="Synthetic brain tumour",
                uris=[],
                fileNames=[],
                thumbnailFileName=self.resourcePath("Icons/BTRSuper.png"),
                customDownloader=self._loadSampleData,
            )

    def _loadSampleData(self, source: Any) -> None:
        slicer.util.selectModule(self.moduleName)
        slicer.util.getModuleWidget(self.moduleName).shell.loadSyntheticStudy()


class BTRSuperWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        from BTRSuperLib.Panel.Shell import Shell

        self.shell = Shell()
        self.layout.addWidget(self.shell.widget)

    @property
    def logic(self) -> Any:
        """What `slicer.util.getModuleLogic("BTRSuper")` returns; None until the packages are installed."""
        return self.shell.panel and self.shell.panel.logic

    def enter(self) -> None:
        self.shell.enter()

    def exit(self) -> None:
        self.shell.exit()

    def cleanup(self) -> None:
        self.shell.cleanup()
