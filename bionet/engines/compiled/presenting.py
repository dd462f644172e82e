"""Give a table the patterns that it trains on or tests, and what it needs to score them."""

from collections.abc import Collection
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bionet.data.patterns import Patterns
from bionet.engines.compiled.memory import Memory
from bionet.errors import DataError
from bionet.measures.scores import rmse_criterion, score_kind, spans, variances
from bionet.plan import Layer
from bionet.plan.kinds import matched_kinds
from bionet.topology.schema import SCORES


class Presenter:
    def __init__(self, memory: Memory) -> None:
        self.memory, self.layout, self.plan = memory, memory.layout, memory.layout.program.plan
        self._visible, self._is_sequential = self.plan.visible, self.plan.is_sequential
        self._arrays: WeakKeyDictionary[Patterns, list[Any]] = WeakKeyDictionary()
        self._scorings: WeakKeyDictionary[Patterns, dict[Layer, Any]] = WeakKeyDictionary()
        self._presented: dict[str, Patterns] = {}

    def for_tests(self, patterns: Patterns, labelled: Collection[str]) -> None:
        """The `labelled` layers have targets that are class labels."""
        if not self._attach(patterns, "test"):
            return
        self.memory.control.test_count = len(patterns)
        if patterns not in self._scorings:
            layers = (x for x in self._visible if x.name in patterns.arrays)
            scored = filter(self.plan.is_scored, layers)
            self._scorings[patterns] = {x: self._scoring(patterns, x, labelled) for x in scored}
        for layer, (span, scoring) in self._scorings[patterns].items():
            self.memory[f"{layer.key}.span"][:] = span
            self.memory[f"{layer.key}.scoring"][0] = scoring

    def for_training(self, patterns: Patterns) -> None:
        if not self._attach(patterns, "train"):
            return
        memory, control, bounds = self.memory, self.memory.control, sequence_bounds(patterns)
        # Without sequences of its own, a set is one sequence for a context layer.
        is_ordered = "sequence" in patterns.labels or bool(self.plan.contexts)
        control.sequences = (len(bounds) - 1) * (self._is_sequential and is_ordered)
        control.count, control.prepared = len(patterns), 0
        memory.attach("bounds", bounds, np.int32)
        memory.attach("sequence_order", np.zeros(len(bounds)), np.int32)
        memory.attach("order", np.zeros(len(patterns) * self.layout.lanes), np.int32)

    def set_kinds(self, numbers: ArrayLike, use: str = "test") -> None:
        """Give each of the patterns that are presented its place in `Plan.kinds`."""
        if self.plan.kinds:
            self.memory.attach(f"kind.{use}", np.array(numbers, self.layout.dtype, ndmin=1))

    def _attach(self, patterns: Patterns, use: str) -> bool:
        """Point the table at these patterns. Return False if it pointed at them already."""
        if patterns is self._presented.get(use):
            return False
        if patterns not in self._arrays:
            self._arrays[patterns] = [self._array(patterns, layer) for layer in self._visible]
        for layer, array in zip(self._visible, self._arrays[patterns], strict=True):
            self.memory.attach(f"{layer.key}.{use}", array)
        if self.plan.kinds:
            self.set_kinds(matched_kinds(self.plan, patterns), use)
        if self._is_sequential:
            starts = np.isin(np.arange(len(patterns)), sequence_bounds(patterns))
            self.memory.attach(f"{use}_starts", starts, np.uint8)
        self._presented[use] = patterns
        return True

    def _array(self, patterns: Patterns, layer: Layer) -> NDArray[Any]:
        """In the engine's precision and order. A layer that has no patterns gets zeros."""
        shape = len(patterns), layer.size
        array = patterns.arrays[layer.name] if layer.name in patterns.arrays else np.zeros(shape)
        if array.shape != shape or not shape[0]:
            raise DataError(
                f"{patterns.source}: {layer.name} needs at least one row of {layer.size} values, "
                f"and as many as the other layers, not an array of shape {array.shape}"
            )
        ordered = array[:, layer.pool_units.ravel()] if layer.pool_count > 1 else array
        return np.ascontiguousarray(ordered, self.layout.dtype)

    def _scoring(self, patterns: Patterns, layer: Layer, labelled: Collection[str]) -> Any:
        """Each unit's span in each lane, and a `records.SCORING`."""
        kind = SCORES.index(score_kind(layer, patterns, labelled))
        span, variance = spans(layer, patterns), variances(layer, patterns)
        scoring = kind, layer.unit.midpoint, rmse_criterion(variance), (variance * span**2).sum()
        packed = self.layout.pack(f"{layer.key}_pattern", np.ravel(span))
        return np.repeat(packed, self.layout.lanes), scoring


def sequence_bounds(patterns: Patterns) -> NDArray[np.intp]:
    """Where each run of patterns with the same `sequence` label starts, and where the last ends."""
    labels = patterns.labels.get("sequence", np.zeros(len(patterns)))
    changes = labels[1:] != labels[:-1]
    if patterns.originals is not None and "sequence" in patterns.labels:
        changes |= np.diff(patterns.originals) <= 0  # a sequence starts again
    return np.r_[0, np.flatnonzero(changes) + 1, len(patterns)]  # type: ignore[no-any-return]
