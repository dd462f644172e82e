"""Test and train a large network on every core. No result depends on how many there are."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from queue import SimpleQueue

import numpy as np

from bionet.engines.compiled.memory import COMMON, WORKSPACE, Memory
from bionet.engines.compiled.schedule import IN_TESTS, Schedule
from bionet.engines.compiled.table import InPython, Rows, Table

PIECES = 64
"""Always this many, and added up in order, so that no total depends on the number of cores."""
LEAST_WEIGHTS = 10_000
"""A smaller network's tests between epochs do not come back to Python to be shared out."""
LEAST_WORK = 20_000_000
"""Patterns × weights. Below this, a test's threads cost more than they save."""
LEAST_BATCH_WORK = 20_000_000
"""The same for one batch, for which the threads meet twice."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hold_test(memory: Memory, first: int, last: int) -> None:
    control = memory.control
    control.first, control.last = first, last
    control.trials = min(memory.layout.program.held_trials, last - first)


def test_in_pieces(rows: Rows, memory: Memory, cores: int, first: int, last: int) -> None:
    """Each thread has a copy of all the memory but the network's."""
    control, held = memory.control, memory.layout.program.held_trials
    # Each pattern has its own place in the record buffer, which all the threads share.
    is_recorded = control.recording == IN_TESTS
    wanted = memory.attached["wanted"][first:last] if is_recorded else np.zeros(last - first)
    before = control.buffered + np.r_[0, np.cumsum(wanted, dtype=np.int64)]
    idle: SimpleQueue[tuple[Memory, Table]] = SimpleQueue()
    idle.put(own := (memory, Table(rows, memory)))
    for _ in range(min(cores, PIECES) - 1):
        twin = Memory(memory.layout, memory)
        for region in (WORKSPACE, COMMON):
            np.copyto(twin.buffers[region], memory.buffers[region])
        idle.put((twin, Table(rows, twin)))

    def score(
        span: tuple[int, int], worker: tuple[Memory, Table] | None = None
    ) -> tuple[np.ndarray, float]:
        used, table = worker or idle.get()
        used.control.buffered = before[span[0] - first]
        hold_test(used, *span)
        table()
        found = used["scores"].copy(), float(used["non_finite"][0])
        idle.put((used, table))
        return found

    size = held * -(-(last - first) // (held * PIECES))
    pool = ThreadPoolExecutor(idle.qsize())
    try:
        scores, flags = zip(
            *pool.map(score, pairwise([*range(first, last, size), last])), strict=True
        )
    finally:
        pool.shutdown(cancel_futures=True)
    score((last - 1, last), own)  # leaves the last pattern's activity, as one core would
    memory["scores"][:], memory["non_finite"][0] = np.sum(scores, axis=0), sum(flags)


def shared_batch(schedule: Schedule, memory: Memory, cores: int) -> dict[str, Rows]:
    """Rows that share out a large batch's `trials`, and then the tiles of their `learning`."""
    batch = schedule.plan.settings.training.batch
    held = schedule.held if batch == "all" else min(batch, schedule.held)
    cores = min(cores, held // 4)
    if cores < 2 or schedule.layout.network_size * held < LEAST_BATCH_WORK:
        return {}
    each, trial = 4 * -(-held // (4 * cores)), schedule.training_trial()
    trials = [schedule.together(trial, range(k, min(k + each, held))) for k in range(0, held, each)]
    learning = [schedule.learning_share(k, cores) for k in range(cores)]
    pool = ThreadPoolExecutor(cores - 1)

    def in_threads(shares: Sequence[Rows]) -> Rows:
        tables = [Table(rows, memory) for rows in shares]

        def run(slot: int) -> None:
            others = [pool.submit(table) for table in tables[1:]]
            try:
                tables[0]()
            finally:
                wait(others)

        return [InPython(run)]

    return {"trials": in_threads(trials), "learning": in_threads(learning)}
