"""Test and train a large network on every core. No result depends on how many there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np

from bionet.engines.abreast import MOST_DESKS
from bionet.engines.memory import Memory

PIECES = 64
"""Always this many, and added up in order, so that no total depends on the number of cores."""
LEAST_WORK = 20_000_000
"""Patterns × weights. Below this, starting threads costs more than they save."""
LEAST_BATCH_WORK = 20_000_000
"""The same for one batch, for which the threads meet twice."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def score_in_pieces(
    test: Callable[..., None], cores: int, memory: Memory, first: int, last: int, phases: int
) -> None:
    """Stands in for the generated `test`."""
    if (last - first) * memory.layout.network_cells < LEAST_WORK:
        return test(memory, first, last, phases)
    # Each pattern has its own place on the tape, which all the threads share.
    wanted = (
        memory.attached("wanted")[first:last] if memory.taping[0] == 2 else np.zeros(last - first)
    )
    taped_before = memory.taped[0] + np.r_[0, np.cumsum(wanted, dtype=np.int64)]
    idle: SimpleQueue[Memory] = SimpleQueue()
    idle.put(memory)
    for _ in range(min(cores, PIECES) - 1):
        idle.put(memory.twin())

    def score(span: tuple[int, int]) -> tuple[np.ndarray, float]:
        own = idle.get()
        own.taped[0] = taped_before[span[0] - first]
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
    memory.taped[0] = taped_before[-2]
    test(memory, last - 1, last, phases)  # leaves the last pattern's activity, as one core would
    memory.scores[:], memory.poisoned[0] = np.sum(scores, axis=0), sum(poisoned)
    return None


class Crew:
    """Stands in for the generated functions that do a batch's work, and shares that out."""

    def __init__(self, code: SimpleNamespace, cores: int) -> None:
        self.code, self.cores = code, min(cores, MOST_DESKS // 4)
        self.pool = ThreadPoolExecutor(self.cores - 1)

    def _run(self, function: Callable[..., None], shares: Sequence[tuple[int, ...]]) -> None:
        others = [self.pool.submit(function, *share) for share in shares[1:]]
        try:
            function(*shares[0])
        finally:
            wait(others)

    def train_abreast(self, memory: Memory, place: int, slot: int, count: int) -> None:
        each = 4 * -(-count // (4 * self.cores))
        shares = [
            (memory.desk(k), place - k, slot - k, min(each, count - k))
            for k in range(0, count, each)
        ]
        self._run(self.code.train_abreast, shares)

    def learn_weights(self, memory: Memory, slots: int, *_: int) -> None:
        shares = [(memory.desk(k), slots, k, self.cores) for k in range(self.cores)]
        self._run(self.code.learn_weights, shares)
