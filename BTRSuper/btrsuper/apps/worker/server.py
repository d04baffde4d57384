"""The process that Slicer keeps warm: `python -m btrsuper.worker`. It speaks JSON lines on stdin and stdout.

In, one at a time:  {"job": NAME, "folder": PATH, ...}; worker_jobs.py has the names and their arguments.
Out, at the start:  {"event": "started", "protocol": 1, "pid": N}
Out, for each job:  any number of {"event": "progress", "step": TEXT}, and then one of
                    {"event": "done", ...}, {"event": "refused", "message": TEXT}, {"event": "failed", "message": TEXT}

Volumes travel as files in the job's folder. When stdin closes the worker deletes that folder and exits, in mid-job
too, so it cannot outlive its parent.
"""

import json
import os
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from btrsuper.errors import InputError
from btrsuper.runtime import release_memory, tune_process

PROTOCOL = 1
IDLE_S = 60  # after which memory that was kept for the next job is handed back
FOLDER_PREFIX = "btrsuper-job-"
OUT_OF_MEMORY = "The computer ran out of memory; close other programs and try again."

Message = dict[str, Any]


def main() -> None:
    requests, replies = _take_standard_streams()
    tune_process()

    def send(message: Message) -> None:
        replies.write(json.dumps(message) + "\n")
        replies.flush()

    waiting: SimpleQueue[Message] = SimpleQueue()
    listener = threading.Thread(target=_listen, args=(requests, waiting))
    listener.start()
    try:
        send({"event": "started", "protocol": PROTOCOL, "pid": os.getpid()})
        with suppress(Exception):  # the first job meets the same fault, and reports it
            _jobs()
        while True:
            try:
                request = waiting.get(timeout=IDLE_S)
            except Empty:
                release_memory()
                request = waiting.get()
            send(answer(request, send))
    except BrokenPipeError:
        listener.join()  # the parent is gone, and the listener is about to tidy up


def answer(request: Message, send: Callable[[Message], None]) -> Message:
    """Run one job, and return its last message whatever happens."""
    try:
        if request.get("job") not in _jobs():
            return {"event": "failed", "message": "The worker was sent a request that it does not know."}
        reply = _jobs()[request["job"]](request, lambda step: send({"event": "progress", "step": step}))
    except InputError as error:
        return {"event": "refused", "message": str(error)}
    except Exception as error:
        traceback.print_exc()
        return {"event": "failed", "message": _explained(error)}
    return {"event": "done", **reply}


def _jobs() -> dict[str, Callable[[Message, Callable[[str], None]], Message]]:
    """The first call imports torch, which takes seconds."""
    from btrsuper.apps.worker.jobs import JOBS

    return {**JOBS, "synthetic": _synthetic, "reword": _reword}


def _reword(request: Message, progress: Callable[[str], None]) -> Message:
    """Words `result` with `server`, a Server's fields; `examples` is a path or None, and `kind` names the prompt."""
    from btrsuper.language.llm.client import Server
    from btrsuper.language.llm.drafting import draft_with_llm
    from btrsuper.schema.result import Result
    from btrsuper.workflow.reword import read_examples

    progress("Waiting for the language model")
    examples = read_examples(Path(request["examples"]).expanduser()) if request["examples"] else []
    result, server = Result.model_validate(request["result"]), Server(**request["server"])
    return {"draft": asdict(draft_with_llm(result, server, examples, request["kind"]))}


def _synthetic(request: Message, progress: Callable[[str], None]) -> Message:
    """Leaves the demonstration's sequences, as t1.npz and so on."""
    import numpy as np

    from btrsuper.simulation.simulator import simulate
    from btrsuper.workflow.demo import MASS, SHIFT_MM

    progress("Generating the synthetic study")
    for name, image in simulate([MASS], SHIFT_MM)[0].items():
        np.savez(Path(request["folder"]) / f"{name}.npz", array=image.array, affine=image.affine)
    return {}


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        return OUT_OF_MEMORY
    if isinstance(error, ImportError):
        return f"The worker's Python cannot load {error.name or 'a package'}; install it there, or see Settings."
    if isinstance(error, OSError) and error.strerror:
        return f"A temporary file could not be used ({error.strerror}); check the free disk space."
    return f"The analysis failed unexpectedly ({type(error).__name__}); the application log has the details."


def _take_standard_streams() -> tuple[IO[bytes], IO[str]]:
    """Private copies, so that what libraries print goes to stderr, and none waits on a stdin that is being read."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _listen(requests: IO[bytes], waiting: "SimpleQueue[Message]") -> None:
    folder = Path()
    try:
        for line in requests:
            try:
                request = dict(json.loads(line))
                folder = Path(request["folder"])
            except (ValueError, TypeError, KeyError):
                request = {}
            waiting.put(request)
    finally:
        if folder.name.startswith(FOLDER_PREFIX):
            with suppress(OSError):  # once renamed, the job that is still running can add nothing to it
                folder = folder.rename(folder.with_name(f"{folder.name}-closed"))
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main()
