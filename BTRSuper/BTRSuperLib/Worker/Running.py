"""One job from its request to its outcome, whether the caller waits for it or is called back."""

import logging
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from btrsuper.apps.worker.messages import Answer, Failed, Options, Refused, Request
from btrsuper.errors import InputError
from BTRSuperLib.Scene import Views
from BTRSuperLib.Worker.Errors import REMEDIES, WorkerError
from BTRSuperLib.Worker.Job import Job

T = TypeVar("T")
OnDone = Callable[[Any, Exception | None], None] | None
OnProgress = Callable[[str], None] | None
OnAnswer = Callable[[Answer | WorkerError], None]


class Worker(Protocol):
    """Runs one job at a time, and calls `onAnswer` exactly once for each."""

    @property
    def busy(self) -> bool: ...
    @property
    def options(self) -> Options: ...
    def submit(self, request: Request, onStep: Callable[[str], None], onAnswer: OnAnswer) -> None: ...
    def wait(self) -> None: ...
    def cancel(self) -> None: ...


def run(
    scene: Any,
    worker: Worker,
    prepare: Callable[[Job], Request],
    finish: Callable[[Job, Any], T],
    onDone: OnDone,
    onProgress: OnProgress,
) -> T | None:
    """`finish` gets the answer of a job that has succeeded, while its folder is still there."""
    if worker.busy:
        raise InputError("BTRSuper is still working; wait for it, or cancel it.")
    job, outcome = Job(), list[Any]()
    try:
        request = prepare(job)
    except BaseException as error:
        job.close()
        if isinstance(error, OSError):
            raise WorkerError(f"A temporary file cannot be written ({error.strerror}); free some space.") from error
        raise
    closing = scene.AddObserver(scene.StartCloseEvent, lambda *_: worker.cancel())

    @Views.drawnOnce()
    def answered(answer: Answer | WorkerError) -> None:
        scene.RemoveObserver(closing)
        try:
            _raiseAnyFault(answer)
            outcome[:] = finish(job, answer), None
        except InputError as error:
            outcome[:] = None, error.with_remedies(REMEDIES)
        except Exception as error:
            if not isinstance(error, WorkerError):
                logging.exception("BTRSuper could not take the worker's results")
            outcome[:] = None, error
        finally:
            job.close()
        if onDone:
            onDone(*outcome)

    worker.submit(request, onProgress or (lambda step: None), answered)
    if onDone:
        return None
    while not outcome:
        worker.wait()
    value: T = outcome[0]
    if outcome[1]:
        raise outcome[1]
    return value


def _raiseAnyFault(answer: Answer | WorkerError) -> None:
    if isinstance(answer, Refused):
        raise answer.error
    if isinstance(answer, Failed):
        raise WorkerError(answer.message)
    if isinstance(answer, WorkerError):
        raise answer
