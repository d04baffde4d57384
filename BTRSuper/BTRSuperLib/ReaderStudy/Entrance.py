"""The module's outer panel: choosing the study and the reader, and installing the few packages that it needs."""

import importlib
import logging
import tempfile
from pathlib import Path
from subprocess import CalledProcessError
from typing import TYPE_CHECKING

import ctk
import qt

import slicer
from btrsuper.errors import InputError
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Shell import WIDTH_CHARACTERS
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.Setup import Requirements
from BTRSuperLib.Setup.Installer import FAILED

if TYPE_CHECKING:
    from BTRSuperLib.ReaderStudy.ReviewPanel import ReviewPanel

LAST_FOLDER = "BTRSuperReview/folder"
WELCOME = (
    "Choose the study's folder, and give your name or code. Use the same one each time: "
    "it finds your answers, which are saved in that folder as you give them."
)
INSTALL = "The reader study will download these packages and add them to Slicer's Python:\n\n{}\n\nNo data is sent."


class Entrance:
    """A study is in the scene only while the module is on screen, and comes back with it."""

    def __init__(self) -> None:
        self.panel: ReviewPanel | None = None
        self._resume: str | None = None  # the case that was open when the module was left
        self._probe: Widget = None
        self.folder, self.reader, self.message = ctk.ctkPathLineEdit(), qt.QLineEdit(), Widgets.Banner()
        self.folder.filters, self.folder.showHistoryButton = ctk.ctkPathLineEdit.Dirs, False
        self.folder.sizeAdjustPolicy = ctk.ctkPathLineEdit.AdjustToMinimumContentsLength
        self.folder.currentPath = str(qt.QSettings().value(LAST_FOLDER) or "")
        self.reader.connect("returnPressed()", self.open)
        self.openButton = Widgets.button("Open the study", "Carries on where you stopped.", self.open)
        fields = qt.QWidget()
        form = qt.QFormLayout(fields)
        form.addRow("Study", self.folder)
        form.addRow("Reader", self.reader)
        parts = (Widgets.label(WELCOME), fields, self.openButton, self.message.widget, (qt.QWidget(), 1))
        self._start = Widgets.column(*parts)
        self.widget = Widgets.column(self._start)
        self.widget.minimumWidth = self.widget.fontMetrics().averageCharWidth() * WIDTH_CHARACTERS

    def enter(self) -> None:
        if self._resume:
            self.open()
        else:
            self.reader.setFocus()

    def exit(self) -> None:
        if self.panel:
            case = self.panel.logic.case
            self.close()
            self._resume = case

    def open(self) -> None:
        case, self._resume = self._resume, None
        if self.panel or not self._ready():
            return
        from BTRSuperLib.ReaderStudy.Logic import ReviewLogic
        from BTRSuperLib.ReaderStudy.ReviewPanel import ReviewPanel
        from BTRSuperLib.ReaderStudy.ViewWidgets import dress

        try:
            if not self.folder.currentPath:
                raise InputError("Choose the study's folder.")
            logic = ReviewLogic(slicer.mrmlScene, self.folder.currentPath, self.reader.text, case, dress)
        except InputError as error:
            self.message.show(str(error), "error")
            return
        qt.QSettings().setValue(LAST_FOLDER, self.folder.currentPath)
        self.message.show(None)
        self._start.hide()
        self._probe = slicer.util.mainWindow().findChild(qt.QWidget, "DataProbeCollapsibleWidget")
        if self._probe:  # the questions need its height
            self._probe.hide()
        self.panel = ReviewPanel(logic, self.close)
        self.widget.layout().addWidget(self.panel.widget, 1)
        self.panel.widget.show()
        self.panel.form.goToUnfinished()

    def close(self) -> None:
        panel, self.panel = self.panel, None
        if panel:
            panel.close()
        if self._probe:
            self._probe.show()
        self._start.show()

    def _ready(self) -> bool:
        """Readers need none of the worker's packages, PyTorch among them."""
        wanted = Requirements.missing(forWorker=False)
        if wanted and Widgets.confirm(self.widget, INSTALL.format(", ".join(wanted)), "Install"):
            _install(wanted)
            self.message.show(FAILED if Requirements.missing(forWorker=False) else None, "error")
        return not Requirements.missing(forWorker=False)


def _install(wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="btrsuper-install-") as folder, slicer.util.WaitCursor():
        constraints = Path(folder) / "constraints.txt"
        constraints.write_text("\n".join(Requirements.pins(wanted)), encoding="utf-8")
        try:
            slicer.util.pip_install(["-c", str(constraints), *wanted])
        except (CalledProcessError, RuntimeError):
            logging.exception("pip could not install %s", ", ".join(wanted))
    importlib.invalidate_caches()
