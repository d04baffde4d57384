"""Slicer's end of the worker: started when first needed, kept warm, and replaced when it has gone."""

import logging
from collections.abc import Callable

import qt
from pydantic import ValidationError

import slicer
from btrsuper.apps.worker.messages import REPLIES, Answer, Failed, Options, Progress, Request, Started
from BTRSuperLib.Setup import Settings
from BTRSuperLib.Setup.Requirements import missing
from BTRSuperLib.Worker.Errors import Cancelled, WorkerError
from BTRSuperLib.Worker.Process import Process
from BTRSuperLib.Worker.Running import OnAnswer

POLL_MS = 20
NOT_INSTALLED = "PyTorch is not installed yet; open the BTRSuper module and press Install."
NOT_STARTED = "The worker's Python could not be started. It must be 3.11 or later, with our packages; see Settings."
GARBLED = "The worker's answer could not be read. Nothing was changed; restart Slicer and try again."
DIED = "The analysis stopped unexpectedly, perhaps for lack of memory. Nothing was changed; try again."


class WorkerClient:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._python = ""
        self._job: tuple[Callable[[str], None], OnAnswer] | None = None
        slicer.app.connect("aboutToQuit()", self.stop)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def options(self) -> Options:
        return Options(
            device=Settings.get("device"), weights=Settings.get("weights"), mirror=bool(Settings.get("mirror"))
        )

    def warmUp(self) -> None:
        """Start the worker ahead of the first click, so that it has loaded PyTorch by then."""
        python = Settings.get("python")
        if self._process and python != self._python and not self.busy:
            self.stop()
        if not self._process and (python or not missing(forWorker=True)):
            self._process, self._python = Process(self._received, self._exited), python
            self._process.start(python, ["-m", "btrsuper.worker"])

    def submit(self, request: Request, onStep: Callable[[str], None], onAnswer: OnAnswer) -> None:
        self.warmUp()
        self._job = onStep, onAnswer
        if self._process:
            self._process.write(request.model_dump_json())
        else:
            qt.QTimer.singleShot(0, lambda: self._finish(WorkerError(NOT_INSTALLED)))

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
        self._finish(Cancelled("Cancelled. Nothing was changed."))

    def _received(self, line: str) -> None:
        try:
            reply = REPLIES.validate_json(line)
        except ValidationError:
            if self.pid:  # until the worker has started, a launcher or a wrapper script may talk
                logging.exception("The BTRSuper worker's reply could not be read")
                self._finish(WorkerError(GARBLED))
            return
        if isinstance(reply, Started):
            if self._process:
                self._process.pid = reply.pid
        elif isinstance(reply, Progress):
            if self._job:
                self._job[0](reply.step)
        else:
            if isinstance(reply, Failed):
                qt.QTimer.singleShot(POLL_MS, self._logOutput)
            self._finish(reply)

    def _exited(self, code: int | None) -> None:
        started = self.pid is not None
        self._logOutput()
        self._process = None
        self._finish(WorkerError(DIED if started else NOT_STARTED))

    def _logOutput(self) -> None:
        if self._process and self._process.log:
            logging.warning("The BTRSuper worker wrote:\n%s", "\n".join(self._process.log))
            self._process.log.clear()

    def _finish(self, answer: Answer | WorkerError) -> None:
        job, self._job = self._job, None
        if job:
            job[1](answer)
