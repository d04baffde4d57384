"""The module's outer panel: installation on first use, the settings, and the main panel once it can be built."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import ctk
import qt

import slicer
from BTRSuperLib import Installer, Requirements, Settings
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget

if TYPE_CHECKING:
    from BTRSuperLib.Panel.MainPanel import MainPanel

WIDTH_CHARACTERS = 64
LAYOUT_MS = 50
DEVICES = ("auto", "cpu", "cuda", "cuda:0", "cuda:1", "mps")
FIRST_USE = "Before its first use, BTRSuper has to install some Python packages. This is done once."


class Shell:
    def __init__(self) -> None:
        self.panel: MainPanel | None = None
        self.installer = Installer.Installer(self._installing, self._installed)
        self._afterInstalling: Callable[[], None] | None = None
        self.banner, self.activity = Widgets.Banner(), Widgets.Activity(self.installer.cancel)
        self.installButton = Widgets.button("Install…", "Shows what is needed, and asks first.", self.install)
        self._holder, self._spacer = Widgets.column(), qt.QWidget()
        top = (self.banner.widget, self.installButton, self.activity.widget)
        self.widget = Widgets.column(*top, (self._holder, 1), self._settings(), (self._spacer, 1))
        self.widget.minimumWidth = self.widget.fontMetrics().averageCharWidth() * WIDTH_CHARACTERS
        self._probe: Widget = None
        self._refresh()

    def enter(self) -> None:
        """The Data Probe is folded away meanwhile, as on a laptop it takes a third of the panel's height."""
        window = slicer.util.mainWindow()
        probe = window.findChild(ctk.ctkCollapsibleButton, "DataProbeCollapsibleWidget") if window else None
        if probe and not probe.collapsed:
            self._probe, probe.collapsed = probe, True
        self._open()

    def exit(self) -> None:
        if self._probe:
            self._probe.collapsed, self._probe = False, None

    def _open(self) -> None:
        if not self.installer.busy:
            self._refresh()
        if self.panel:
            self.panel.enter()

    def cleanup(self) -> None:
        self.installer.cancel()
        if self.panel:
            self.panel.cleanup()

    def install(self) -> None:
        self.whenReady(lambda: None)

    def whenReady(self, action: Callable[[], None]) -> None:
        """Run `action` now, or once the reader has agreed to the installation and it has succeeded."""
        if self.installer.busy:
            return
        if not Installer.missing():
            self._refresh()
            if not Installer.obstacle():
                action()
        elif Widgets.confirm(self.widget, Installer.question(), "Install"):
            self._afterInstalling, self.installButton.enabled = action, False
            self.activity.show("Installing")
            self.installer.start()

    def loadSyntheticStudy(self) -> None:
        self.whenReady(lambda: self.panel.loadSyntheticStudy() if self.panel else None)

    def openSettings(self) -> None:
        self.settingsBox.collapsed = False
        self._revealSettings(False)

    def _revealSettings(self, collapsed: bool) -> None:
        """On a laptop they unfold below the window's edge."""
        area = self.widget
        while area and not area.inherits("QScrollArea"):
            area = area.parentWidget()
        if area and not collapsed:
            qt.QTimer.singleShot(LAYOUT_MS, lambda: area.ensureWidgetVisible(self.llmPrompt))

    def _installing(self, line: str) -> None:
        self.activity.show(line)

    def _installed(self, failure: str | None) -> None:
        action, self._afterInstalling = self._afterInstalling, None
        self.activity.widget.hide()
        self.installButton.enabled = True
        self._open()
        if failure:
            self.banner.show(failure, "error")
        elif action:
            self.whenReady(action)

    def _refresh(self) -> None:
        absent = Installer.missing()
        self.banner.show(FIRST_USE if absent else Installer.obstacle(), "note")
        self.installButton.setVisible(bool(absent))
        if not self.panel and not Requirements.missing(forWorker=False):
            from BTRSuperLib.Panel.MainPanel import MainPanel

            self.panel = MainPanel(self.whenReady, self.openSettings)
            self._holder.layout().addWidget(self.panel.widget)
        self._holder.setVisible(bool(self.panel))
        self._spacer.setVisible(not self.panel)

    def _settings(self) -> Widget:
        self.settingsBox, form = Widgets.section("Settings", collapsed=True)
        self.settingsBox.connect("contentsCollapsed(bool)", self._revealSettings)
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
        self.mirror.connect("toggled(bool)", lambda on: Settings.put("mirror", "yes" * on))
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
        return self.settingsBox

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
            if not self.installer.busy:
                self._refresh()

        line.connect("textChanged(QString)", changed)  # currentPathChanged keeps silent when the path is cleared
        return edit
