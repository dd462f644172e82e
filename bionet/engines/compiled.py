"""The compiled engine: one network, whose epochs run without Python."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.engines.base import Machine, in_sheet
from bionet.engines.memory import Memory, pack, unpack
from bionet.plan import Plan, Weights
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event
from bionet.scheduler.interfaces import Checkpoint, Stretch
from bionet.scheduler.stopping import TRAINING, Goal
from bionet.scheduler.trials import Trials

_COUNTERS = ("epoch", "position", "updates", "last_error", "tally", "poisoned")


class CompiledEngine(Machine):
    """Implements `scheduler.interfaces.Engine`. With `shares`, it uses that engine's weights."""

    def __init__(self, plan: Plan, shares: "CompiledEngine | None" = None) -> None:
        super().__init__(plan, shares=shares)
        if shares is None:
            self._start(plan.replicate, self.memory.network, self.memory.progress)
        self.listen({})

    def _replacements(self) -> dict[str, Callable[..., Any]]:
        """Generated functions that this engine does in its own way."""
        return {}

    def listen(self, listeners: Mapping[str, Sequence[Callback]]) -> None:
        """Come back to Python for these events, and for no others."""
        heard = {
            name: partial(self._announce, name, listeners[name])
            for name in TRIAL_EVENTS
            if listeners.get(name)
        }
        self.code = self.linker.bind({**self._replacements(), **heard})

    def _announce(
        self, name: str, callbacks: Sequence[Callback], memory: Memory, index: int, slot: int
    ) -> None:
        phase = self.plan.phases[index]
        step = 0 if name.endswith("started") or phase.formulas else int(memory.step[0])

        def activity(layer_name: str) -> NDArray[Any]:
            layer = self.plan.layer(layer_name)
            if name == "trial_started" and layer in self.plan.visible:
                return in_sheet(layer, memory[f"l{layer.index}_pattern"][: layer.size].copy())
            if name in ("phase_settled", "trial_ended"):
                row = memory.row[slot * self.layout.row_cells :]
                span = self.layout.span(f"row_l{layer.index}_{index}", start="row")
                return in_sheet(layer, row[span].copy())
            return self.activity(layer_name)

        event = Event(
            name,
            epoch=self.epoch + 1,
            activity=activity,
            learning=not memory.testing[0],
            pattern=int(memory.chosen[0]),
            phase=None if name.startswith("trial") else phase.name,
            step=step,
            time=step * phase.dt,
        )
        for callback in callbacks:
            callback(event)

    @property
    def epoch(self) -> int:
        return int(self.memory.epoch[0])

    def activity(self, layer: str) -> NDArray[Any]:
        found = self.plan.layer(layer)
        return in_sheet(found, self.memory[f"l{found.index}_act"].copy())

    def weights(self) -> Weights:
        return {key: value[0] for key, value in self._read_weights(self.memory.network).items()}

    def set_weights(self, weights: Weights) -> None:
        """Replace some or all of the weights and biases."""
        self._write_weights({k: v[None] for k, v in weights.items()}, self.memory.network)
        self.code.refresh(self.memory)

    def checkpoint(self) -> Checkpoint:
        state = {name: self.memory[name].copy() for name in _COUNTERS}
        for part in ("w", "change"):
            arrays = unpack(self.layout, self.memory.network, part)
            state |= {f"{key}_{part}": value[0] for key, value in arrays.items()}
        return state

    def restore(self, checkpoint: Checkpoint) -> None:
        for name in _COUNTERS:
            self.memory[name][:] = checkpoint[name]
        for part in ("w", "change"):
            names = checkpoint.keys() & self.layout.fields.keys()
            arrays = {n.split("_")[0]: checkpoint[n][None] for n in names if n.endswith(f"_{part}")}
            pack(self.layout, arrays, self.memory.network, part)
        self.memory.prepared[0] = 0
        self.code.refresh(self.memory)

    def restart_epoch(self) -> None:
        """Forget the place within an epoch that was cut short."""
        self.memory.position[0] = self.memory.prepared[0] = self.memory.tally[:] = 0

    def train(
        self,
        patterns: Patterns,
        trials: int,
        until: int,
        last_epoch: int,
        goal: Goal,
        wanted: NDArray[np.intp] | None = None,
        scored: Patterns | None = None,
    ) -> Stretch:
        self._present(scored or patterns)
        memory, scores = self.memory, self.layout.fields["scores"].count
        self._aim(patterns, until, last_epoch, goal, self.scored_phases)
        log = memory.attach("log", np.empty((until - self.epoch, 1 + scores + len(memory.tally))))
        memory.logged[0], memory.status[0], memory.taping[0] = 0, TRAINING, 0
        if wanted is not None:
            most = min(len(wanted), trials + min(memory.batch[0], len(patterns)))
            self._start_tape(len(patterns), wanted, most * (until - self.epoch), testing=False)
        done = self.code.advance(memory, trials)
        log = log[: memory.logged[0]]
        return Stretch(
            trials=int(done),
            status=int(memory.status[0]),
            tested=(log[:, 0] > 0) & bool(self.plan.readouts),
            totals=log[:, 1 : 1 + scores],
            unsettled=log[:, 1 + scores :: 2],
            steps=log[:, 2 + scores :: 2],
            taped=None if wanted is None else self._taped(len(self.plan.phases)),
        )

    def _taped(self, phases: int) -> Trials:
        rows, patterns = self._end_tape()
        return self._trials(rows[..., 0], patterns, phases)

    def test(self, patterns: Patterns) -> NDArray[np.float64]:
        self._present(patterns)
        self.memory.taping[0] = 0
        self.code.test(self.memory, 0, len(patterns), self.scored_phases)
        return self.memory.scores.copy()

    def probe(
        self, patterns: Patterns, wanted: NDArray[np.intp] | None = None, phases: int | None = None
    ) -> Trials:
        """Run the first `phases` phases, or all, on the `wanted` patterns, or on all."""
        self._present(patterns)
        phases = phases or len(self.plan.phases)
        count = len(patterns)
        self._start_tape(count, None, count if wanted is None else len(wanted), testing=True)
        for first, last in [(0, count)] if wanted is None else [(i, i + 1) for i in wanted]:
            self.code.test(self.memory, first, last, phases)
        return self._taped(phases)

    def learn(self, pattern: Patterns) -> Trials:
        """One trial, outside any epoch."""
        self._present(pattern)
        self.code.learn_one(self.memory)
        row = self.memory.row[None, : self.layout.row_cells].copy()
        return self._trials(row, np.zeros(1, np.int64), len(self.plan.phases))

    @property
    def is_finite(self) -> bool:
        return bool(self.code.is_finite(self.memory))
