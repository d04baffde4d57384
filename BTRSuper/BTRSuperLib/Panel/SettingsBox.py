"""The fields that show and change the settings."""

from collections.abc import Callable

import ctk
import qt

from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.Setup import Settings

LAYOUT_MS = 50
DEVICES = ("auto", "cpu", "cuda", "cuda:0", "cuda:1", "mps")


class SettingsBox:
    def __init__(self, onPathChanged: Callable[[], None]) -> None:
        self._onPathChanged = onPathChanged
        self.widget, form = Widgets.section("Settings", collapsed=True)
        self.widget.connect("contentsCollapsed(bool)", self._reveal)
        self.device = qt.QComboBox()
        self.device.addItems(list(dict.fromkeys((*DEVICES, Settings.get("device")))))
        self.device.currentText = Settings.get("device")
        self.device.toolTip = "auto uses a graphics card if there is one, and otherwise the processor."
        self.device.connect("currentTextChanged(QString)", lambda text: Settings.put("device", text))
        self.weights = self._file("weights", "The bundled model", "A file from btrsuper train, or a model folder.")
        self.folderButton = Widgets.button("Folder…", "Choose an nnU-Net v2 model folder.", self._chooseWeights)
        self.python = self._file("python", "Slicer's own", "A Python of 3.11 or later that has the engine's packages.")
        self.mirror = qt.QCheckBox("Average an nnU-Net's mirror images")
        self.mirror.checked, self.mirror.toolTip = bool(Settings.get("mirror")), "This takes eight times as long."
        self.mirror.connect("toggled(bool)", lambda on: Settings.put("mirror", "yes" if on else ""))
        form.addRow("Device", self.device)
        form.addRow("Weights", Widgets.row((self.weights, 1), self.folderButton))
        form.addRow("", self.mirror)
        form.addRow("Worker's Python", self.python)
        self.llmUrl = self._line(
            "llmUrl",
            "None; for example http://localhost:11434/v1",
            "An OpenAI-compatible server. Put any key in the environment variable BTRSUPER_LLM_KEY.",
        )
        self.llmModel = self._line("llmModel", "", "The model's name on that server.")
        self.llmExamples = self._file(
            "llmExamples", "None", "Your own reports, as examples of style: JSON, CSV or text."
        )
        self.llmPrompt = qt.QComboBox()
        self.llmPrompt.addItems(["long", "short"])
        self.llmPrompt.currentText = Settings.get("llmPrompt")
        self.llmPrompt.connect("currentTextChanged(QString)", lambda text: Settings.put("llmPrompt", text))
        form.addRow("LLM server", self.llmUrl)
        form.addRow("LLM model", self.llmModel)
        form.addRow("Example reports", self.llmExamples)
        form.addRow("Prompt", self.llmPrompt)

    def open(self) -> None:
        self.widget.collapsed = False
        self._reveal(False)

    def _reveal(self, collapsed: bool) -> None:
        """On a laptop they unfold below the window's edge."""
        area = self.widget
        while area and not area.inherits("QScrollArea"):
            area = area.parentWidget()
        if area and not collapsed:
            qt.QTimer.singleShot(LAYOUT_MS, lambda: area.ensureWidgetVisible(self.llmPrompt))

    def _chooseWeights(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "Choose a model folder"):
            self.weights.currentPath = folder

    def _line(self, name: str, placeholder: str, tip: str) -> Widget:
        line = qt.QLineEdit()
        line.text, line.placeholderText, line.toolTip = Settings.get(name), placeholder, tip
        line.connect("textChanged(QString)", lambda text: Settings.put(name, text))
        return line

    def _file(self, name: str, default: str, tip: str) -> Widget:
        edit = ctk.ctkPathLineEdit()
        edit.filters, edit.showHistoryButton = ctk.ctkPathLineEdit.Files, False
        edit.sizeAdjustPolicy = ctk.ctkPathLineEdit.AdjustToMinimumContentsLength
        edit.currentPath, edit.toolTip = Settings.get(name), f"{tip} Leave it empty for the default."
        line = edit.findChild(qt.QLineEdit)
        line.placeholderText = default

        def changed(path: str) -> None:
            Settings.put(name, path)
            self._onPathChanged()

        line.connect("textChanged(QString)", changed)  # currentPathChanged keeps silent when the path is cleared
        return edit
