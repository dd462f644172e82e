"""Many small networks of one Plan, one to a vector lane."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled import native
from bionet.engines.compiled.base import LoadedProgram
from bionet.engines.compiled.linking import Linker
from bionet.engines.compiled.memory import COMMON, NETWORK, Address, Layout
from bionet.engines.compiled.records import PROGRESS, VECTOR_BYTES
from bionet.engines.compiled.schedule import IN_TESTS, Schedule
from bionet.engines.compiled.table import Branch, Row, Rows, Table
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
LANE_BYTES = max(2 * native.REGISTER_BYTES, VECTOR_BYTES)
"""A value in all the lanes fills two registers. More share a row's overhead, but wait longer for
the slowest lane."""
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
        and not (plan.keeps_time or plan.is_sequential or plan.settings.events)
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


class _LaneSchedule(Schedule):
    def __init__(self, linker: Linker) -> None:
        super().__init__(linker)
        self.queue = {
            "control": self.control,
            "progress": self.control,
            "network": Address(NETWORK, 0),
            "size": self.layout.network_size,
            "busy": linker.busy,
        }
        self.stop_test = {
            "busy": linker.busy,
            "occupied": linker.reals("occupied", 1),
            "last_failed": self.layout.add("last_failed", self.lanes, np.float64),
            "choices": self.shuffling["choices"],
        }
        self.choices = self.layout.add("choices_address", 1, np.int64, COMMON)

    def present(self, use: str) -> Rows:
        if use == "test":
            return super().present(use)
        order = {"rows": self.layout.in_control("order"), "place": self.layout.in_control("first")}
        return [
            self.kernel("trials.fetch_by_lane", **order, **self.pattern_of(x, use))
            for x in self.plan.visible
        ]

    def _end_training_trial(self) -> Iterator[Row]:
        yield from self._tally(self.tally, [(0, k, "unsettled") for k in range(len(self.phases))])

    def _log(self) -> Rows:
        return ()

    def until_an_error(self) -> Rows:
        """Find which networks are solved. No other scores of an epoch are kept.

        To show that a network is not solved takes one wrong answer. So each starts with the pattern
        that it last got wrong, and goes on only while it is right.
        """
        kernel, readout, zero = self.kernel, self.plan.readouts[0], self.layout.fixed([0], np.int64)
        rows = [
            *(
                kernel(
                    "trials.fetch_by_lane",
                    rows=self.choices,
                    place=zero,
                    **self.pattern_of(x, "test"),
                )
                for x in self.plan.visible
            ),
            *self.settle(readout.phase.index + 1),
            *(
                kernel("trials.keep_if_right", busy=self.linker.busy, **self.scoring_of(readout, x))
                for x in readout.layers
            ),
        ]
        right = self.total(self.scores, TOTALS.index("right"))
        goes_on = kernel("queue.is_any_right", control=self.control, right=right, **self.stop_test)
        return self.as_test(
            [kernel("queue.begin_stop_test", **self.stop_test), Branch("repeat", goes_on, rows)], 0
        )

    def train_queue(self, needs_all_scores: bool) -> Rows:
        phases = self.plan.readouts[0].phase.index + 1 if self.plan.readouts else 0
        test = self.test(phases, alone=True) if needs_all_scores else self.until_an_error()
        squared_error = self.total(self.scores, TOTALS.index("activity_sse"))
        refill = self.kernel(
            "queue.refill", unsettled=self.tally, squared_error=squared_error, **self.queue
        )
        return [Branch("while", refill, self.epochs(test, alone=True))]

    def test_queue(self, phases: int) -> Rows:
        log = self.kernel(
            "queue.log_test", control=self.control, scores=self.scores, size=self.score_count
        )
        return [
            Branch(
                "while",
                self.kernel("queue.load_for_test", **self.queue),
                [*self.test(phases, alone=True), log],
            )
        ]


class Ensemble(LoadedProgram):
    """Each network gets, bit for bit, the result that it would get alone on the compiled engine."""

    def __init__(self, plan: Plan) -> None:
        program = optimise(_for_lanes(as_updates(lower(plan))), self.without)
        layout = Layout(program, LANE_BYTES // plan.dtype.itemsize)
        schedule = _LaneSchedule(Linker(layout, lambda *_: None))
        super().__init__(schedule)
        memory = self.memory
        memory["choices_address"][0] = memory["choices"].ctypes.data
        self._fresh = (
            memory.buffers[NETWORK].view(plan.dtype)[:: layout.lanes][: layout.network_size].copy()
        )
        self._training = cache(lambda all_scores: Table(schedule.train_queue(all_scores), memory))
        self._testing = cache(lambda phases: Table(schedule.test_queue(phases), memory))

    def _span(self, key: str) -> slice:
        first = self.layout.fields[key].address.offset // (
            self.plan.dtype.itemsize * self.layout.lanes
        )
        return slice(first, first + self.layout.size(key))

    def start(self, replicates: ArrayLike, weights: Weights) -> Networks:
        count = len(next(iter(weights.values())))
        networks = Networks(
            np.tile(self._fresh, (count, 1)), np.zeros((count, len(PROGRESS)), np.int64)
        )
        for key, values in self._as_learned(weights).items():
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
        self.memory.attach("queue_cells", networks.values, self.plan.dtype)
        self.memory.attach("queue_progress", networks.progress, np.int64)
        self.control.queued, self.control.next_job, self.control.job[:] = len(networks), 0, -1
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
        is_enough = (
            is_solving
            and plan.readouts
            and plan.is_bounded
            and not plan.settings.learning.follow_error
        )
        while True:
            self.control.trials_left = CHUNK
            self._training(not is_enough)()
            if not self.control.busy_lanes:
                return
            between()

    def test(
        self, networks: Networks, patterns: Patterns, phases: int | None = None
    ) -> NDArray[np.float64]:
        """(networks, totals)"""
        self._present(patterns)
        self._queue(networks)
        shape = len(networks) + self.layout.lanes, self.schedule.score_count
        log = self.memory.attach("log", np.empty(shape), float)
        self._testing(phases or self.plan.scored_phases)()
        return log[: len(networks)]

    def probe(self, networks: Networks, patterns: Patterns, phases: int | None = None) -> Trials:
        """The first `phases` phases, or all, of every pattern, for each network."""
        count, lanes, phases = len(patterns), self.layout.lanes, phases or len(self.plan.phases)
        vectors = -(-len(networks) // lanes)
        self._start_recording(count, None, vectors * count, IN_TESTS)
        self.test(networks, patterns, phases)
        records = self._end_recording()[0].reshape(vectors, count, -1, lanes)
        records = records.transpose(0, 3, 1, 2).reshape(vectors * lanes, count, -1)
        return self._trials(records[: len(networks)], np.arange(count), phases)
