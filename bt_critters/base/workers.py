"""Running independent jobs on all cores, on any executor, or on a Dask cluster."""

from __future__ import annotations

import hashlib
import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from bt_critters.base.errors import Error

Job = TypeVar("Job")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_MOST_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more there.


def job_seed(seed: int, *labels: int | str) -> int:
    """A 63-bit seed for one job. It depends on the run's seed and the job's labels, and on nothing else."""
    digest = hashlib.blake2b("\0".join(map(str, (seed, *labels))).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor | None]:
    """The Dask cluster at `scheduler`, or else `workers` processes, by default one per core.

    One worker gives None, which `run_jobs` takes to mean this process.
    """
    if scheduler is not None:
        with _cluster(scheduler) as executor:
            yield executor
    elif (count := core_count() if workers is None else workers) < 1:
        raise Error(f"there must be at least one worker, not {count}")
    elif count == 1:
        yield None
    else:
        # A fork would copy the locks of the caller's threads, such as a progress bar's.
        # With the default handler, Ctrl-C ends each worker at once and without a traceback.
        context = multiprocessing.get_context("spawn")
        count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
        with ProcessPoolExecutor(count, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
            yield pool


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    executor: Executor | None = None,
    on_done: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Each job's result, in the jobs' order. `on_done` is called here as each one finishes.

    Give each job its own `job_seed`, and the results do not depend on the executor. For other processes,
    `function` must be importable and the jobs picklable. An error or Ctrl-C cancels the jobs not yet begun.
    """
    if executor is None:
        results = []
        for job in jobs:
            results.append(function(job))
            on_done()
        return results
    futures = []
    try:
        for job in jobs:
            futures.append(executor.submit(function, job))
        for future in as_completed(futures):
            future.result()
            on_done()
        return [future.result() for future in futures]
    except BrokenExecutor:
        raise Error(
            "a worker process stopped: it ran out of memory, or the script that starts it "
            'lacks `if __name__ == "__main__":`'
        ) from None
    finally:
        for future in futures:
            future.cancel()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise Error("a scheduler needs Dask: pip install 'bt-critters[cluster]'") from None
    # Dask would log a traceback for each of its attempts to reconnect.
    dask_log = logging.getLogger("distributed")
    with ExitStack() as stack:
        for log in (dask_log, dask_log.getChild("client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            if not client.nthreads():
                logging.getLogger("bt_critters").warning("Waiting for a worker to join %s.", address)
            with client.get_executor(pure=False) as executor:
                yield executor
        except Exception as error:
            if isinstance(error, KilledWorker):
                raise Error(f"the workers at {address} keep stopping; see their logs") from None
            if client.status != "running" or isinstance(error, CancelledError):
                raise Error(f"the Dask cluster at {address} closed before the work was done") from None
            raise
