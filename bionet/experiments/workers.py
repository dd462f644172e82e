"""Hand jobs to this machine's cores or to a Dask cluster, and yield them as they finish."""

import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any

from bionet.errors import BionetError
from bionet.experiments.design import Design, Job
from bionet.experiments.jobs import Finished, run_job

Results = Generator[Finished | None, None, None]
"""None says that a while has gone by with no result, which is a chance to save the others."""


def on_cores(design: Design, jobs: Iterator[Job], cores: int) -> Results:
    """Threads will do: compiled code does not hold the interpreter's lock."""
    cancelled = threading.Event()
    with ThreadPoolExecutor(cores) as pool:
        try:
            running = {
                pool.submit(run_job, design, job, cancelled) for job in islice(jobs, 2 * cores)
            }
            while running:
                done, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                running |= {
                    pool.submit(run_job, design, j, cancelled) for j in islice(jobs, len(done))
                }
                yield from (future.result() for future in done) if done else [None]
        finally:
            cancelled.set()


def on_cluster(design: Design, jobs: Iterator[Job], scheduler: Any) -> Results:
    """Dask runs a lost worker's jobs again elsewhere, and they come out the same."""
    try:
        import distributed
    except ImportError:
        raise BionetError(
            "a cluster needs Dask. Install bionet with its `cluster` extra."
        ) from None
    with ExitStack() as stack:
        client = scheduler
        if isinstance(scheduler, str):
            try:
                client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise BionetError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        # As a task's result, and not scattered, the design outlives the worker that holds it.
        shared = client.submit(_Parcel(design).open, pure=False)
        running: set[Any] = set()
        stack.callback(lambda: client.cancel([shared, *running]))
        while True:
            more = islice(jobs, 1000 - len(running))
            running |= {client.submit(_run, shared, *job, pure=False) for job in more}
            if not running:
                return
            try:
                with client.as_current():
                    done, running = distributed.wait(running, 1, return_when="FIRST_COMPLETED")
            except TimeoutError:
                yield None
            else:
                yield from (future.result() for future in done)


class _Parcel:
    """Keeps Dask from looking inside a design for tasks."""

    def __init__(self, design: Design) -> None:
        self.design = design

    def open(self) -> Design:
        return self.design


def _run(design: Design, cell: int, first: int, stop: int) -> Finished:
    return run_job(design, Job(cell, first, stop))
