"""Test a large set of patterns on every core. Each thread has a workspace, and all one network."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from queue import SimpleQueue

import numpy as np

from bionet.engines.fields import WORKSPACE
from bionet.engines.memory import Memory

PIECES = 64
"""Always this many, and added up in order, so that no total depends on the number of cores."""
LEAST_WORK = 20_000_000
"""Patterns × weights. Below this, starting threads costs more than they save."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def score_in_pieces(
    test: Callable[..., None], cores: int, memory: Memory, first: int, last: int, phases: int
) -> None:
    """Stands in for the generated `test`."""
    if memory.taping[0] == 2 or (last - first) * memory.layout.network_cells < LEAST_WORK:
        return test(memory, first, last, phases)
    idle: SimpleQueue[Memory] = SimpleQueue()
    idle.put(memory)
    for _ in range(min(cores, PIECES) - 1):
        twin = Memory(memory.layout, memory)
        np.copyto(twin.buffers[WORKSPACE], memory.buffers[WORKSPACE])
        idle.put(twin)

    def score(span: tuple[int, int]) -> tuple[np.ndarray, float]:
        own = idle.get()
        test(own, *span, phases)
        found = own.scores.copy(), float(own.poisoned[0])
        idle.put(own)
        return found

    bounds = np.linspace(first, last, PIECES + 1).astype(int).tolist()
    pool = ThreadPoolExecutor(idle.qsize())
    try:
        scores, poisoned = zip(*pool.map(score, pairwise(bounds)), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    test(memory, last - 1, last, phases)  # leaves the last pattern's activity, as one core would
    memory.scores[:], memory.poisoned[0] = np.sum(scores, axis=0), sum(poisoned)
    return None
