"""The process that Slicer keeps warm: `python -m btrsuper.worker`. It speaks `messages` on stdin and stdout.

When stdin closes the worker deletes the job's folder and exits, in mid-job too, so it cannot outlive its parent.
"""

import os
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import IO

from pydantic import ValidationError

from btrsuper.apps.worker.messages import (
    FOLDER_PREFIX,
    REQUESTS,
    Answer,
    Failed,
    Progress,
    Refused,
    Reply,
    Request,
    Started,
)
from btrsuper.errors import InputError
from btrsuper.runtime import release_memory, tune_process

IDLE_S = 60  # after which spare memory is handed back
KEEPING_S = 900  # and after that, the last study's
OUT_OF_MEMORY = "The computer ran out of memory; close other programs and try again."
UNKNOWN = "The worker was sent a request that it does not know."


def main() -> None:
    requests, replies = _take_standard_streams()
    tune_process()

    def send(reply: Reply) -> None:
        replies.write(reply.model_dump_json().encode() + b"\n")
        replies.flush()

    waiting: SimpleQueue[Request | None] = SimpleQueue()
    listener = threading.Thread(target=_listen, args=(requests, waiting))
    listener.start()
    try:
        send(Started(pid=os.getpid()))
        with suppress(Exception):  # the first job meets the same fault, and reports it
            _jobs()
        while True:
            request = _next(waiting)
            send(answer(request, send) if request else Failed(message=UNKNOWN))
    except BrokenPipeError:
        listener.join()  # the parent is gone, and the listener is about to tidy up


def answer(request: Request, send: Callable[[Progress], None]) -> Answer:
    """Run one job, and return its last message whatever happens."""
    try:
        reply: Answer = _jobs().JOBS[type(request)](request, lambda step: send(Progress(step=step)))
    except InputError as error:
        return Refused.of(error)
    except Exception as error:
        traceback.print_exc()
        return Failed(message=_explained(error))
    return reply


def _next(waiting: "SimpleQueue[Request | None]") -> Request | None:
    with suppress(Empty):
        return waiting.get(timeout=IDLE_S)
    release_memory()
    with suppress(Empty):
        return waiting.get(timeout=KEEPING_S)
    if keeping := sys.modules.get("btrsuper.apps.worker.keeping"):
        keeping.forget()
    release_memory()
    return waiting.get()


def _jobs() -> ModuleType:
    """The first call imports torch, which takes seconds."""
    return import_module("btrsuper.apps.worker.jobs")


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        return OUT_OF_MEMORY
    if isinstance(error, ImportError):
        return f"The worker's Python cannot load {error.name or 'a package'}; install it there, or see Settings."
    if isinstance(error, OSError) and error.strerror:
        return f"A temporary file could not be used ({error.strerror}); check the free disk space."
    return f"The analysis failed unexpectedly ({type(error).__name__}); the application log has the details."


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Private copies, so that what libraries print goes to stderr, and none waits on a stdin that is being read."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _listen(requests: IO[bytes], waiting: "SimpleQueue[Request | None]") -> None:
    folder = Path()
    try:
        for line in requests:
            try:
                request = REQUESTS.validate_json(line)
            except ValidationError:
                waiting.put(None)
            else:
                folder = request.folder
                waiting.put(request)
    finally:
        if folder.name.startswith(FOLDER_PREFIX):
            with suppress(OSError):  # once renamed, the job that is still running can add nothing to it
                folder = folder.rename(folder.with_name(f"{folder.name}-closed"))
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)
