"""Installing what is missing into Slicer's Python: in the background, and replacing only what it names."""

import importlib
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import slicer
from BTRSuperLib.Setup import Requirements, Settings
from BTRSuperLib.Worker.Process import Process

# Says its process id before it becomes pip, so that Cancel reaches it and not only Slicer's launcher.
_PIP = "import os,runpy;print(os.getpid(),flush=True);runpy.run_module('pip',run_name='__main__',alter_sys=True)"
FAILED = "The installation failed. Check the internet connection and the free disk space; the log has pip's output."
ON_MACOS = (
    "PyTorch has no version for the Python in Slicer for macOS. Under Settings, choose another Python for the worker."
)


def missing() -> list[str]:
    """With another Python for the worker, Slicer's own needs only what the panel uses."""
    return Requirements.missing(forWorker=not Settings.get("python") and sys.platform != "darwin")


def obstacle() -> str | None:
    blocked = sys.platform == "darwin" and not Settings.get("python") and Requirements.missing(forWorker=True)
    return ON_MACOS if blocked else None


def question() -> str:
    wanted = missing()
    lines = "\n".join(f"• {Requirements.explained(entry)}" for entry in wanted)
    text = f"BTRSuper will download these packages, and what they need, into Slicer's Python:\n\n{lines}\n\n"
    if _torch(wanted):
        text += "PyTorch can take several gigabytes and some minutes. "
        if not _hasTorchExtension():
            text += (
                "The PyTorch extension is not installed, so the standard build will be used, which on Windows does "
                "not use the graphics card. To use it, cancel and install the PyTorch extension first. "
            )
    return text + "No patient data is sent."


class Installer:
    """`onDone` gets None, or a message that says why not everything is installed."""

    def __init__(self, onLine: Callable[[str], None], onDone: Callable[[str | None], None]) -> None:
        self._onLine, self._onDone = onLine, onDone
        self._process: Process | None = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self.busy = False

    def start(self) -> None:
        self.busy, wanted = True, missing()
        if _hasTorchExtension() and (torch := _torch(wanted)):
            wanted.remove(torch)
        if not wanted:
            self._exited(0)
            return
        self._folder = tempfile.TemporaryDirectory(prefix="btrsuper-install-", ignore_cleanup_errors=True)
        constraints = Path(self._folder.name) / "constraints.txt"
        constraints.write_text("\n".join(Requirements.pins(wanted)), encoding="utf-8")
        options = ["--no-input", "--disable-pip-version-check", "--progress-bar", "off", "-c", str(constraints)]
        self._process = Process(self._received, self._exited)
        self._process.start("", ["-u", "-c", _PIP, "install", *options, *wanted])

    def cancel(self) -> None:
        if self._process:
            self._process.stop()
            self._finish("The installation was cancelled.")

    def _received(self, line: str) -> None:
        if self._process and not self._process.pid and line.isdecimal():
            self._process.pid = int(line)
        elif line.strip() and not line.startswith("Requirement already"):
            self._onLine(line.strip())

    def _exited(self, code: int | None) -> None:
        importlib.invalidate_caches()
        if code != 0 and self._process:
            logging.warning("pip wrote:\n%s", "\n".join(self._process.log))
        elif _hasTorchExtension() and (torch := _torch(missing())):
            self._installTorch(torch)
        self._finish(FAILED if missing() else None)

    def _installTorch(self, requirement: str) -> None:
        """The PyTorch extension picks the build that suits the graphics card."""
        self._process = None  # it cannot be cancelled from here on
        self._onLine("The PyTorch extension is installing PyTorch; this can take some minutes")
        slicer.app.processEvents()
        try:
            logic = importlib.import_module("PyTorchUtils").PyTorchUtilsLogic()
            logic.installTorch(askConfirmation=False, torchVersionRequirement=requirement.removeprefix("torch"))
        except Exception:
            logging.exception("The PyTorch extension could not install PyTorch")
        importlib.invalidate_caches()

    def _finish(self, failure: str | None) -> None:
        if self._folder:
            self._folder.cleanup()
        self._process, self._folder, self.busy = None, None, False
        self._onDone(failure)


def _torch(wanted: list[str]) -> str | None:
    return next((entry for entry in wanted if entry.startswith("torch")), None)


def _hasTorchExtension() -> bool:
    return hasattr(slicer.modules, "pytorchutils")
