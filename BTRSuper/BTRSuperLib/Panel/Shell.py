"""The module's outer panel: installation on first use, the settings, and the main panel once it can be built."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import ctk
import qt

import slicer
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.SettingsBox import SettingsBox
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.Setup import Installer, Requirements

if TYPE_CHECKING:
    from BTRSuperLib.Panel.MainPanel import MainPanel

WIDTH_CHARACTERS = 64
FIRST_USE = "Before its first use, BTRSuper has to install some Python packages. This is done once."


class Shell:
    def __init__(self) -> None:
        self.panel: MainPanel | None = None
        self.installer = Installer.Installer(self._installing, self._installed)
        self._afterInstalling: Callable[[], None] | None = None
        self.banner, self.activity = Widgets.Banner(), Widgets.Activity(self.installer.cancel)
        self.installButton = Widgets.button("Install…", "Shows what is needed, and asks first.", self.install)
        self._holder, self._spacer = Widgets.column(), qt.QWidget()
        self.settings = SettingsBox(self._pathChanged)
        top = (self.banner.widget, self.installButton, self.activity.widget)
        self.widget = Widgets.column(*top, (self._holder, 1), self.settings.widget, (self._spacer, 1))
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

    def _pathChanged(self) -> None:
        """With another Python for the worker, less has to be installed."""
        if not self.installer.busy:
            self._refresh()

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

            self.panel = MainPanel(self.whenReady, self.settings.open)
            self._holder.layout().addWidget(self.panel.widget)
        self._holder.setVisible(bool(self.panel))
        self._spacer.setVisible(not self.panel)
