"""What one network and an ensemble share: a generated module, its memory and its patterns."""

from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet import streams
from bionet.data.patterns import Patterns
from bionet.engines import generator
from bionet.engines.layout import STREAMS, Layout
from bionet.engines.memory import Memory, pack, unpack
from bionet.engines.storage import positions
from bionet.measures.scores import rmse_criterion, score_kind, spans, variances
from bionet.measures.trials import Trials
from bionet.model import formula
from bionet.plan import Plan, Weights
from bionet.scheduler.stopping import Goal
from bionet.topology.schema import SCORES


class Machine:
    def __init__(self, plan: Plan, lanes: int = 1, shares: "Machine | None" = None) -> None:
        self.plan = plan
        self.layout = Layout(plan, lanes)
        self.memory: Memory = Memory(self.layout, shares.memory if shares else None)
        self.linker = generator.load(self.layout)
        self.code = self.linker.bind({})
        self.labelled: Collection[str] = ()
        """The layers whose targets are class labels."""
        self._tables: WeakKeyDictionary[Patterns, list[Any]] = WeakKeyDictionary()
        self._scorings: WeakKeyDictionary[Patterns, dict[str, Any]] = WeakKeyDictionary()
        self._presented: dict[str, Patterns] = {}

    def _present(self, patterns: Patterns, use: str = "test_") -> None:
        """Attach the patterns, in the engine's precision and order. A missing layer gets zeros."""
        if patterns is self._presented.get(use):
            return
        if patterns not in self._tables:
            tables = []
            for layer in self.plan.visible:
                table = patterns.arrays.get(layer.name, np.zeros((len(patterns), layer.size), "f4"))
                if layer.pool_count > 1:
                    table = table[:, layer.pool_units.ravel()]
                tables.append(np.ascontiguousarray(table, self.plan.dtype))
            self._tables[patterns] = tables
        for layer, table in zip(self.plan.visible, self._tables[patterns], strict=True):
            self.memory.attach(f"l{layer.index}_{use}table", table)
        for name, values in self._scoring(patterns).items() if use else ():
            self.memory[name][: np.size(values)] = values
        self.memory[f"{use}count"][0] = len(patterns)
        if self.plan.is_sequential:
            self._attach_sequences(patterns, use)
        self._presented[use] = patterns

    def _scoring(self, patterns: Patterns) -> dict[str, Any]:
        """The fields that the generated code needs to score answers against these patterns."""
        if patterns not in self._scorings:
            fields: dict[str, Any] = {}
            for layer in self.plan.visible:
                if layer.name in patterns.arrays and self.plan.is_scored(layer):
                    key, kind = f"l{layer.index}", score_kind(layer, patterns, self.labelled)
                    span, variance = spans(layer, patterns), variances(layer, patterns)
                    fields[f"{key}_score"] = SCORES.index(kind)
                    fields[f"{key}_span"] = self.layout.in_order(layer, span)
                    fields[f"{key}_variance"] = (variance * span**2).sum()
                    fields[f"{key}_criterion"] = rmse_criterion(variance)
            self._scorings[patterns] = fields
        return self._scorings[patterns]

    def _attach_sequences(self, patterns: Patterns, use: str) -> None:
        """Without sequences of its own, a set is one sequence for a context layer."""
        memory, bounds = self.memory, sequence_bounds(patterns)
        memory.attach(f"{use}starts", np.isin(np.arange(len(patterns)), bounds))
        if not use:
            memory.attach("sequence_bounds", bounds)
            memory.attach("sequence_order", np.zeros(len(bounds)))
            is_ordered = "sequence" in patterns.labels or bool(self.plan.contexts)
            memory.sequence_count[0] = is_ordered * (len(bounds) - 1)

    def _aim(
        self, patterns: Patterns, until: int, last_epoch: int, goal: Goal, phases: int
    ) -> None:
        """Set what the generated `advance` reads, apart from the patterns that it tests."""
        self._present(patterns, use="")
        memory, places = self.memory, len(patterns) * self.layout.lanes
        if len(memory.attached("order")) != places:
            memory.attach("order", np.zeros(places, np.int32))
            memory.prepared[0] = 0
        memory.until[0], memory.last_epoch[0], memory.tested_phases[0] = until, last_epoch, phases
        memory.goal[0], memory.goal_range[:] = goal.total, (goal.low, goal.high)

    def _start_tape(self, count: int, wanted: Any, rows: int, testing: bool) -> None:
        memory = self.memory
        memory.attach("wanted", np.zeros(count, np.uint8))[... if wanted is None else wanted] = 1
        memory.attach(
            "tape", np.empty((rows, self.layout.row_cells, self.layout.lanes), self.plan.dtype)
        )
        memory.attach("taped_patterns", np.empty(rows, np.int64))
        memory.taping[0], memory.taped[0] = 1 + testing, 0

    def _end_tape(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """(trials, cells, lanes), and each trial's pattern."""
        memory, count = self.memory, self.memory.taped[0]
        memory.taping[0] = 0
        return memory.attached("tape")[:count], memory.attached("taped_patterns")[:count]

    def _trials(self, rows: NDArray[Any], patterns: NDArray[np.int64], phases: int) -> Trials:
        """Read rows of (..., trials, cells), of which the first `phases` phases were run."""

        def read(name: str) -> NDArray[Any]:
            return rows[..., self.layout.span(f"row_{name}", start="row")]

        def by_phase(values: NDArray[Any]) -> dict[str, NDArray[Any]]:
            return {phase.name: values[..., phase.index] for phase in self.plan.phases[:phases]}

        activity = {
            phase.name: {
                layer.name: in_sheet(layer, read(f"l{layer.index}_{phase.index}"))
                for layer in self.plan.layers
            }
            for phase in self.plan.phases[:phases]
        }
        steps, settled = by_phase(read("steps").astype(int)), by_phase(read("unsettled") == 0)
        dt = np.array([phase.dt for phase in self.plan.phases])
        times = by_phase(read("steps") * dt)
        responses = by_phase(np.where(read("response") > 0, read("response") * dt, np.nan))
        return Trials(
            patterns, activity, steps, settled, by_phase(read("residual")), times, responses
        )

    def _write_weights(self, weights: Weights, networks: NDArray[Any]) -> None:
        """Effective weights, with a leading axis of networks, into rows of network cells."""
        inverses = {p.key: p.synapse.inverse for p in self.plan.projections}
        learning = {
            key: formula.evaluate(inverses.get(key, "effective"), {"effective": values})
            for key, values in weights.items()
        }
        pack(self.layout, learning, networks)

    def _read_weights(self, networks: NDArray[Any]) -> Weights:
        effective = {p.key: p.synapse.effective for p in self.plan.projections}
        return {
            key: formula.evaluate(effective.get(key, "w"), {"w": values})
            for key, values in unpack(self.layout, networks).items()
        }

    def _key_streams(self, replicates: ArrayLike, progress: NDArray[Any]) -> None:
        for name in STREAMS:
            keys = streams.keys(self.plan.seed, replicates, name)
            progress[:, self.layout.span(f"{name}_key")] = keys.view(np.int64)[:, None]


def sequence_bounds(patterns: Patterns) -> NDArray[np.intp]:
    """Where each run of patterns with the same `sequence` label starts, and where the last ends."""
    labels = patterns.labels.get("sequence", np.zeros(len(patterns)))
    return np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(patterns)]  # type: ignore[no-any-return]


def in_sheet(layer: Any, cells: NDArray[Any]) -> NDArray[Any]:
    """A layer's cells, along the last axis, in the layer's own shape."""
    ordered = cells[..., positions(layer)] if layer.pool_count > 1 else cells
    return ordered.reshape(*cells.shape[:-1], *layer.shape)
