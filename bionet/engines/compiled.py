"""The compiled engine: one network, whose epochs run without Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bionet.data.patterns import Patterns
from bionet.engines.base import Machine, in_sheet, sequence_bounds
from bionet.engines.generator import generate
from bionet.engines.imposing import impose
from bionet.engines.layout import Layout
from bionet.engines.memory import Memory, pack, unpack
from bionet.engines.mirrors import is_mirrored
from bionet.engines.threads import LEAST_BATCH_WORK, Crew, available_cores, score_in_pieces
from bionet.errors import TopologyError
from bionet.measures.trials import State, Trials
from bionet.plan import Plan, Weights
from bionet.scheduler.events import TRIAL_EVENTS, Callback, Event
from bionet.scheduler.interfaces import Checkpoint, Chunk
from bionet.scheduler.interventions import Interventions
from bionet.scheduler.stopping import TRAINING, Goal

_COUNTERS = ("epoch", "position", "updates", "last_error", "tally", "poisoned")


class CompiledEngine(Machine):
    """Implements `scheduler.interfaces.Engine`. With `shares`, it uses that engine's weights."""

    cores = available_cores()
    """How many its tests and batches may use."""

    def __init__(self, plan: Plan, shares: "CompiledEngine | None" = None) -> None:
        super().__init__(plan, shares=shares)
        self._key_streams(plan.replicate, self.memory.progress)
        if shares is None:
            self.memory.last_error[:] = 1
        self.interventions, self._by_hand = Interventions(), 0
        self._values = self.layout.values
        self._tunings: dict[Plan, dict[str, Any]] = {}
        self.listen({})

    def replan(self, plan: Plan) -> None:
        """Go on under other settings, with the same weights. Between trials only."""
        state, labelled, by_hand = self.checkpoint(), self.labelled, self._by_hand
        type(self).__init__(self, plan)
        self.restore(state)
        self.labelled, self._by_hand = labelled, by_hand

    def retune(self, plan: Plan) -> None:
        """Take on another plan's values, such as gains and time constants, even within a phase."""
        if plan not in self._tunings:
            layout = Layout(plan)
            if (
                generate(layout) != generate(self.layout)
                or layout.values["dt"][0] != self.layout.values["dt"][0]
            ):
                raise TopologyError(
                    "within a phase, an event can set numbers such as gains, but not dt"
                )
            self._tunings[plan] = layout.values
        old, self._values = self._values, self._tunings[plan]
        # A rate that is changed within a phase is put back before any learning.
        self.memory.write({k: v for k, v in self._values.items() if not np.array_equal(v, old[k])})

    def impose(self, interventions: Interventions, phase: str | None = None) -> None:
        """Put interventions in force from the next phase on or, given its name, in this one."""
        if self.plan.openness:
            impose(self.memory, interventions, self.interventions)
        self.interventions, memory = interventions, self.memory
        if phase is not None:
            index = next(each.index for each in self.plan.phases if each.name == phase)
            getattr(self.code, f"hold_{index}")(memory)

    def await_steps(self, steps: Sequence[int]) -> None:
        """The phase under way is not settled until after these steps.

        If the caller alone listens to steps, it hears only of these, and of the last.
        """
        self.memory.awaited[0] = max(steps, default=0)
        if len(self._listeners["step_ended"]) == 1:
            now = self.memory.step[0]
            self.memory.pause[0] = min((step for step in steps if step > now), default=2**62)

    def interrupt(self) -> None:
        """Come back from training once the batch under way is done."""
        self.memory.interrupted[0] = 1

    @property
    def trials_in_chunk(self) -> int:
        return int(self.memory.trained[0])

    def _replacements(self) -> dict[str, Callable[..., Any]]:
        """Generated functions that this engine does in its own way."""
        return {}

    def listen(self, listeners: Mapping[str, Sequence[Callback]]) -> None:
        """Come back to Python for these events, and for no others."""
        self._listeners = listeners
        heard = {
            name: partial(self._announce, name, listeners[name])
            for name in TRIAL_EVENTS
            if listeners.get(name)
        }
        replaced: dict[str, Callable[..., Any]] = {**self._replacements(), **heard}
        self.memory.abreast[0] = not replaced
        is_large = self.layout.network_cells > 10_000
        if is_large and not replaced and not self.plan.is_sequential:
            test = self.linker.bind({}).test
            replaced["test"] = lambda *given: score_in_pieces(test, self.cores, *given)
        self.code = self.linker.bind(replaced)
        self._replaced = replaced

    def _advance(self, trials: int) -> int:
        """The generated `advance`, on every core if the batches are large enough to repay it."""
        layout, memory = self.layout, self.memory
        work = layout.network_cells * min(memory.batch[0], layout.desks, memory.count[0])
        if self.cores == 1 or not memory.abreast[0] or layout.desks <= 2 or work < LEAST_BATCH_WORK:
            return int(self.code.advance(memory, trials))
        crew = Crew(self.code, self.cores)
        shared = {name: getattr(crew, name) for name in ("train_abreast", "learn_weights")}
        with crew.pool:
            return int(self.linker.bind(self._replaced | shared).advance(memory, trials))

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

    def living_weights(self) -> Weights:
        """The same, with zero for each lesioned connection."""
        weights, alive = self.weights(), self.interventions.alive
        return weights | {key: weights[key] * x.astype(self.plan.dtype) for key, x in alive.items()}

    def set_weights(self, weights: Weights) -> None:
        """Replace some or all of the weights and biases."""
        self._write_weights({k: v[None] for k, v in weights.items()}, self.memory.network)
        self._refresh()

    def _refresh(self) -> None:
        """Work out again what follows from the weights."""
        self.code.refresh(self.memory)
        if self.layout.exchanges:
            states = [unpack(self.layout, self.memory.network, part) for part in ("w", "change")]
            for p in self.layout.exchanges:
                self.memory[f"{p.key}_mirrored"][0] = is_mirrored(self.plan, p, states)

    def checkpoint(self) -> Checkpoint:
        kept = [*_COUNTERS, *(name for name in self.layout.fields if name.startswith("remember"))]
        state = {name: self.memory[name].copy() for name in kept}
        for part in ("w", "change"):
            arrays = unpack(self.layout, self.memory.network, part)
            state |= {f"{key}_{part}": value[0] for key, value in arrays.items()}
        return state

    def restore(self, checkpoint: Checkpoint) -> None:
        names = checkpoint.keys() & self.layout.fields.keys()
        for name in (name for name in names if not name.endswith(("_w", "_change"))):
            # An event may have changed the settings, and with them what is kept.
            if np.size(checkpoint[name]) == self.memory[name].size:
                self.memory[name][:] = checkpoint[name]
        for part in ("w", "change"):
            arrays = {n.split("_")[0]: checkpoint[n][None] for n in names if n.endswith(f"_{part}")}
            pack(self.layout, arrays, self.memory.network, part)
        self.memory.prepared[0] = 0
        self._refresh()

    @property
    def unsettled_in_epoch(self) -> int:
        """Training phases that did not settle, in the epoch under way."""
        return int(self.memory.tally[:-1:2].sum())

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
    ) -> Chunk:
        self._present(scored or patterns)
        memory, scores = self.memory, self.layout.fields["scores"].count
        self._aim(patterns, until, last_epoch, goal, self.plan.scored_phases)
        log = memory.attach("log", np.empty((until - self.epoch, 1 + scores + len(memory.tally))))
        memory.logged[0], memory.status[0], memory.taping[0] = 0, TRAINING, 0
        if wanted is not None:
            most = min(len(wanted), trials + min(memory.batch[0], len(patterns)))
            self._start_tape(len(patterns), wanted, most * (until - self.epoch), testing=False)
        memory.interrupted[0], memory.epochs_left[0] = 0, until - self.epoch
        done = self._advance(trials)
        memory.trained[0] = 0
        log = log[: memory.logged[0]]
        return Chunk(
            trials=done,
            status=int(memory.status[0]),
            tested=(log[:, 0] > 0) & bool(self.plan.readouts),
            totals=log[:, 1 : 1 + scores],
            unsettled=log[:, 1 + scores : -1 : 2],
            steps=log[:, 2 + scores :: 2],
            accurate=log[:, -1],
            recorded=None if wanted is None else self._taped(len(self.plan.phases)),
        )

    def _taped(self, phases: int) -> Trials:
        rows, patterns = self._end_tape()
        return self._trials(rows[..., 0], patterns, phases)

    def test(self, patterns: Patterns) -> NDArray[np.float64]:
        self._present(patterns)
        self.memory.taping[0] = 0
        self.code.test(self.memory, 0, len(patterns), self.plan.scored_phases)
        return self.memory.scores.copy()

    def probe(
        self, patterns: Patterns, wanted: NDArray[np.intp] | None = None, phases: int | None = None
    ) -> Trials:
        """Run the first `phases` phases, or all, on the `wanted` patterns, or on all."""
        self._present(patterns)
        phases = phases or len(self.plan.phases)
        count = len(patterns)
        self._start_tape(count, wanted, count if wanted is None else len(wanted), testing=True)
        spans = [(0, count)] if wanted is None else _runs(wanted)
        if wanted is not None and len(wanted) and self.plan.is_sequential:
            bounds = sequence_bounds(patterns)
            spans = [(bounds[bounds <= min(wanted)].max(), max(wanted) + 1)]
        for first, last in spans:
            self.code.test(self.memory, first, last, phases)
        return self._taped(phases)

    @contextmanager
    def _also(self, name: str, callback: Callback | None) -> Iterator[None]:
        listeners = self._listeners
        if callback:
            self.listen({**listeners, name: [callback, *listeners.get(name, ())]})
        try:
            yield
        finally:
            if callback:
                self.listen(listeners)

    @contextmanager
    def tracing(self, wanted: bool = True) -> Iterator[list[tuple[Event, dict[str, Any]]]]:
        """Collect each step that is taken meanwhile, with every layer's activity after it."""
        steps: list[tuple[Event, dict[str, Any]]] = []

        def note(event: Event) -> None:
            steps.append((event, {layer.name: event[layer.name] for layer in self.plan.layers}))

        with self._also("step_ended", note if wanted else None):
            yield steps

    @contextmanager
    def _trial_by_hand(self) -> Iterator[None]:
        """Each such trial has fresh noise, and follows on from the one before."""
        self._by_hand += 1
        self.memory.by_hand[0] = self._by_hand
        try:
            yield
        finally:
            self.memory.by_hand[0] = 0

    def forget(self) -> None:
        """The next trial by hand starts a new sequence."""
        if self.plan.is_sequential:
            self.memory.remembers[2] = 0

    def settle(self, pattern: Patterns, start: Mapping[str, Any], trace: bool) -> State:
        """The first phase, from rest or from these activities."""
        phase = self.plan.phases[0]

        def begin(_: Event) -> None:
            for layer in (x for x in phase.free if x.name in start):
                key, values = f"l{layer.index}", self.layout.in_order(layer, start[layer.name])
                free = self.memory[f"{key}_hold"] < 1 if layer.unit.holds else True
                free &= ~np.isnan(values)
                for name in {"act", layer.unit.output}:
                    np.copyto(self.memory[f"{key}_{name}"], values, where=free)
                if layer.dropout:
                    getattr(self.code, f"emit_{key}")(self.memory)

        starting = self._also("phase_started", begin if start else None)
        with starting, self.tracing(trace) as steps, self._trial_by_hand():
            state = self.probe(pattern, phases=1).state(phase.name)
        traced = {name: np.array([layers[name] for _, layers in steps]) for name in state if trace}
        return replace(state, trace=traced) if trace else state

    def learn(self, pattern: Patterns) -> Trials:
        """One trial, outside any epoch."""
        self._present(pattern)
        with self._trial_by_hand():
            self.code.learn_one(self.memory)
        row = self.memory.row[None, : self.layout.row_cells].copy()
        return self._trials(row, np.zeros(1, np.int64), len(self.plan.phases))

    @property
    def is_finite(self) -> bool:
        return bool(self.code.is_finite(self.memory))


def _runs(patterns: NDArray[np.intp]) -> list[tuple[int, int]]:
    """Where each run of consecutive patterns starts and stops."""
    runs = np.split(patterns, np.flatnonzero(np.diff(patterns) != 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
