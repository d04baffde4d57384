"""Slicer's end of the worker: started when first needed, kept warm, and replaced when it has gone."""

import json
import logging
from collections.abc import Callable

import qt

import slicer
from btrsuper.worker import Message
from BTRSuperLib.Setup import Settings
from BTRSuperLib.Setup.Requirements import missing
from BTRSuperLib.Worker.Process import Process

POLL_MS = 20
NOT_INSTALLED = "PyTorch is not installed yet; open the BTRSuper module and press Install."
NOT_STARTED = "The worker's Python could not be started. It must be Python 3.11 or later; see Settings."
DIED = "The analysis stopped unexpectedly, perhaps for lack of memory. Nothing was changed; try again."


class WorkerClient:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._python = ""
        self._job: tuple[Callable[[str], None], Callable[[Message], None]] | None = None
        slicer.app.connect("aboutToQuit()", self.stop)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def options(self) -> Message:
        return {name: Settings.get(name) for name in ("device", "weights")} | {"mirror": bool(Settings.get("mirror"))}

    def warmUp(self) -> None:
        """Start the worker ahead of the first click, so that it has loaded PyTorch by then."""
        python = Settings.get("python")
        if self._process and python != self._python and not self.busy:
            self.stop()
        if not self._process and (python or not missing(forWorker=True)):
            self._process, self._python = Process(self._received, self._exited), python
            self._process.start(python, ["-m", "btrsuper.worker"])

    def submit(self, request: Message, onStep: Callable[[str], None], onDone: Callable[[Message], None]) -> None:
        self.warmUp()
        self._job = onStep, onDone
        if self._process:
            self._process.write(json.dumps(request))
        else:
            qt.QTimer.singleShot(0, lambda: self._finish({"event": "failed", "message": NOT_INSTALLED}))

    def wait(self) -> None:
        """Give the job a moment, and the window its turn."""
        if self._process:
            self._process.wait(POLL_MS)
        slicer.app.processEvents()

    def cancel(self) -> None:
        if self.busy:
            self.stop()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()
        self._finish({"event": "cancelled", "message": "Cancelled. Nothing was changed."})

    def _received(self, line: str) -> None:
        try:
            message = json.loads(line)
            event = message["event"]
        except (ValueError, TypeError, KeyError):
            return  # a launcher or a wrapper script may talk before the worker does
        if event == "started" and self._process:
            self._process.pid = message["pid"]
        elif event == "progress" and self._job:
            self._job[0](message["step"])
        elif event in ("done", "refused", "failed"):
            if event == "failed":
                qt.QTimer.singleShot(POLL_MS, self._logOutput)
            self._finish(message)

    def _exited(self, code: int | None) -> None:
        started = self.pid is not None
        self._logOutput()
        self._process = None
        self._finish({"event": "failed", "message": DIED if started else NOT_STARTED})

    def _logOutput(self) -> None:
        if self._process and self._process.log:
            logging.warning("The BTRSuper worker wrote:\n%s", "\n".join(self._process.log))
            self._process.log.clear()

    def _finish(self, reply: Message) -> None:
        job, self._job = self._job, None
        if job:
            job[1](reply)
