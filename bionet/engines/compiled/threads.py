"""Test and train a large network on every core. No result depends on how many there are."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from queue import SimpleQueue

import numpy as np

from bionet.engines.compiled.memory import Memory
from bionet.engines.compiled.record_buffer import IN_TESTS
from bionet.engines.compiled.schedule import Schedule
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


def test(table: Table, first: int, last: int) -> None:
    """Walk a table that runs these of the test patterns."""
    control, held = table.memory.control, table.memory.layout.program.held_trials
    control.first, control.last, control.trials = first, last, min(held, last - first)
    table()


def test_in_pieces(table: Table, cores: int, first: int, last: int) -> None:
    """As `test`, on several threads. Each has a copy of all the memory but the network's."""
    memory, held = table.memory, table.memory.layout.program.held_trials
    # Each pattern has its own place in the record buffer, which all the threads share.
    is_recorded = memory.control.recording == IN_TESTS
    wanted = memory.attached["wanted"][first:last] if is_recorded else np.zeros(last - first)
    before = memory.control.buffered + np.r_[0, np.cumsum(wanted, dtype=np.int64)]
    idle: SimpleQueue[Table] = SimpleQueue()
    for number in range(min(cores, PIECES)):
        idle.put(table.on(memory.twin()) if number else table)

    def score(own: Table, start: int, stop: int) -> tuple[np.ndarray, float]:
        own.memory.control.buffered = before[start - first]
        test(own, start, stop)
        return own.memory["scores"].copy(), float(own.memory["non_finite"][0])

    def piece(span: tuple[int, int]) -> tuple[np.ndarray, float]:
        found = score(own := idle.get(), *span)
        idle.put(own)
        return found

    spans = pairwise([*range(first, last, held * -(-(last - first) // (held * PIECES))), last])
    pool = ThreadPoolExecutor(idle.qsize())
    try:
        scores, flags = zip(*pool.map(piece, spans), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    score(table, last - 1, last)  # leaves the last pattern's activity, as one core would
    memory["scores"][:], memory["non_finite"][0] = np.sum(scores, axis=0), sum(flags)


def shared_batch(schedule: Schedule, memory: Memory, cores: int) -> dict[str, Rows]:
    """Rows that share out a large batch's `trials`, and then the tiles of their `learning`."""
    held = schedule.held_in_training
    cores = min(cores, held // 4)
    if cores < 2 or schedule.layout.network_size * held < LEAST_BATCH_WORK:
        return {}
    each, trial = 4 * -(-held // (4 * cores)), schedule.trial.in_training()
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
