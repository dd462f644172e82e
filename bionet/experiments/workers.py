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
"""Finished jobs. A None comes when none has finished for a while, so that the caller can save."""


def on_cores(design: Design, jobs: Iterator[Job], cores: int) -> Results:
    """Run jobs on threads, which suffice because compiled code releases the interpreter lock."""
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
    """Run jobs on a Dask cluster. Dask repeats a lost worker's jobs, with the same results."""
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
        # The design is a task's result, not scattered data, so Dask can rebuild it if a worker
        # dies.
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
