"""The archive through the Extension Manager, into a folder of the test's own, and then a click from there."""

from pathlib import Path

import qt
from driving import FOLDER, SETUP, loadRealStudy, openPanel, run, until

import slicer


def test_install():
    assert not hasattr(slicer.modules, "btrsuper")
    manager = slicer.app.extensionsManagerModel()
    settings = qt.QSettings(str(FOLDER / "extensions.ini"), qt.QSettings.IniFormat)
    (FOLDER / "extensions").mkdir()
    settings.setValue("Extensions/InstallPath", str(FOLDER / "extensions"))
    settings.sync()
    manager.extensionsSettingsFilePath, manager.interactive = settings.fileName(), False
    manager.updateModel()
    assert manager.installExtension(SETUP["archive"], False) and manager.isExtensionEnabled("BTRSuper")
    (modules,) = manager.extensionModulePaths("BTRSuper")
    assert Path(modules).is_relative_to(FOLDER)
    (FOLDER / "modules.txt").write_text(modules, encoding="utf-8")


def test_click():
    assert Path(slicer.modules.btrsuper.path).is_relative_to(FOLDER)
    panel = openPanel()
    if SETUP["study"]:
        loadRealStudy()
    else:
        panel.loadSyntheticStudy()
        until(lambda: not panel.logic.worker.busy)
    run(panel)
    assert panel.case.result.midline.shift_mm is not None and "midline shift" in panel.tabs.findings.editor.plainText
    if (cwd := Path(f"/proc/{panel.logic.worker.pid}/cwd")).exists():
        assert cwd.resolve().is_relative_to(FOLDER.resolve())
