"""Many small networks of one Plan, one to a vector lane."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns
from bionet.engines.base import Machine
from bionet.engines.fields import VECTOR_BYTES
from bionet.engines.layout import Layout
from bionet.measures.trials import Trials
from bionet.plan import Plan, Weights
from bionet.scheduler.stopping import Goal

MOST_WEIGHTS = 1500
"""Past this, the weights of a vector of networks no longer stay in the nearest caches."""
STRETCH = 20_000
"""Trials before Python gets a chance to notice Ctrl+C."""


def fits_lanes(plan: Plan) -> bool:
    """Whether the network is small, and every replicate takes the same steps in the same order.

    Sums over a pool would round differently in a lane, and random wiring differs by replicate.
    """
    return (
        sum(projection.wiring.count for projection in plan.projections) <= MOST_WEIGHTS
        and all(layer.unit.transfer for layer in plan.layers)
        and not (plan.keeps_time or plan.is_sequential or plan.settings.events)
        and not any(projection.wiring.random for projection in plan.projections)
    )


@dataclass(frozen=True, eq=False)
class Networks:
    """Networks that wait for a lane: a row of reals and a row of counts each."""

    layout: Layout
    cells: NDArray[Any]
    progress: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        """A view of each network's `epoch`, `status` or count of `unsettled` phases."""
        return self.progress[:, self.layout.span(name).start]

    def chosen(self, which: Any) -> "Networks":
        return Networks(self.layout, self.cells[which], self.progress[which])


class Ensemble(Machine):
    """Each network gets, bit for bit, the result that it would get alone on the compiled engine."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, lanes=VECTOR_BYTES // plan.dtype.itemsize)

    def start(self, replicates: ArrayLike, weights: Weights) -> Networks:
        count, layout = len(next(iter(weights.values()))), self.layout
        cells = np.zeros((count, layout.network_cells), self.plan.dtype)
        progress = np.zeros((count, layout.progress_cells), np.int64)
        self._write_weights(weights, cells)
        self._key_streams(replicates, progress)
        cells[:, layout.span("last_error")] = 1
        return Networks(layout, cells, progress)

    def weights(self, networks: Networks) -> Weights:
        return self._read_weights(networks.cells)

    def _queue(self, networks: Networks) -> None:
        memory = self.memory
        memory.attach("queue_networks", networks.cells)
        memory.attach("queue_progress", networks.progress)
        memory.queued[0], memory.next_job[0], memory.job[:] = len(networks), 0, -1
        memory.witness[:] = 0

    def train(
        self,
        networks: Networks,
        patterns: Patterns,
        until: int,
        last_epoch: int,
        goal: Goal,
        between: Callable[[], None] = lambda: None,
    ) -> None:
        """Train each network, in place, until it stops or its epoch `until` has ended."""
        phases = self.plan.readouts[0].phase.index + 1 if self.plan.readouts else 0
        self._present(patterns)
        self._aim(patterns, until, last_epoch, goal, phases)
        self._queue(networks)
        while self.code.train_queue(self.memory, STRETCH):
            between()

    def test(
        self, networks: Networks, patterns: Patterns, phases: int | None = None
    ) -> NDArray[np.float64]:
        """(networks, totals)"""
        self._present(patterns)
        self._queue(networks)
        rows = len(networks) + self.layout.lanes
        log = self.memory.attach("log", np.empty((rows, self.layout.fields["scores"].count)))
        self.code.test_queue(self.memory, phases or self.plan.scored_phases)
        return log[: len(networks)]

    def probe(self, networks: Networks, patterns: Patterns, phases: int | None = None) -> Trials:
        """The first `phases` phases, or all, of every pattern, for each network."""
        count, lanes, phases = len(patterns), self.layout.lanes, phases or len(self.plan.phases)
        vectors = -(-len(networks) // lanes)
        self._start_tape(count, None, vectors * count, testing=True)
        self.test(networks, patterns, phases)
        tape = self._end_tape()[0].reshape(vectors, count, -1, lanes)
        rows = tape.transpose(0, 3, 1, 2).reshape(vectors * lanes, count, -1)
        return self._trials(rows[: len(networks)], np.arange(count), phases)
