"""A child Python that is read line by line from Qt's event loop, as Python's threads stop while Slicer is idle."""

import os
import platform
import shutil
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import qt

import slicer
from BTRSuperLib.Setup.Requirements import MODULE_FOLDER

LOG_LINES = 60
STOP_MS = 2000
VARIABLES = {"PYTHONIOENCODING": "utf-8", "PYTHONSAFEPATH": ""}


class Process:
    """`onExit` gets the exit code, or None if the program could not be started; it is not called after `stop()`."""

    def __init__(self, onLine: Callable[[str], None], onExit: Callable[[int | None], None]) -> None:
        self.pid: int | None = None  # the real Python's, once it has said; Qt may know only a launcher's
        self.log: deque[str] = deque(maxlen=LOG_LINES)
        self._onLine, self._onExit = onLine, onExit
        self._partial, self._live = b"", True
        self._process = qt.QProcess()
        self._slots = {
            "readyReadStandardOutput()": self._read,
            "readyReadStandardError()": self._readErrors,
            "stateChanged(QProcess::ProcessState)": self._stateChanged,
        }
        self._started = False

    def start(self, python: str, arguments: list[str]) -> None:
        """An empty `python` is Slicer's own. Any other gets the environment from before Slicer added to it."""
        environment = qt.QProcessEnvironment()
        inherited = slicer.util.startupEnvironment() if python else os.environ
        for name, value in {**inherited, **VARIABLES}.items():
            environment.insert(name, value)
        for name, slot in self._slots.items():
            self._process.connect(name, slot)
        self._process.setProcessEnvironment(environment)
        self._process.setWorkingDirectory(str(MODULE_FOLDER))  # `python -m` looks here first, so ours is the engine
        program = str(Path(python).expanduser()) if python else shutil.which("PythonSlicer") or ""
        if python and sys.platform == "darwin" and "ARM64" in platform.version():
            # Slicer runs under Rosetta, and a universal Python would follow it and fail to load its arm64 packages.
            program, arguments = "/usr/bin/arch", ["-arm64", "-x86_64", program, *arguments]
        self._process.start(program, arguments)

    def write(self, line: str) -> None:
        self._process.write(f"{line}\n".encode())

    def wait(self, milliseconds: int) -> None:
        self._process.waitForReadyRead(milliseconds)

    def stop(self) -> None:
        """End it now. Killing Slicer's launcher would leave the real Python running, so that goes first."""
        self._release()
        if self._process.state() == qt.QProcess.NotRunning:
            return
        if self.pid:
            with suppress(OSError):
                os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.closeWriteChannel()
        if not self._process.waitForFinished(STOP_MS):
            self._process.kill()
            self._process.waitForFinished(STOP_MS)

    def _release(self) -> None:
        if self._live:
            self._live = False
            for name, slot in self._slots.items():
                self._process.disconnect(name, slot)
            qt.QTimer.singleShot(0, lambda: self._process)  # it must outlive the signal that is being delivered

    def _read(self) -> None:
        *lines, self._partial = (self._partial + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            if self._live:
                self._onLine(line.decode(errors="replace").rstrip())

    def _readErrors(self) -> None:
        self.log.extend(self._process.readAllStandardError().data().decode(errors="replace").splitlines())

    def _stateChanged(self, *_: object) -> None:
        state = self._process.state()
        self._started |= state == qt.QProcess.Running
        if state == qt.QProcess.NotRunning:
            qt.QTimer.singleShot(0, self._exited)  # by then Qt has the exit code and the last output

    def _exited(self) -> None:
        if self._live and self._started:
            self._readErrors()
            self._read()
        if self._live:
            self._release()
            crashed = self._process.exitStatus() != qt.QProcess.NormalExit
            self._onExit(None if not self._started else -1 if crashed else self._process.exitCode())
