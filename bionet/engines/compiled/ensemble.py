"""Many small networks of one Plan, one to a vector lane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled.base import LoadedProgram
from bionet.engines.compiled.lane_rows import LaneSchedule
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import NETWORK, Layout
from bionet.engines.compiled.record_buffer import IN_TESTS
from bionet.engines.compiled.records import PROGRESS
from bionet.engines.compiled.table import Table
from bionet.engines.integration import as_updates
from bionet.measures.scores import TOTALS
from bionet.measures.trials import Trials
from bionet.plan import Plan, Weights
from bionet.program import Program, lower
from bionet.program.operations import Emit, rewritten
from bionet.program.passes import optimise
from bionet.program.structure import phase_key, weight_keys
from bionet.scheduler.stopping import Goal

MOST_WEIGHTS = 1500
"""Past this, the weights of a vector of networks no longer stay in the nearest caches."""
LANE_BYTES = 128
"""Of one value in all the lanes. More would share a row's overhead, but wait longer for the slowest
lane."""
CHUNK = 20_000
"""Trials before Python gets a chance to notice Ctrl+C."""


def fits_lanes(plan: Plan) -> bool:
    """Whether the network is small, and every replicate takes the same steps in the same order.

    Sums over a pool would round differently in a lane, as would a batch's sum over windows that
    share their weights. Random wiring differs by replicate.
    """
    rules = [p.learning.rule for p in plan.projections if p.learning]
    return (
        sum(projection.wiring.count for projection in plan.projections) <= MOST_WEIGHTS
        and all(layer.unit.transfer and not layer.inhibition for layer in plan.layers)
        and not any(mechanism.reduces for mechanism in (*rules, *(x.unit for x in plan.layers)))
        and not (plan.keeps_time or plan.is_sequential or plan.settings.events or plan.kinds)
        and not any(projection.wiring.random for projection in plan.projections)
        and not (
            plan.settings.training.batch != 1 and any(p.wiring.shared for p in plan.projections)
        )
    )


@dataclass(frozen=True, eq=False)
class Networks:
    """Networks that wait for a lane: a row of reals and a row of counts each."""

    values: NDArray[Any]
    progress: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        """A view of each network's `epoch`, `status` or count of `unsettled` phases."""
        return self.progress[:, PROGRESS.index(name)]

    def chosen(self, which: Any) -> "Networks":
        return Networks(self.values[which], self.progress[which])


def _for_lanes(program: Program) -> Program:
    """Nobody listens to an ensemble, or reads more of it than its activities."""
    plan = program.plan
    program = program.changed(
        lambda found: rewritten(found, lambda x: (y for y in x if not isinstance(y, Emit)))
    )
    kept = {program.activity(layer, phase.index) for layer in plan.layers for phase in plan.phases}
    unread = {
        phase_key(x.index, name) for x in plan.phases for name in ("response", "awaited", "pause")
    }
    return replace(program, reported=program.reported - unread | kept, in_lanes=True)


class Ensemble(LoadedProgram):
    """Each network gets, bit for bit, the result that it would get alone on the compiled engine."""

    def __init__(self, plan: Plan) -> None:
        program = optimise(_for_lanes(as_updates(lower(plan))), self.without)
        layout = Layout(program, LANE_BYTES // plan.dtype.itemsize)
        schedule = LaneSchedule(Linker(layout, lambda *_: None))
        super().__init__(schedule)
        memory = self.memory
        memory["choices_address"][0] = memory["choices"].ctypes.data
        values = memory.buffers[NETWORK].view(plan.dtype)
        self._fresh = values[: layout.network_size * layout.lanes : layout.lanes].copy()
        self._training = cache(lambda all_scores: Table(schedule.train_queue(all_scores), memory))
        self._testing = cache(lambda phases: Table(schedule.test_queue(phases), memory))

    def _span(self, key: str) -> slice:
        first = self.layout.fields[key].address.offset // LANE_BYTES
        return slice(first, first + self.layout.size(key))

    def start(self, replicates: ArrayLike, weights: Weights) -> Networks:
        count = len(next(iter(weights.values())))
        networks = Networks(
            np.tile(self._fresh, (count, 1)), np.zeros((count, len(PROGRESS)), np.int64)
        )
        learned = self._as_learned(weights)
        for p in self.plan.projections:
            if (key := f"{p.key}_effective") in self.layout.fields:
                learned[key] = p.to_effective(learned[f"{p.key}_w"].astype(self.plan.dtype))
        for key, values in learned.items():
            networks.values[:, self._span(key)] = self.layout.pack(key, values)
        for name, keys in self._stream_keys(replicates).items():
            networks[name][:] = keys.view(np.int64)
        return networks

    def weights(self, networks: Networks) -> Weights:
        keys = weight_keys(self.plan).values()
        return self._as_effective(
            {x: self.layout.unpack(x, networks.values[:, self._span(x)]) for x in keys}
        )

    def _queue(self, networks: Networks) -> None:
        self.memory.attach("queue_values", networks.values, self.plan.dtype)
        self.memory.attach("queue_progress", networks.progress, np.int64)
        self.control.queued, self.control.next_job = len(networks), 0
        self.memory["control"]["job"] = -1
        self.memory["last_failed"][:] = 0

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
        self._present(patterns)
        self._aim(patterns, until, last_epoch, goal)
        self._queue(networks)
        plan = self.plan
        is_solving = goal.total == TOTALS.index("right") and goal.low >= len(patterns)
        needs_errors = plan.settings.learning.follow_error or not plan.is_bounded
        needs_all_scores = needs_errors or not (is_solving and plan.readouts)
        while True:
            self.control.trials_left = CHUNK
            self._training(needs_all_scores)()
            if not self.control.busy_lanes:
                return
            between()

    def test(
        self, networks: Networks, patterns: Patterns, phases: int | None = None
    ) -> NDArray[np.float64]:
        """(networks, totals)"""
        self._present(patterns)
        self._queue(networks)
        shape = len(networks) + self.layout.lanes, self.trial.score_count
        log = self.memory.attach("log", np.empty(shape), float)
        self._testing(phases or self.plan.scored_phases)()
        return log[: len(networks)]

    def probe(self, networks: Networks, patterns: Patterns, phases: int | None = None) -> Trials:
        """The first `phases` phases, or all, of every pattern, for each network."""
        count, lanes, phases = len(patterns), self.layout.lanes, phases or len(self.plan.phases)
        vectors = -(-len(networks) // lanes)
        self.record.start(self.memory, count, None, vectors * count, IN_TESTS)
        self.test(networks, patterns, phases)
        records = self.record.end(self.memory)[0].reshape(vectors, count, -1, lanes)
        by_network = records.transpose(0, 3, 1, 2).reshape(vectors * lanes, count, -1)
        return self.record.trials(by_network[: len(networks)], np.arange(count), phases)
