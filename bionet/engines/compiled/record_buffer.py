"""The records of trials, which a table copies to a buffer as it goes."""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.engines.compiled.memory import Layout, Memory
from bionet.engines.compiled.records import VECTOR_BYTES
from bionet.measures.trials import Trials, by_layer
from bionet.plan import Phase
from bionet.plan.variables import recorded_of_layers
from bionet.program.structure import KIND, phase_key

IN_TRAINING, IN_TESTS = 1, 2
"""Which trials go to the buffer."""
_FIGURES = ("steps", "unsettled", "residual", "response")


class TrialRecord:
    """Where each variable that is kept of a trial lies in its record."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.program, self.plan = layout, layout.program, layout.program.plan
        phases, layers = self.plan.phases, self.plan.layers
        keys = [phase_key(phase.index, name) for phase in phases for name in _FIGURES] + [KIND]
        keys += [self.program.activity(x, phase.index) for phase in phases for x in layers]
        self._asked = recorded_of_layers(self.plan) if layout.lanes == 1 else []
        keys += filter(None, (self.program.result(x, y.index) for y in phases for x in self._asked))
        keys = [key for key in dict.fromkeys(keys) if key in layout.fields]
        ends = [0, *accumulate(map(layout.size, keys))]
        self.spans = {key: slice(*ends[k : k + 2]) for k, key in enumerate(keys)}
        # A copy ends with a whole vector, and another thread may be writing the next record.
        self.size = ends[-1] + VECTOR_BYTES // 4 * (layout.lanes == 1)

    def start(self, memory: Memory, count: int, wanted: Any, trials: int, mode: int) -> None:
        """Make room for this many trials, of the `wanted` among `count` patterns or of all."""
        memory.attach("wanted", np.zeros(count, np.uint8))[... if wanted is None else wanted] = 1
        memory.attach("buffer", np.empty((trials, self.size, self.layout.lanes), self.layout.dtype))
        memory.attach("buffered_patterns", np.empty(trials, np.int64))
        memory.control.recording, memory.control.buffered, memory.control.capacity = mode, 0, trials

    def end(self, memory: Memory) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """(trials, values, lanes), and each trial's pattern."""
        count, memory.control.recording = memory.control.buffered, 0
        return memory.attached["buffer"][:count], memory.attached["buffered_patterns"][:count]

    def trials(self, records: NDArray[Any], patterns: NDArray[np.int64], phases: int) -> Trials:
        """Read records of (..., trials, values), in which the first `phases` phases were run."""

        def figure(phase: Phase, name: str) -> NDArray[Any]:
            span = self.spans.get(phase_key(phase.index, name))
            return records[..., span.start] if span else np.zeros(records.shape[:-1])

        def read(key: str | None, shape: tuple[int, ...]) -> NDArray[Any]:
            if key is None:
                return np.full((*records.shape[:-1], *shape), np.nan, self.layout.dtype)
            values = self.layout.unpack(key, records[..., self.spans[key]])
            return values.reshape(*records.shape[:-1], *shape)

        activity, result = self.program.activity, self.program.result
        columns: list[dict[str, Any]] = [{} for _ in range(7)]
        for phase in self.plan.phases[:phases]:
            steps, response = figure(phase, "steps").astype(int), figure(phase, "response")
            found = (
                {x.name: read(activity(x, phase.index), x.shape) for x in self.plan.layers},
                steps,
                figure(phase, "unsettled") == 0,
                figure(phase, "residual"),
                steps * phase.dt,
                np.where(response > 0, response.astype(float) * phase.dt, np.nan),
                by_layer({x: read(result(x, phase.index), x.shape) for x in self._asked}),
            )
            for column, values in zip(columns, found, strict=True):
                column[phase.name] = values
        kinds = records[..., self.spans[KIND].start].astype(int) if self.plan.kinds else None
        return Trials(patterns, *columns, kinds=kinds)
