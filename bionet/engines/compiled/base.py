"""What one network and an ensemble share: a Program in memory, its patterns and its records."""

from collections.abc import Collection, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet import streams
from bionet.data.patterns import Patterns
from bionet.engines.compiled.memory import Memory
from bionet.engines.compiled.records import STREAMS
from bionet.engines.compiled.schedule import Schedule
from bionet.errors import DataError
from bionet.measures.scores import rmse_criterion, score_kind, spans, variances
from bionet.measures.trials import Trials, by_layer
from bionet.model import formula
from bionet.plan import Layer, Weights
from bionet.plan.variables import NamedVariable
from bionet.program.structure import phase_key
from bionet.scheduler.stopping import Goal
from bionet.topology.schema import SCORES


class LoadedProgram:
    without: Collection[str] = ()
    """The names of the passes that are left out."""

    def __init__(self, schedule: Schedule, shares: Memory | None = None) -> None:
        self.schedule, self.layout = schedule, schedule.layout
        self.program, self.plan = schedule.program, schedule.plan
        self.memory = memory = Memory(self.layout, shares)
        self.control = control = memory.control
        memory.fill()
        for name in ("learning", "training", "share", "busy"):
            memory[name][:] = 1
        training = self.plan.settings.training
        control.batch = 2**62 if training.batch == "all" else training.batch
        control.takes_mean, control.shuffles = training.batch_reduce == "mean", training.shuffle
        control.test_every = training.test_every
        control.follows_error = self.plan.settings.learning.follow_error
        self.labelled: Collection[str] = ()
        """The layers whose targets are class labels."""
        self._arrays: WeakKeyDictionary[Patterns, list[Any]] = WeakKeyDictionary()
        self._scorings: WeakKeyDictionary[Patterns, dict[Layer, Any]] = WeakKeyDictionary()
        self._presented: dict[str, Patterns] = {}

    def _present(self, patterns: Patterns, use: str = "test") -> None:
        """Attach the patterns for tests, or for training."""
        if patterns is self._presented.get(use):
            return
        if patterns not in self._arrays:
            self._arrays[patterns] = [self._array(patterns, layer) for layer in self.plan.visible]
        memory, control, bounds = self.memory, self.control, sequence_bounds(patterns)
        for layer, array in zip(self.plan.visible, self._arrays[patterns], strict=True):
            memory.attach(f"{layer.key}.{use}", array, self.plan.dtype)
        starts = np.zeros(len(patterns), np.uint8)
        starts[bounds[:-1]] = 1
        if use == "test":
            control.test_count = len(patterns)
            memory.attach("test_starts", starts, np.uint8)
            for layer, (span, scoring) in self._scoring(patterns).items():
                memory[f"{layer.key}.span"][:], memory[f"{layer.key}.scoring"][0] = span, scoring
        else:
            # Without sequences of its own, a set is one sequence for a context layer.
            is_ordered = self.plan.is_sequential and (
                "sequence" in patterns.labels or self.plan.contexts
            )
            control.count, control.sequences = len(patterns), (len(bounds) - 1) * bool(is_ordered)
            memory.attach("starts", starts, np.uint8)
            memory.attach("bounds", bounds, np.int32)
            memory.attach("sequence_order", np.zeros(len(bounds)), np.int32)
            memory.attach("order", np.zeros(len(patterns) * self.layout.lanes), np.int32)
            control.prepared = 0
        self._presented[use] = patterns

    def _array(self, patterns: Patterns, layer: Layer) -> NDArray[Any]:
        """In the engine's precision and order. A layer that has no patterns gets zeros."""
        shape = len(patterns), layer.size
        array = patterns.arrays[layer.name] if layer.name in patterns.arrays else np.zeros(shape)
        if np.shape(array) != shape or not len(patterns):
            raise DataError(
                f"{patterns.source}: {layer.name} needs at least one row of {layer.size} values, "
                f"and as many as the other layers, not an array of shape {np.shape(array)}"
            )
        return np.ascontiguousarray(
            self.layout.pack(f"{layer.key}_pattern", array), self.plan.dtype
        )

    def _scoring(self, patterns: Patterns) -> dict[Layer, Any]:
        """For each layer, its units' spans and a `records.SCORING`."""
        if patterns not in self._scorings:
            found = self._scorings[patterns] = {}
            for layer in self.plan.visible:
                if layer.name in patterns.arrays and self.plan.is_scored(layer):
                    kind = SCORES.index(score_kind(layer, patterns, self.labelled))
                    span, variance = spans(layer, patterns), variances(layer, patterns)
                    scoring = (
                        kind,
                        layer.unit.midpoint,
                        rmse_criterion(variance),
                        (variance * span**2).sum(),
                    )
                    packed = self.layout.pack(f"{layer.key}_pattern", np.ravel(span))
                    found[layer] = np.repeat(packed, self.layout.lanes), scoring
        return self._scorings[patterns]

    def _aim(self, patterns: Patterns, until: int, last_epoch: int, goal: Goal) -> None:
        """Set what the rows of `Schedule.epochs` read, apart from the patterns that they test."""
        self._present(patterns, "train")
        control = self.control
        control.until, control.last_epoch, control.tests = (
            until,
            last_epoch,
            bool(self.plan.readouts),
        )
        control.goal, control.goal_low, control.goal_high = goal.total, goal.low, goal.high

    def _start_recording(self, count: int, wanted: Any, trials: int, mode: int) -> None:
        """Make room for this many trials, of the `wanted` among `count` patterns or of all."""
        memory, size = self.memory, self.schedule.record_size * self.layout.lanes
        memory.attach("wanted", np.zeros(count, np.uint8), np.uint8)[
            ... if wanted is None else wanted
        ] = 1
        memory.attach(
            "buffer", np.empty(trials * size, self.plan.dtype), self.plan.dtype
        )
        memory.attach("buffered_patterns", np.empty(trials, np.int64), np.int64)
        self.control.recording, self.control.buffered = mode, 0

    def _end_recording(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """(trials, values, lanes), and each trial's pattern."""
        attached, count = self.memory.attached, self.control.buffered
        shape = count, self.schedule.record_size, self.layout.lanes
        self.control.recording = 0
        return attached["buffer"][: np.prod(shape)].reshape(shape), attached["buffered_patterns"][
            :count
        ]

    def _trials(self, records: NDArray[Any], patterns: NDArray[np.int64], phases: int) -> Trials:
        """Read records of (..., trials, values), in which the first `phases` phases were run."""
        layout, recorded, run = self.layout, self.schedule.recorded, self.plan.phases[:phases]
        ends = np.cumsum([0, *map(layout.size, recorded)])
        values = {key: records[..., ends[k] : ends[k + 1]] for k, key in enumerate(recorded)}

        def figure(name: str) -> dict[str, NDArray[Any]]:
            nothing = np.zeros((*records.shape[:-1], 1))
            return {x.name: values.get(phase_key(x.index, name), nothing)[..., 0] for x in run}

        def activity(layer: Layer, phase: int) -> NDArray[Any]:
            key = self.program.activity(layer, phase)
            return layout.unpack(key, values[key]).reshape(*records.shape[:-1], *layer.shape)

        def variable(each: NamedVariable, phase: int) -> NDArray[Any]:
            key, shape = self.program.result(each, phase), (*records.shape[:-1], *each.shape)
            if key is None:
                return np.full(shape, np.nan, self.plan.dtype)
            return layout.unpack(key, values[key]).reshape(shape)

        asked = self.schedule.variables
        steps, responses = (
            {k: v.astype(int) for k, v in figure("steps").items()},
            figure("response"),
        )
        return Trials(
            patterns,
            {
                x.name: {layer.name: activity(layer, x.index) for layer in self.plan.layers}
                for x in run
            },
            steps,
            {name: unsettled == 0 for name, unsettled in figure("unsettled").items()},
            figure("residual"),
            {x.name: steps[x.name] * x.dt for x in run},
            {
                x.name: np.where(
                    responses[x.name] > 0, responses[x.name].astype(float) * x.dt, np.nan
                )
                for x in run
            },
            {x.name: by_layer({each: variable(each, x.index) for each in asked}) for x in run},
        )

    def _as_learned(self, weights: Weights) -> dict[str, NDArray[Any]]:
        """From effective weights and biases to the values of the variables that learn."""
        inverses = {p.key: p.synapse.inverse for p in self.plan.projections}
        return {
            f"{key}_w": formula.evaluate(inverses.get(key, "effective"), {"effective": values})
            for key, values in weights.items()
        }

    def _as_effective(self, read: Mapping[str, NDArray[Any]]) -> Weights:
        formulas = {p.key: p.synapse.effective for p in self.plan.projections}
        owners = {key.removesuffix("_w"): values for key, values in read.items()}
        return {
            key: formula.evaluate(formulas.get(key, "w"), {"w": w}) for key, w in owners.items()
        }

    def _stream_keys(self, replicates: ArrayLike) -> dict[str, NDArray[np.uint64]]:
        return {f"{name}_key": streams.keys(self.plan.seed, replicates, name) for name in STREAMS}


def sequence_bounds(patterns: Patterns) -> NDArray[np.intp]:
    """Where each run of patterns with the same `sequence` label starts, and where the last ends."""
    if (labels := patterns.labels.get("sequence")) is None:
        return np.array([0, len(patterns)])
    return np.r_[0, np.flatnonzero(labels[1:] != labels[:-1]) + 1, len(patterns)]  # type: ignore[no-any-return]
