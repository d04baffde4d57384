"""Dask: a private local cluster or someone's scheduler, and the cases fed to it a few at a time."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from multiprocessing import parent_process, resource_tracker
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, wait
from distributed.system import MEMORY_LIMIT

from btrsuper.errors import InputError
from btrsuper.research.cohort.cases import Case, Settings
from btrsuper.research.cohort.job import run_case
from btrsuper.research.cohort.outcome import Outcome, State
from btrsuper.runtime import release_memory, tune_process

WORKER_BYTES = 3 * 2**30
MOST_WORKERS = 8  # unless more are asked for: the machine may be shared, and all of them use one GPU
CONNECT_S, POLL_S = 10, 2
_KILLED = "Its worker was killed each time, most likely for lack of memory; run again with fewer --workers."
_LOCAL = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.tick.limit": "1h",  # importing torch holds the interpreter for seconds
}


@contextmanager
def connected(scheduler: Any, workers: int | None, cases: int) -> Iterator[Client]:
    """`scheduler` is an address or a Dask cluster, which is left running; None starts a local cluster."""
    with ExitStack() as stack:
        if scheduler is None:
            count = workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES, MOST_WORKERS))
            scheduler = stack.enter_context(local_cluster(min(count, cases)))
        try:
            client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}; check the address (as in tcp://host:8786) and TLS settings."
            ) from error
        yield stack.enter_context(client)


@contextmanager
def local_cluster(workers: int) -> Iterator[LocalCluster]:
    """A scheduler runs any code that it is sent, so this one is on loopback and wants a key that only we hold.

    Each worker computes on one thread, which uses the cores best and makes results independent of their number.
    """
    environment = dict(os.environ)  # Dask hands its workers their variables through this process's own
    try:
        with dask.config.set(_LOCAL), ExitStack() as stack:
            # On a thread of its own, so that Ctrl-C waits for a whole cluster, which can be closed.
            with ThreadPoolExecutor(1, initializer=_block_interrupts) as starter:
                cluster = starter.submit(lambda: stack.enter_context(_started(workers))).result()
            yield cluster
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


def _started(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        worker_dashboard_address=None,
        security=True,
        memory_limit=0,  # Dask would pause a worker for memory that it cannot free
        silence_logs=logging.CRITICAL,
    )


def _block_interrupts() -> None:
    """A terminal sends Ctrl-C to the workers too. They inherit this thread's block, and leave it to us."""
    if os.name == "posix":
        resource_tracker.ensure_running()  # starting it later would lift the block
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def outcomes(
    client: Client, cases: Iterable[Case], settings: Settings, waiting: Callable[[int], None]
) -> Iterator[Outcome]:
    """In the order of finishing. `waiting` is called every few seconds with the number of workers."""
    queue, suspects, running = deque(cases), list[Case](), dict[Any, Case]()
    while queue or running:
        workers = _workers(client)
        waiting(workers)
        while queue and len(running) < 2 * max(workers, 1):
            case = queue.popleft()
            running[client.submit(_on_worker, case, settings, pure=False)] = case
        with client.as_current(), suppress(TimeoutError, CancelledError):
            wait(list(running), POLL_S, "FIRST_COMPLETED")
        for future in [future for future in running if future.done()]:
            case = running.pop(future)
            if outcome := _result(future):
                yield outcome
            else:
                suspects.append(case)
    # Dask blames every case that a dying worker held, so each of those is tried again on its own.
    for case in suspects:
        outcome = _result(client.submit(_on_worker, case, settings, pure=False))
        yield outcome or Outcome(case.name, State.FAILED, "Keeping a worker alive", _KILLED)


def _workers(client: Client) -> int:
    if client.status == "running":
        with suppress(OSError, RuntimeError):
            return len(client.nthreads())
    raise _lost()


def _result(future: Any) -> Outcome | None:
    try:
        return future.result()
    except KilledWorker:
        return None
    except (CancelledError, OSError) as error:
        raise _lost() from error
    except (ImportError, RuntimeError) as error:
        raise InputError("The cluster cannot load BTRSuper; install btrsuper[cohort] on all its machines.") from error
    finally:
        future.release()  # or Dask would compute it again if its worker died


def _lost() -> InputError:
    return InputError("The Dask scheduler has gone; start it and run the same command, which keeps finished cases.")


def _on_worker(case: Case, settings: Settings) -> Outcome:
    if parent_process():  # a worker's own process, and not the caller's
        _tune_once()
        release_memory()
    return run_case(case, settings)


_tune_once = cache(tune_process)
